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
    const values = await resolveInputs(step, rawInputs).catch(async (error: unknown) => {
      if (step.buildsFirmware) await (await import("./refused-build.ts")).withdrawEarlierBuild(rawInputs);
      throw error;
    });
    return await step.run(values, rawInputs);
  } catch (error) {
    return resultOfError(error, step.hasVerdict);
  }
}
