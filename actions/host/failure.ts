import { codeOf, DISK_FULL, FirmwareError, messageOf, UserError } from "../formats/errors.ts";
import type { JobReport } from "../formats/job-report.ts";
import { redact } from "./log.ts";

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

/** Anything thrown, as a report with a message for the user and an exit code. */
export function reportOfError(error: unknown): JobReport & Required<Pick<JobReport, "failure">> {
  const message = redact(describe(error));
  const report = error instanceof FirmwareError ? error.report : undefined;
  return {
    document: { ...report?.document, error: message },
    text: "",
    summary: report?.summary,
    failure: { message, exitCode: report ? 1 : 2 },
  };
}
