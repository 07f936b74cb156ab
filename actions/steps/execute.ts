import { codeOf, DISK_FULL, FirmwareError, messageOf, UserError } from "../formats/errors.ts";
import { codeBlock } from "../formats/markup.ts";
import { redact } from "../host/log.ts";
import { type RawInputs, resolveInputs } from "./resolve.ts";
import type { Step, StepResult } from "./step.ts";

const SYSTEM_FIXES: Record<string, string> = {
  ENOSPC: DISK_FULL,
  EDQUOT: DISK_FULL,
  EACCES: "Check the permissions of that path.",
  EPERM: "Check the permissions of that path.",
  EROFS: "Choose a folder that can be written to.",
};

function describe(error: unknown): string {
  if (error instanceof UserError || error instanceof FirmwareError) return error.message;
  if (error instanceof Error && "syscall" in error) {
    return `${error.message}. ${SYSTEM_FIXES[codeOf(error) ?? ""] ?? "Check that path or address."}`;
  }
  return `This is a bug in et-cm33; please report it.\n${(error instanceof Error && error.stack) || messageOf(error)}`;
}

export function resultOfError(error: unknown, hasVerdict = false): StepResult {
  const message = redact(describe(error));
  const report = error instanceof FirmwareError ? error.report : undefined;
  const verdict = hasVerdict ? { verdict: report ? "fail" : "error" } : undefined;
  return {
    document: { ...report?.document, ...verdict, error: message },
    text: "",
    outputs: verdict,
    summary: report?.summary ?? (hasVerdict ? codeBlock(message) : undefined),
    failure: { message, exitCode: report ? 1 : 2 },
  };
}

/** Runs a step for either front end. Errors come back as a result. */
export async function execute(step: Step, rawInputs: RawInputs): Promise<StepResult> {
  try {
    return await step.run(await resolveInputs(step, rawInputs));
  } catch (error) {
    return resultOfError(error, step.hasVerdict);
  }
}

/** Ends through "exit" listeners on a signal, so that child processes and scratch folders go too. */
export function exitOnSignals(): void {
  for (const [signal, number] of [
    ["SIGHUP", 1],
    ["SIGINT", 2],
    ["SIGTERM", 15],
  ] as const) {
    process.on(signal, () => process.exit(128 + number));
  }
}
