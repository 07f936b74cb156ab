// What a method takes from the runner's pools, estimated from above.
import { type Layout, plannedBytes, poolForPlanned } from "../formats/descriptor.ts";
import { messageBytes } from "../formats/mailbox.ts";
import {
  type Delegate,
  isTensor,
  type KernelCall,
  mainMethod,
  type Method,
  type Program,
  type Value,
} from "../formats/pte/program.ts";

/** Sizes of ExecuTorch's structures on a 32-bit core, with their padding: the largest of any release. */
export const BYTES = {
  fixed: 512,
  value: 16,
  tensor: 32,
  initialValue: 16,
  list: 16,
  listItem: 12,
  chain: 20,
  instruction: 12,
  pointer: 4,
  ethosUDelegate: 96,
  delegate: 512,
  compileSpec: 12,
  plannedBuffer: 24,
  resolvedArgument: 16,
};

function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, next) => total + next, 0);
}

function valueBytes(value: Value): number {
  if (value.kind === "string") return BYTES.list;
  if (!isTensor(value)) return "length" in value ? BYTES.list + value.length * BYTES.listItem : 0;
  // Strides, and for a dynamic tensor its own sizes and dim order.
  const dimensions = value.shape.length * (value.dynamic ? 12 : 4);
  return BYTES.tensor + dimensions + (value.initialized ? BYTES.initialValue : 0);
}

function delegateBytes({ ethosU, compileSpecs }: Delegate): number {
  return (
    (ethosU ? BYTES.ethosUDelegate : BYTES.delegate) + Object.keys(compileSpecs).length * BYTES.compileSpec
  );
}

function structureBytes({
  values,
  inputs,
  instructions,
  delegates,
  chainCount,
  plannedBuffers,
}: Method): number {
  return (
    BYTES.fixed +
    sum(values.map((value) => BYTES.value + valueBytes(value))) +
    inputs.length +
    chainCount * BYTES.chain +
    sum(instructions.map(({ args }) => BYTES.instruction + args.length * BYTES.pointer)) +
    sum(delegates.map(delegateBytes)) +
    plannedBuffers.length * BYTES.plannedBuffer
  );
}

/** Few kernels take temporary memory, and the .pte does not say how much. */
function temporaryBytes({ operator, tensors }: KernelCall): number {
  const elements = ({ shape }: { shape: number[] }): number => shape.reduce((count, size) => count * size, 1);
  const largest = Math.max(0, ...tensors.map(elements));
  // It sorts pairs of a value and an index.
  if (operator.startsWith("aten::topk")) return 16 * largest;
  if (!/^cortex_m::.*(conv|matmul)/.test(operator)) return 0;
  // Newer exporters plan this memory, and pass it as a tensor of bytes.
  if (tensors.some(({ dtype }) => dtype === "uint8")) return 0;
  // CMSIS-NN unrolls two filter windows to 16 bits; a transposed convolution keeps rows of 32-bit sums.
  const rows = tensors.map((tensor) => elements(tensor) / (tensor.shape[0] ?? 1));
  const weights = rows.filter((_, index) => tensors[index]?.storage === "constant");
  return /transpose|matmul/.test(operator) ? 8 * largest : 4 * Math.max(0, ...weights);
}

function scratchBytes({ instructions, delegates }: Method): number {
  const calls = instructions.filter((call) => call.kind === "kernel");
  const needs = [
    ...calls.map(
      (call) =>
        call.args.length * BYTES.resolvedArgument + sum(call.tensors.map(({ shape }) => shape.length)),
    ),
    ...calls.map(temporaryBytes),
    ...delegates.map((delegate) => delegate.scratchBytes ?? 0),
  ];
  return needs.reduce((most, next) => Math.max(most, next), 0);
}

function tensorBytes(values: readonly Value[]): number[] {
  return values.filter(isTensor).map(({ bytes }) => bytes);
}

export type Needs = Record<"method" | "planned" | "scratch" | "mailbox", number>;

/** Only the presence and the threshold of the layout's planned pool matter here. */
export function poolNeeds(method: Method, layout: Layout): Needs {
  const needs: Needs = {
    method: structureBytes(method),
    planned: 0,
    scratch: scratchBytes(method),
    mailbox: Math.max(...[method.inputs, method.outputs].map((values) => messageBytes(tensorBytes(values)))),
  };
  const planned = plannedBytes(method.plannedBuffers);
  needs[poolForPlanned(layout, planned)] += planned;
  const unplanned = [...method.inputs, ...method.outputs].filter(
    (value) => isTensor(value) && value.storage === "unplanned",
  );
  needs[layout.planned ? "planned" : "method"] += plannedBytes(tensorBytes(unplanned));
  return needs;
}

/** An app holds the main method of every model at once. They share only the scratch pool. */
export function appNeeds(programs: readonly Program[], layout: Layout): Needs {
  const all = programs.map((program) => poolNeeds(mainMethod(program), layout));
  return {
    method: sum(all.map(({ method }) => method)),
    planned: sum(all.map(({ planned }) => planned)),
    scratch: Math.max(...all.map(({ scratch }) => scratch)),
    mailbox: messageBytes([]),
  };
}
