import type { FindingId } from "../settings/checks.ts";

export interface Finding {
  id: FindingId;
  severity: "error" | "warning";
  /** The evidence. */
  message: string;
  cure: string;
}

export interface NotChecked {
  id: FindingId;
  reason: string;
}

export interface Passed {
  id: FindingId;
}

/** What one look at the firmware gave. A check that does not apply gives none. */
export type CheckResult = Finding | NotChecked | Passed;

export function error(id: FindingId, message: string, cure: string): Finding {
  return { id, severity: "error", message, cure };
}

export function warning(id: FindingId, message: string, cure: string): Finding {
  return { id, severity: "warning", message, cure };
}

export function notChecked(id: FindingId, reason: string): NotChecked {
  return { id, reason };
}

/** An id counts as passed only if it has no other kind of result. */
export function passed(id: FindingId): Passed {
  return { id };
}
