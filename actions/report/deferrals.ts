// Which other step of the same configuration measures what this one cannot.
import type { Evidence } from "../figures/evidence.ts";
import type { Source } from "../figures/table.ts";

export type Deferrals = Partial<Record<Source | "baseline", string>>;

export const A_BOARD = "run-firmware on a board";

/** For when there was no run to measure anything. */
export function runLeftTo(step: string): Deferrals {
  return { run: step, emulator: step, board: step };
}

export function deferralsAfter({ verdict, emulated }: { verdict: string; emulated: boolean }): Deferrals {
  if (verdict === "flashed") return {};
  if (verdict !== "pass") return runLeftTo("a run that passes");
  return emulated ? { board: A_BOARD } : { emulator: "run-firmware on an emulator" };
}

/** Only a run that passed measures anything. */
export function evidenceOf(run: (Evidence["run"] & { verdict: string }) | undefined): Evidence["run"] {
  return run?.verdict === "pass" ? run : undefined;
}
