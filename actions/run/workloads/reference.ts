// The inference that every run starts with: the exported reference, step by step, or the user's own tensors.
import { UserError } from "../../formats/errors.ts";
import { isTensor, type Tensor } from "../../formats/pte/program.ts";
import { defaultTolerance, type ReferenceTensor } from "../../model/reference.ts";
import type { TensorSource, VerdictSettings } from "../../settings/run.ts";
import type { Outcome } from "../../report/run/outcome.ts";
import { judgeOutputs, judgeSteps } from "./outputs.ts";
import { loadTensor } from "./tensor-files.ts";
import { methodOf, type RunModel, type Workload } from "./workload.ts";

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

function atStep<Of extends ReferenceTensor>(tensor: Of, step: number): Of {
  return { ...tensor, data: tensor.data.subarray(step * tensor.bytes, (step + 1) * tensor.bytes) };
}

export function referenceWorkload(
  model: RunModel,
  settings: VerdictSettings,
  servesSteps: boolean,
): Workload {
  const { program, reference } = model;
  const method = methodOf(model);
  const outputs = method.outputs.filter(isTensor);
  const [hasOwnInputs, hasOwnOutputs] = [settings.input.length > 0, settings.expectedOutput.length > 0];
  const inputs = hasOwnInputs
    ? loadAll(settings.input, method.inputs.filter(isTensor), "input")
    : (reference?.inputs ?? []);
  // The reference outputs belong to the reference inputs.
  const fromReference = hasOwnInputs ? undefined : reference?.outputs;
  const wanted = hasOwnOutputs ? loadAll(settings.expectedOutput, outputs, "expected output") : fromReference;
  const expected = wanted?.map((tensor, index) => {
    const usual = reference?.outputs[index] ?? defaultTolerance(tensor.dtype);
    return {
      ...tensor,
      absoluteTolerance: settings.tolerance ?? usual.absoluteTolerance,
      tolerances: settings.tolerance === undefined ? usual.tolerances : undefined,
      relativeTolerance:
        settings.relativeTolerance ?? (settings.tolerance === undefined ? usual.relativeTolerance : 0),
    };
  });
  const steps = hasOwnInputs || hasOwnOutputs ? 1 : (reference?.steps ?? 1);
  const count = servesSteps ? steps : 1;
  const unserved = `steps after the first of ${steps} (this firmware runs one inference in a start: build it again)`;
  const judged: Outcome[] = [];
  let sent = 0;
  return {
    method: program.methods.indexOf(method),
    inputBytes: inputs.map(({ bytes }) => bytes),
    outputBytes: outputs.map(({ bytes }) => bytes),
    count,
    unit: "step",
    next() {
      const step = sent++;
      return inputs.map((tensor) => atStep(tensor, step).data);
    },
    take(returned) {
      judged.push(
        judgeOutputs(
          returned,
          outputs,
          expected?.map((tensor) => atStep(tensor, judged.length)),
        ),
      );
    },
    outcome: () => ({ ...judgeSteps(judged), notChecked: count < steps ? [unserved] : undefined }),
  };
}
