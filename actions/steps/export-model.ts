import { requireBoard } from "../boards/boards.ts";
import { operatorsOf } from "../formats/pte/program.ts";
import { displayPath } from "../host/files.ts";
import { convertModel, exportModel, exportOutputs } from "../model/export.ts";
import { HEADER_NAME, headerOf } from "../model/header.ts";
import { provideNeutron } from "../model/neutron.ts";
import { boardSettings, outputSettings, pythonSettings } from "../settings/common.ts";
import { executorchSourceSettings } from "../settings/executorch.ts";
import { exportSettings } from "../settings/export.ts";
import { limitSettings } from "../settings/limits.ts";
import { modelSettings } from "../settings/model.ts";
import { defineStep } from "./step.ts";

export default defineStep({
  description: "Export a PyTorch model to a .pte for the board, with reference data and a C header.",
  inputs: {
    ...boardSettings,
    ...exportSettings,
    model: {
      ...modelSettings.model,
      description: "Used when there is no `script`: a `.pte` becomes a `model_pte.h`, and a header a `.pte`.",
    },
    budget: {
      ...limitSettings.budget,
      description:
        "Limits that take the place of the export's own, such as `error=15%`. It reads `error`, `accuracy` and `accuracy-loss`.",
    },
    minAccuracy: limitSettings.minAccuracy,
    maxAccuracyDrop: limitSettings.maxAccuracyDrop,
    ...outputSettings,
    ...executorchSourceSettings,
    ...pythonSettings,
  },
  outputs: {
    model: "The `.pte`. Its `.json` and reference data are beside it.",
    header: "The `model_pte.h`.",
    "cpu-operators": "The operators that run on the CPU, one a line.",
    "cache-hit": "`true` when a cache supplied the export.",
  },
  async run(values) {
    const board = requireBoard(values.board);
    const outputs = exportOutputs(values, values.model);
    const headerName = `models/${HEADER_NAME}`;
    if (values.script !== undefined) outputs.claim(headerName);
    const { model, origin, ...report } =
      values.script === undefined ? convertModel(values.model, values) : await exportModel(values);
    const header = outputs.write(headerName, headerOf(model, board));
    const neutron = origin && model.sidecar?.backend === "neutron" ? await provideNeutron(values) : undefined;
    return {
      ...report,
      document: { ...report.document, header, origin },
      text: `${report.text}\n${displayPath(header)}: the same model as a C array`,
      outputs: {
        model: model.path,
        header,
        "cpu-operators": operatorsOf(model.program).join("\n"),
        "cache-hit": origin?.endsWith("-cache") ?? false,
      },
      environment: neutron && { NEUTRON_LIB_DIR: neutron.folder },
    };
  },
});
