import { UserError } from "../formats/errors.ts";
import { isTensor, mainMethod, type Method, type Tensor } from "../formats/pte/program.ts";
import type { Model } from "../model/load.ts";
import { defaultTolerance, type ReferenceTensor, type Tolerance } from "../model/reference.ts";
import type { TensorSource, VerdictSettings } from "../settings/run.ts";
import { loadTensor } from "./tensor-files.ts";

export type ExpectedTensor = ReferenceTensor & Tolerance;

/** What a model is given, and what it must return. */
export interface Workload {
  /** An index into the model's methods. */
  method: number;
  /** With none, the firmware fills its inputs with ones. */
  inputs: Buffer[];
  outputs: Tensor[];
  expected?: ExpectedTensor[];
}

function loadAll(sources: TensorSource[], tensors: Tensor[], role: string): ReferenceTensor[] {
  // In YAML, `[1, 2, 3]` is a list of three, and may well mean one tensor.
  const numbers = sources.flatMap((source) => ("numbers" in source ? [source.numbers] : []));
  const given =
    tensors.length === 1 && numbers.length === sources.length ? [{ numbers: numbers.join() }] : sources;
  const miscounted = new UserError(
    `The model has ${tensors.length} ${role}(s), and ${given.length} were given. Give one for each tensor, in order.`,
  );
  if (given.length > tensors.length) throw miscounted;
  return tensors.map((tensor, index) => {
    const source = given[index];
    if (!source) throw miscounted;
    return { ...tensor, data: loadTensor(source, tensor, `${role} ${index}`) };
  });
}

export function methodOf({ program, reference }: Pick<Model, "program" | "reference">): Method {
  return program.methods.find(({ name }) => name === reference?.method) ?? mainMethod(program);
}

export function workloadFor(
  { program, reference }: Pick<Model, "program" | "reference">,
  settings: VerdictSettings,
): Workload {
  const method = methodOf({ program, reference });
  const outputs = method.outputs.filter(isTensor);
  const hasOwnInputs = settings.input.length > 0;
  const inputs = hasOwnInputs
    ? loadAll(settings.input, method.inputs.filter(isTensor), "input")
    : (reference?.inputs ?? []);
  // The reference outputs belong to the reference inputs.
  const fromReference = hasOwnInputs ? undefined : reference?.outputs;
  const expected =
    settings.expectedOutput.length > 0
      ? loadAll(settings.expectedOutput, outputs, "expected output")
      : fromReference;
  return {
    method: program.methods.indexOf(method),
    inputs: inputs.map(({ data }) => data),
    outputs,
    expected: expected?.map((tensor, index) => {
      const usual = reference?.outputs[index] ?? defaultTolerance(tensor.dtype);
      return {
        ...tensor,
        absoluteTolerance: settings.tolerance ?? usual.absoluteTolerance,
        relativeTolerance:
          settings.relativeTolerance ?? (settings.tolerance === undefined ? usual.relativeTolerance : 0),
      };
    }),
  };
}
