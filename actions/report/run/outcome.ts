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
  /** Such as `keywords.py:31`. */
  source?: string;
  instructions: number;
}

export interface ClassScore {
  label: number;
  samples: number;
  correct: number;
  floatCorrect: number;
}

/** Counts of samples, by the largest value of the first output. What needs labels or the float model may be absent. */
export interface Accuracy {
  samples: number;
  correct?: number;
  floatCorrect?: number;
  /** Where the firmware and the float model chose the same class. */
  agreeing?: number;
  /** Of any value of any output, against the float model's. */
  largestError?: number;
  meanError?: number;
  /** The classes that the firmware gets right less often than the float model does, worst first. */
  lostMost?: ClassScore[];
}

export interface Outcome {
  verdict: Verdict;
  /** Why, in a sentence or a few lines. */
  message: string;
  runId?: string;
  outputsChecked?: boolean;
  outputs?: OutputReport[];
  /** How many calls the reference has, when it is a sequence. */
  steps?: number;
  /** How many inferences the firmware counted. The time is the slowest one's. */
  inferences?: number;
  cycles?: number;
  inferenceSeconds?: number;
  /** Of the core, in one inference, as an emulator counted them. */
  instructions?: number;
  /** In the whole start, for firmware that times no inference. */
  totalInstructions?: number;
  profile?: ProfileRow[];
  accuracy?: Accuracy;
  memory?: MemoryUse[];
  /** What was asked for, and this run cannot vouch for. */
  notChecked?: string[];
  /** The emulator could not go on, which a board might have. */
  beyondEmulator?: boolean;
  /** Where a fault happened. */
  fault?: CodePlace[];
  /** The index of the method's instruction that failed. */
  failedInstruction?: number;
}

/** What the console shows so far. */
export interface Reading {
  outcome: Outcome;
  /** How long it must stand before it counts. With Infinity, it is the outcome if nothing more comes. */
  holdSeconds: number;
  /** How long it should stand, if the time limit allows. */
  lingerSeconds?: number;
  /** The message when the time is up and the console is still growing. */
  ifPrinting?: string;
}

export function failed(message: string): Outcome {
  return { verdict: "fail", message };
}

export function errored(message: string): Outcome {
  return { verdict: "error", message };
}

export function describeOperator({ operator, layer, source }: Omit<ProfileRow, "instructions">): string {
  return `${operator}${layer === undefined ? "" : ` in ${layer}`}${source === undefined ? "" : ` (${source})`}`;
}
