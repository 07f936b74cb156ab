import { codeBlock } from "../formats/markup.ts";
import { reportOfError } from "../host/failure.ts";
import { resolveInputs } from "./resolve.ts";
import type { RawInputs, Step, StepResult } from "./step.ts";

export function resultOfError(error: unknown, hasVerdict = false): StepResult {
  const report = reportOfError(error);
  if (!hasVerdict) return report;
  const verdict = report.failure.exitCode === 1 ? "fail" : "error";
  return {
    ...report,
    document: { ...report.document, verdict },
    outputs: { verdict },
    summary: report.summary ?? codeBlock(report.failure.message),
  };
}

/** Runs a step for either front end. Errors come back as a result. */
export async function execute(step: Step, rawInputs: RawInputs): Promise<StepResult> {
  try {
    return await step.run(await resolveInputs(step, rawInputs), rawInputs);
  } catch (error) {
    return resultOfError(error, step.hasVerdict);
  }
}
