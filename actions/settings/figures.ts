export const FIGURE_NAMES = [
  "accuracy",
  "instructions",
  "npu-cycles",
  "model-bytes",
  "npu-scratch",
  "planned-buffers",
  "stack",
] as const;
export const UNITS = ["bytes", "count", "percent"] as const;

export type FigureName = (typeof FIGURE_NAMES)[number];
export type Unit = (typeof UNITS)[number];

/** What a budget can name besides memory. `needs` says what it takes to measure one. */
export const FIGURES: Record<FigureName, { title: string; unit: Unit; needs: string }> = {
  accuracy: { title: "Accuracy", unit: "percent", needs: "a run on a test set with labels" },
  instructions: { title: "Instructions", unit: "count", needs: "a run on an emulator" },
  "npu-cycles": {
    title: "NPU cycles (estimate)",
    unit: "count",
    needs: "an Ethos-U model with the .json that export-model writes",
  },
  "model-bytes": { title: "Model", unit: "bytes", needs: "a model" },
  "npu-scratch": { title: "NPU scratch", unit: "bytes", needs: "a model that records its scratch" },
  "planned-buffers": { title: "Planned buffers", unit: "bytes", needs: "a model" },
  stack: { title: "Stack", unit: "bytes", needs: "a run of firmware that et-cm33 built" },
};

export function findFigure(name: string): FigureName | undefined {
  return FIGURE_NAMES.find((figure) => figure === name.toLowerCase().replaceAll("_", "-"));
}
