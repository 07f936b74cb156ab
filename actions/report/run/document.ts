import type { Sidecar } from "../../model/sidecar.ts";
import type { Outcome, Verdict } from "./outcome.ts";

/** One model's run, or the firmware's when it has none. */
export interface RunCase extends Outcome, Pick<Sidecar, "npuEstimate" | "fallbacks"> {
  name: string;
  seconds: number;
  modelSha256?: string;
  earlierErrors?: string[];
}

export interface RunContext {
  board?: string;
  via?: string;
  rig?: string;
  buildId?: string;
  /** The clock that the firmware gives the NPU. */
  npuMegahertz?: number;
  emulated: boolean;
  /** What was asked for, mostly by an input's name, and this run cannot vouch for. */
  notChecked: string[];
  warnings: string[];
}

export interface RunDocument extends RunContext {
  verdict: Verdict;
  outputsChecked: boolean;
  message: string;
  runs: RunCase[];
}

export interface JournalEntry {
  /** The name of the run that it belongs to. */
  run: string;
  title: string;
  text: string;
}

/** Empty when all was checked. */
export function describeNotChecked({ notChecked }: Pick<RunContext, "notChecked">): string {
  if (notChecked.length === 0) return "";
  const reason = notChecked.includes("max-inference-time") ? " Only a board can measure time." : "";
  return `Not checked: ${notChecked.join(", ")}.${reason}`;
}

export function logOf(entries: readonly JournalEntry[]): string {
  return entries.map(({ run, title, text }) => `===== ${run}: ${title} =====\n${text.trimEnd()}\n`).join("");
}
