import { requireBoard } from "../boards/boards.ts";
import { operatorsOf } from "../formats/pte/program.ts";
import { displayPath } from "../host/files.ts";
import { exportAll, reportAll } from "../model/export-all.ts";
import { convertModel, exportOutputs } from "../model/export.ts";
import { HEADER_NAME, headerOf } from "../model/header.ts";
import { provideNeutron } from "../model/neutron.ts";
import { boardSettings, outputSettings, pythonSettings } from "../settings/common.ts";
import { executorchSourceSettings } from "../settings/executorch.ts";
import { exportSettings } from "../settings/export.ts";
import { limitSettings } from "../settings/limits.ts";
import { modelSettings } from "../settings/model.ts";
import { scriptSettings } from "../settings/scripts.ts";
import { defineStep } from "./step.ts";

export default defineStep({
  description: "Export a PyTorch model to a .pte for the board, with reference data and a C header.",
  inputs: {
    ...boardSettings,
    ...scriptSettings,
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
    model: "The `.pte` of each script, one a line. Its `.json` and reference data are beside it.",
    header: "The `model_pte.h`, of the first model.",
    "cpu-operators": "The operators that run on the CPU, one a line.",
    "cache-hit": "`true` when a cache supplied every export.",
  },
  async run({ script, ...values }) {
    const board = requireBoard(values.board);
    const outputs = exportOutputs(values, values.model);
    const headerName = `models/${HEADER_NAME}`;
    if (script.length > 0) outputs.claim(headerName);
    const [first = convertModel(values.model, values), ...others] = await exportAll({ ...values, script });
    const exported = [first, ...others];
    const models = exported.map(({ model }) => model);
    const header = outputs.write(headerName, headerOf(first.model, board));
    const isNeutron = first.origin && first.model.sidecar?.backend === "neutron";
    const neutron = isNeutron ? await provideNeutron(values) : undefined;
    const { document, text, summary, failure } = reportAll(exported);
    const held = others.length > 0 ? first.model.name : "the same model";
    return {
      document: { ...document, header, origin: first.origin },
      text: `${text}\n${displayPath(header)}: ${held} as a C array`,
      summary,
      failure,
      outputs: {
        model: models.map(({ path }) => path).join("\n"),
        header,
        "cpu-operators": [...new Set(models.flatMap(({ program }) => operatorsOf(program)))].join("\n"),
        "cache-hit": exported.every(({ origin }) => origin?.endsWith("-cache")),
      },
      environment: neutron && { NEUTRON_LIB_DIR: neutron.folder },
    };
  },
});
