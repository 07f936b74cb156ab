import { plannedBytes } from "../../formats/descriptor.ts";
import { delegatesOf, mainMethod } from "../../formats/pte/program.ts";
import type { Model } from "../../model/load.ts";
import type { Figure, Figures } from "../document.ts";

/** What this needs of one model's run. */
export interface MeasuredRun {
  name: string;
  /** Of one inference, as are the profile's. */
  instructions?: number;
  accuracy?: { samples: number; correct?: number };
  memory?: readonly { name: string; used: number; size: number }[];
  profile?: readonly { operator: string; layer?: string; instructions: number }[];
}

const sum = (a: number, b: number): number => a + b;
const most = (a: number, b: number): number => Math.max(a, b);

/** A total that lacks a part is no measurement. */
function combine(parts: (number | undefined)[], join: (a: number, b: number) => number): Figure | undefined {
  const known = parts.filter((part) => part !== undefined);
  return known.length > 0 && known.length === parts.length ? { value: known.reduce(join) } : undefined;
}

function accuracyOf(runs: readonly MeasuredRun[]): Figure | undefined {
  let [samples, correct] = [0, 0];
  for (const { accuracy } of runs) {
    if (accuracy?.correct === undefined) continue;
    samples += accuracy.samples;
    correct += accuracy.correct;
  }
  return samples > 0 ? { value: (100 * correct) / samples, of: samples } : undefined;
}

function stackOf(runs: readonly MeasuredRun[]): Figure | undefined {
  const stacks = runs.map(({ memory }) => memory?.find(({ name }) => name === "stack"));
  const deepest = combine(
    stacks.map((stack) => stack?.used),
    most,
  );
  return deepest && { ...deepest, of: stacks[0]?.size };
}

function npuCyclesOf({ program, sidecar }: Model): number | undefined {
  return mainMethod(program).delegates.length === 0 ? 0 : sidecar?.npuEstimate?.cycles;
}

/** Over several models, scratch and stack are the largest and the others are totals. */
export function measureFigures(models: readonly Model[], runs: readonly MeasuredRun[]): Figures {
  const scratch = models.flatMap(({ program }) => [
    0,
    ...delegatesOf(program).map((each) => each.scratchBytes),
  ]);
  return {
    accuracy: accuracyOf(runs),
    instructions: combine(
      runs.map(({ instructions }) => instructions),
      sum,
    ),
    "npu-cycles": combine(models.map(npuCyclesOf), sum),
    "model-bytes": combine(
      models.map(({ bytes }) => bytes.length),
      sum,
    ),
    "npu-scratch": combine(scratch, most),
    "planned-buffers": combine(
      models.map(({ program }) => plannedBytes(mainMethod(program).plannedBuffers)),
      sum,
    ),
    stack: stackOf(runs),
  };
}
