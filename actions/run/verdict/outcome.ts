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

/** The core's instructions for one of the model's, in one inference. */
export interface ProfileRow {
  operator: string;
  /** The user's own name for the module. */
  layer?: string;
  instructions: number;
}

export interface Accuracy {
  samples: number;
  /** How many had the label as their largest output. Absent with no labels. */
  correct?: number;
}

export interface Outcome {
  verdict: Verdict;
  /** Why, in a sentence or a few lines. */
  message: string;
  outputsChecked?: boolean;
  outputs?: OutputReport[];
  cycles?: number;
  inferenceSeconds?: number;
  /** Of the core, in one inference, as an emulator counted them. */
  instructions?: number;
  profile?: ProfileRow[];
  accuracy?: Accuracy;
  /** The emulator could not go on, which a board might have. */
  beyondEmulator?: boolean;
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
