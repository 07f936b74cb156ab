// What figures are measured from. Models, runs and stack bounds have these shapes, and more.
import type { Program } from "../formats/pte/program.ts";

export interface MeasuredModel {
  name: string;
  bytes: Uint8Array;
  program: Program;
  sidecar?: { npuEstimate?: { cycles: number }; error?: { percent: number } };
}

export interface MeasuredRun {
  name: string;
  /** Absent for an app's own run. */
  modelSha256?: string;
  /** Of one inference, as are the cycles, the time and the profile. */
  instructions?: number;
  modelledCycles?: number;
  coreMegahertz?: number;
  inferenceSeconds?: number;
  npuEstimate?: { cycles: number };
  accuracy?: { samples: number; correct?: number; floatCorrect?: number };
  testSetSha256?: string;
  memory?: readonly { name: string; used: number; size: number }[];
  profile?: readonly { operator: string; layer?: string; instructions: number; cycles?: number }[];
}

export interface Evidence {
  models: readonly MeasuredModel[];
  run?: { runs: readonly MeasuredRun[]; emulated?: boolean; npuMegahertz?: number };
  stacks?: readonly { name: string; bound: number; size?: number; complete: boolean }[];
}

/** A figure's value for one model, stack or pool. */
export interface Reading {
  part: string;
  /** Absent when this part was not measured. */
  value?: number;
  /** A stack's or a pool's size, or the samples that gave an accuracy. */
  of?: number;
  /** The true value may be higher, so it can break a limit and never meet one. */
  atLeast?: true;
  /** What it was measured on. A comparison across two of these says so. */
  basis?: string;
  /** The value as a sentence, with no full stop. */
  statement?: string;
}
