/** `fail` is the firmware's fault, and `error` the rig's. `flashed` is loaded, with nothing to judge by. */
export type Verdict = "pass" | "flashed" | "fail" | "error";

export interface MemoryUse {
  name: string;
  used: number;
  size: number;
}

export interface OutputReport {
  dtype: string;
  count: number;
  /** The first few. */
  values: (number | string)[];
  /** These two are present when there was something to compare with. */
  mismatches?: number;
  largestError?: number;
}

export interface CodePlace {
  register: "PC" | "LR";
  address: number;
  function?: string;
  file?: string;
  line?: number;
}

export interface Outcome {
  verdict: Verdict;
  /** Why, in a sentence or a few lines. */
  message: string;
  outputsChecked?: boolean;
  outputs?: OutputReport[];
  cycles?: number;
  inferenceSeconds?: number;
  memory?: MemoryUse[];
  /** Where a fault happened. */
  fault?: CodePlace[];
}

/** What the console shows so far. */
export interface Reading {
  outcome: Outcome;
  /** How long it must stand before it counts. With Infinity, it is the outcome if nothing more comes. */
  holdSeconds: number;
}

export function failed(message: string): Outcome {
  return { verdict: "fail", message };
}

export function errored(message: string): Outcome {
  return { verdict: "error", message };
}
