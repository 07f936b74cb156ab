// Names an instruction of a model as its author would.
import { methodOf, type RunModel } from "./workloads/workload.ts";
import { describeOperator, type ProfileRow } from "../report/run/outcome.ts";

/** A model from elsewhere has operators, and no layers. */
export function instructionOf(model: RunModel, index: number): Omit<ProfileRow, "instructions"> {
  const { instructions, delegates } = methodOf(model);
  const instruction = instructions[index];
  const recorded = model.sidecar?.instructions?.[index];
  if (recorded) return recorded;
  if (instruction?.kind === "kernel") return { operator: instruction.operator };
  const delegate = instruction?.kind === "delegate" ? delegates[instruction.delegate]?.id : undefined;
  return { operator: delegate ?? instruction?.kind ?? "unknown" };
}

/** Such as `aten::add.out in features.3 (net.py:31)`. */
export function describeInstruction(model: RunModel, index: number): string {
  return `It was running instruction ${index} of the model: ${describeOperator(instructionOf(model, index))}.`;
}
