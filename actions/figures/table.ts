// Every figure that a budget can name besides memory. Parsing, the gate, history and rendering all follow this table.
import { plannedBytes } from "../formats/descriptor.ts";
import { delegatesOf, mainMethod } from "../formats/pte/program.ts";
import type { Evidence, Reading } from "./evidence.ts";
import {
  accuracyLossOf,
  accuracyOf,
  inferenceTimes,
  ofEachModel,
  ofEachModelRun,
  peakUses,
  stackBounds,
} from "./readings.ts";

export const UNITS = ["bytes", "count", "percent", "seconds"] as const;
export type Unit = (typeof UNITS)[number];

export const RULES = ["max", "min-free", "max-growth", "min", "max-drop"] as const;
export type Rule = (typeof RULES)[number];

/** What it takes to measure something. Any run gives what `run` does. */
export type Source = "link" | "model" | "run" | "emulator" | "board";

export interface FigureKind {
  title: string;
  unit: Unit;
  /** The first is the rule of a bare limit. With `min-free`, a percentage is of the part's size. */
  rules: readonly Rule[];
  source: Source;
  /** Ends the sentence "That takes …". */
  needs: string;
  /** Which label accepts a change for the worse. */
  change: "growth" | "accuracyLoss";
  /** What the parts are. A script's own budget holds only for its model. */
  parts: "models" | "memories";
  /** How the parts make one value. A limit holds for a sum as a whole, and otherwise for each part. */
  total: "sum" | "most" | "first" | "pooled";
  measure: (evidence: Evidence) => Reading[];
}

const AMOUNT = ["max", "max-growth"] as const;
const SPACE = ["max", "min-free", "max-growth"] as const;
const LABELS = 'a test set with labels, as "test-set" or as test_set in the script';
const cost = { rules: AMOUNT, change: "growth", parts: "models", total: "sum" } as const;
const quality = { unit: "percent", change: "accuracyLoss", parts: "models" } as const;
const memory = { unit: "bytes", rules: SPACE, change: "growth", parts: "memories", total: "first" } as const;

const TABLE = {
  accuracy: {
    ...quality,
    title: "Accuracy",
    rules: ["min", "max-drop"],
    source: "run",
    needs: `a run on ${LABELS}`,
    total: "pooled",
    measure: ofEachModelRun(accuracyOf),
  },
  "accuracy-loss": {
    ...quality,
    title: "Accuracy lost against float",
    rules: AMOUNT,
    source: "run",
    needs: `a run on ${LABELS}, and an export with that set and the float model`,
    total: "most",
    measure: ofEachModelRun(accuracyLossOf),
  },
  error: {
    ...quality,
    title: "Error against float",
    rules: AMOUNT,
    source: "model",
    needs: "the .json that export-model writes, from a script that has the float model",
    total: "most",
    measure: ofEachModel(({ sidecar }) => sidecar?.error?.percent),
  },
  instructions: {
    ...cost,
    title: "Instructions",
    unit: "count",
    source: "emulator",
    needs: "a run on an emulator",
    measure: ofEachModelRun(({ instructions }) => ({ value: instructions })),
  },
  cycles: {
    ...cost,
    title: "Core cycles (floor)",
    unit: "count",
    source: "emulator",
    needs: "a run on an emulator",
    measure: ofEachModelRun(({ modelledCycles }) => ({ value: modelledCycles })),
  },
  "npu-cycles": {
    ...cost,
    title: "NPU cycles (estimate)",
    unit: "count",
    source: "model",
    needs: "an Ethos-U model with the .json that export-model writes",
    measure: ofEachModel(({ program, sidecar }) =>
      mainMethod(program).delegates.length === 0 ? 0 : sidecar?.npuEstimate?.cycles,
    ),
  },
  "inference-time": {
    ...cost,
    title: "Inference time",
    unit: "seconds",
    source: "board",
    needs: "a run on a board, of firmware that reports its time",
    total: "most",
    measure: inferenceTimes,
  },
  "model-bytes": {
    ...cost,
    title: "Model",
    unit: "bytes",
    source: "model",
    needs: "a model",
    measure: ofEachModel(({ bytes }) => bytes.length),
  },
  "npu-scratch": {
    ...cost,
    title: "NPU scratch",
    unit: "bytes",
    source: "model",
    needs: "a model that records its scratch",
    total: "most",
    measure: ofEachModel(({ program }) => {
      const sizes = delegatesOf(program).map(({ scratchBytes }) => scratchBytes);
      return sizes.every((size) => size !== undefined) ? Math.max(0, ...sizes) : undefined;
    }),
  },
  "planned-buffers": {
    ...cost,
    title: "Planned buffers",
    unit: "bytes",
    source: "model",
    needs: "a model",
    measure: ofEachModel(({ program }) => plannedBytes(mainMethod(program).plannedBuffers)),
  },
  stack: {
    ...memory,
    title: "Stack",
    source: "run",
    needs: "a run of firmware that et-cm33 built",
    measure: peakUses((name) => (/^stack\b/.test(name) ? name.replace(":", " of ") : undefined)),
  },
  "stack-bound": {
    ...memory,
    title: "Stack bound",
    source: "link",
    needs: "an ELF with symbols, in which every call and frame has a bound",
    measure: stackBounds,
  },
  pools: {
    ...memory,
    title: "Pools",
    source: "run",
    needs: "a run of firmware that et-cm33 built, with a model",
    // The planned pool's use is fixed at export, and is the figure planned-buffers.
    measure: peakUses((name) => (/^(stack|planned)\b/.test(name) ? undefined : `${name} pool`)),
  },
} as const satisfies Record<string, FigureKind>;

export type FigureName = keyof typeof TABLE;
export const FIGURES: Record<FigureName, FigureKind> = TABLE;
export const FIGURE_NAMES = Object.keys(TABLE) as FigureName[];

export function findFigure(name: string): FigureName | undefined {
  return FIGURE_NAMES.find((figure) => figure === name.toLowerCase().replaceAll("_", "-"));
}
