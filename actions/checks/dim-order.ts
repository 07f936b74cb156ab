import { describeValue, type KernelCall, mainMethod, type Tensor } from "../formats/pte/program.ts";
import { compareVersions } from "../formats/units.ts";
import type { Model } from "../model/load.ts";
import { fallsUnder, type OrderRule, RELEASE_READ } from "./kernel-orders.ts";
import { type CheckResult, error, passed, warning } from "./result.ts";
import type { Subject } from "./subject.ts";

const ID = "dim-order";
const CURE =
  "Export the model with export-model, which converts around such kernels. Or put .contiguous() before this layer, and export it with contiguous inputs.";
const MOST_SHOWN = 5;

function isContiguous({ dimOrder }: Tensor): boolean {
  return dimOrder.every((dimension, index) => dimension === index);
}

function isChannelsLast({ dimOrder }: Tensor): boolean {
  return ["0,2,3,1", "0,2,3,4,1"].includes(dimOrder.join());
}

/** How the elements really lie: a dimension of size 1 can stand anywhere. Empty when they lie as if contiguous. */
function arrangement({ shape, dimOrder }: Pick<Tensor, "shape" | "dimOrder">): string {
  const order = dimOrder.filter((dimension) => shape[dimension] !== 1);
  const sorted = order.toSorted((a, b) => a - b);
  return order.join() === sorted.join() ? "" : order.map((dimension) => sorted.indexOf(dimension)).join();
}

function liesChannelsLast(tensor: Tensor): boolean {
  return (
    tensor.shape.length !== 4 || arrangement(tensor) === arrangement({ ...tensor, dimOrder: [0, 2, 3, 1] })
  );
}

function elements({ shape }: Tensor): number {
  return shape.reduce((count, size) => count * size, 1);
}

function shareAnOrder(tensors: Tensor[]): boolean {
  return tensors.every(isContiguous) || tensors.every(isChannelsLast);
}

function faultOf({ operator, tensors }: KernelCall): "refuses" | "misreads" | undefined {
  const [input, output] = [tensors[0], tensors.at(-1)];
  if (!input || !output) return undefined;
  const isIn = (...rules: OrderRule[]): boolean => rules.some((rule) => fallsUnder(operator, rule));

  if (isIn("elementwise", "wantOneOrder") && !shareAnOrder(tensors)) return "refuses";
  if (isIn("wantOneOrderAtEnds") && !shareAnOrder([input, output])) return "refuses";
  if (isIn("wantContiguous") && ![input, output].every(isContiguous)) return "refuses";
  if (isIn("wantChannelsLast"))
    return !liesChannelsLast(input) ? "refuses" : liesChannelsLast(output) ? undefined : "misreads";

  const isAlongBatch = tensors.every(({ shape }) => shape.slice(1).join() === input.shape.slice(1).join());
  if (isIn("assumeContiguous") || (isIn("cutOrJoin") && !isAlongBatch))
    return tensors.some(arrangement) ? "misreads" : undefined;
  if (!isIn("goThroughMemory")) return undefined;
  // A table of 256 entries is no operand, even where the output has as many.
  const operands = tensors.filter(
    (tensor) => tensor === input || tensor.shape.length === output.shape.length,
  );
  const whole = operands.filter((tensor) => elements(tensor) === elements(output));
  const isBroadcast = isIn("broadcastOverChannels") && whole.length < operands.length;
  const isRight = isBroadcast ? whole.every(liesChannelsLast) : new Set(whole.map(arrangement)).size <= 1;
  return isRight ? undefined : "misreads";
}

function describeFaults({ name, program, sidecar }: Model): string[] {
  return program.methods.flatMap((method) =>
    method.instructions.flatMap((call, index) => {
      const fault = call.kind === "kernel" && faultOf(call);
      if (!fault) return [];
      const layer = method === mainMethod(program) ? sidecar?.instructions?.[index]?.layer : undefined;
      const place = `instruction ${index} of ${method.name}${layer ? `, in ${layer}` : ""}`;
      const tensors = [...new Set(call.tensors.map(describeValue))].slice(0, 4).join(", ");
      const effect =
        fault === "refuses"
          ? "refuses their dim orders, so the inference fails"
          : "ignores their dim orders, so its values are wrong";
      return `${name} calls ${call.operator} (${place}) with ${tensors}. The kernel ${effect}.`;
    }),
  );
}

export function checkDimOrders({ runner, models }: Subject): CheckResult[] {
  const runtime = runner?.versions.executorch ?? RELEASE_READ;
  const isNewer = compareVersions(runtime, RELEASE_READ) > 0;
  return models.flatMap((model) => {
    const faults = describeFaults(model);
    const more =
      faults.length > MOST_SHOWN ? ` ${faults.length - MOST_SHOWN} later calls have such a fault too.` : "";
    const findings = faults.slice(0, MOST_SHOWN).map((fault, index) => {
      const message = fault + (index === MOST_SHOWN - 1 ? more : "");
      return isNewer
        ? warning(
            ID,
            `${message} That is so in ExecuTorch ${RELEASE_READ}, and the firmware runs ${runtime}.`,
            CURE,
          )
        : error(ID, message, CURE);
    });
    return [passed(ID), ...findings];
  });
}
