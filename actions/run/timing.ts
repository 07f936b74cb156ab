import type { Outcome } from "../report/run/outcome.ts";
import type { Timing } from "../targets/route.ts";
import { instructionOf } from "./layers.ts";
import type { RunModel } from "./workloads/workload.ts";

/** What an emulator counted of an inference, with each step named as the model's author would. */
export function figuresOf(timing: Timing | undefined, model: RunModel | undefined): Partial<Outcome> {
  if (!timing) return {};
  const { cycles, instructions, megahertz, steps } = timing;
  return {
    instructions,
    modelledCycles: cycles,
    coreMegahertz: megahertz,
    profile: model && steps.map(({ index, ...counts }) => ({ ...instructionOf(model, index), ...counts })),
  };
}
