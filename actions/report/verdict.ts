// The one verdict, and the one set of marks, of every step that judges.
import * as z from "zod";
import type { JobReport } from "../formats/job-report.ts";

/** `fail` is the firmware's fault, and `error` the input's or the rig's. `flashed` is loaded, with nothing to judge by. */
export const VERDICTS = ["fail", "error", "flashed", "pass"] as const;
export type Verdict = (typeof VERDICTS)[number];

/** A limit or an expectation that this step cannot measure, and the step that does. */
export const deferredSchema = z.object({ what: z.string().max(2000), to: z.string().max(200) });
export type Deferred = z.output<typeof deferredSchema>;

export const MARKS = {
  pass: "✅",
  deferred: "⏳",
  flashed: "⏳",
  accepted: "☑️",
  skipped: "➖",
  notice: "ℹ️",
  warning: "⚠️",
  error: "⛔",
  fail: "❌",
} as const;

/** Only a pass with nothing deferred is green. */
export function markOf(verdict: Verdict | "skipped", notChecked: readonly string[] = []): string {
  return MARKS[verdict === "pass" && notChecked.length > 0 ? "deferred" : verdict];
}

export function hasFailed(verdict: string): verdict is "fail" | "error" {
  return verdict === "fail" || verdict === "error";
}

export function worstOf(verdicts: readonly string[]): Verdict {
  return VERDICTS.find((verdict) => verdicts.includes(verdict)) ?? "pass";
}

export function failureOf(verdict: Verdict, message: string): JobReport["failure"] {
  return hasFailed(verdict) ? { message, exitCode: verdict === "fail" ? 1 : 2 } : undefined;
}

export function verdictOfFailure(failure: JobReport["failure"]): Exclude<Verdict, "flashed"> {
  return failure ? (failure.exitCode === 1 ? "fail" : "error") : "pass";
}

export function namesOf(deferred: readonly Deferred[]): string[] {
  return [...new Set(deferred.map(({ what }) => what))];
}

/** One line for each step that has something left to it, and one for the rest. */
export function notCheckedLines(
  notChecked: readonly string[] = [],
  deferred: readonly Deferred[] = [],
): string[] {
  const lines = [...new Set(deferred.map(({ to }) => to))].map(
    (step) =>
      `Not checked: ${namesOf(deferred.filter(({ to }) => to === step)).join(", ")}. That is left to ${step}.`,
  );
  const rest = notChecked.filter((name) => !namesOf(deferred).includes(name));
  return rest.length > 0 ? [...lines, `Not checked: ${rest.join(", ")}.`] : lines;
}
