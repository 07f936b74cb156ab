// What a run measured, as lines that say what kind of figure each is.
import { timeFloor } from "../../figures/readings.ts";
import { describeShare, formatBytes, formatMilliseconds, groupDigits } from "../../formats/units.ts";
import { type Accuracy, describeOperator, type OutputReport, type ProfileRow } from "./outcome.ts";
import type { RunCase, RunContext } from "./document.ts";

const SHOWN_VALUES = 8;

/** JSON holds NaN as null. */
function rounded(value: number | null): number {
  return Number(value?.toPrecision(3));
}

function outputLine({ dtype, count, values, largestError }: OutputReport, index: number): string {
  const error = largestError === undefined ? "" : `; largest error ${rounded(largestError)}`;
  const more = count > SHOWN_VALUES ? ", ..." : "";
  return `output ${index}: ${dtype} [${values.slice(0, SHOWN_VALUES).join(", ")}${more}]${error}`;
}

function accuracyLines(accuracy: Accuracy): (string | false)[] {
  const { samples, correct, floatCorrect, agreeing, largestError, meanError = 0, lostMost = [] } = accuracy;
  const losses = lostMost.map(
    (score) => `${score.label} (${score.floatCorrect} to ${score.correct} of ${score.samples})`,
  );
  return [
    correct === undefined
      ? `test set: ${groupDigits(samples)} samples, with no labels`
      : `accuracy: ${describeShare(correct, samples)}`,
    floatCorrect !== undefined && `the float model's accuracy: ${describeShare(floatCorrect, samples)}`,
    agreeing !== undefined && `agreement with the float model: ${describeShare(agreeing, samples)}`,
    largestError !== undefined &&
      `error against the float model: ${rounded(meanError)} on average, ${rounded(largestError)} at most`,
    losses.length > 0 && `classes that lost most: ${losses.join(", ")}`,
  ];
}

function speedLines(run: RunCase, context: RunContext): (string | false)[] {
  const { emulated } = context;
  const { coreMegahertz, npuMegahertz = context.npuMegahertz } = run;
  const { instructions, totalInstructions, cycles, inferenceSeconds, inferences = 1, npuEstimate } = run;
  const clocks = [
    cycles && `${groupDigits(cycles)} cycles`,
    coreMegahertz && `core at ${coreMegahertz} MHz`,
    npuMegahertz && `NPU at ${npuMegahertz} MHz`,
    run.clocksVaried && "the lowest of rates that changed during the run",
  ].filter(Boolean);
  const floor = emulated ? timeFloor(run, npuMegahertz).statement : undefined;
  return [
    floor !== undefined && floor.replace(/^.*?(?=at least)/, "inference: "),
    instructions !== undefined && `inference: ${groupDigits(instructions)} instructions of the core`,
    run.modelledCycles !== undefined &&
      `inference: at least ${groupDigits(run.modelledCycles)} cycles of the core`,
    totalInstructions !== undefined &&
      `whole run: ${groupDigits(totalInstructions)} instructions of the core`,
    inferenceSeconds !== undefined &&
      !emulated &&
      `inference: ${formatMilliseconds(inferenceSeconds)}, measured${clocks.length > 0 ? ` (${clocks.join(", ")})` : ""}`,
    npuEstimate !== undefined && `NPU: ${groupDigits(npuEstimate.cycles)} cycles, by Vela's estimate`,
    (inferences > 1 || (run.inferences !== undefined && !run.outputs)) &&
      `inferences: ${groupDigits(inferences)}`,
  ];
}

export function measuresOf(run: RunCase, context: RunContext): string[] {
  const { outputs = [], accuracy, memory = [] } = run;
  return [
    ...outputs.map(outputLine),
    ...(accuracy ? accuracyLines(accuracy) : []),
    ...speedLines(run, context),
    ...memory.map(({ name, used, size }) => `${name}: ${groupDigits(used)} of ${formatBytes(size)}`),
  ].filter((line) => typeof line === "string");
}

function section(title: string, lines: string[], most: number): string[] {
  if (lines.length === 0) return [];
  const rest = lines.length > most ? [`and ${lines.length - most} more in run.json`] : [];
  return [`${title}:`, ...[...lines.slice(0, most), ...rest].map((line) => `  ${line}`)];
}

function largestFirst<Row extends Omit<ProfileRow, "instructions">>(
  rows: Row[],
  cost: (row: Row) => number,
): string[] {
  const total = rows.reduce((sum, row) => sum + cost(row), 0) || 1;
  const sorted = rows.toSorted((a, b) => cost(b) - cost(a));
  const width = groupDigits(sorted[0] ? cost(sorted[0]) : 0).length;
  return sorted.map((row) => {
    const share = `${Math.round((100 * cost(row)) / total)}%`.padStart(4);
    return `${share} ${groupDigits(cost(row)).padStart(width)}  ${describeOperator(row)}`;
  });
}

/** Where the time goes, with at most `most` rows for the core and as many for the NPU. */
export function profileOf({ profile = [], npuEstimate, fallbacks = [] }: RunCase, most: number): string[] {
  return [
    ...section(
      profile[0]?.cycles === undefined ? "the core's instructions" : "the core's cycles",
      largestFirst(profile, ({ instructions, cycles }) => cycles ?? instructions),
      most,
    ),
    ...section(
      "the NPU's cycles, by Vela's estimate",
      largestFirst(npuEstimate?.layers ?? [], ({ cycles }) => cycles),
      most,
    ),
    ...section(
      "left to the CPU's portable kernels",
      fallbacks.map((each) => `${describeOperator(each)}: ${each.reason}`),
      most,
    ),
  ];
}
