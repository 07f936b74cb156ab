import path from "node:path";
import { builtFirmware } from "../release/firmware-files.ts";
import { downloadFirmware } from "../release/download.ts";
import { boardSettings, githubToken } from "../settings/common.ts";
import { file, required, text } from "../settings/input.ts";
import { reportName } from "../settings/review.ts";
import { defineStep } from "./step.ts";

export default defineStep({
  description: "Download one board's firmware, from this run or from a release.",
  inputs: {
    path: required(file("The folder to fill. An earlier download there is replaced.")),
    board: required({ ...boardSettings.board, inFile: false }),
    release: text("The tag of a published release to take it from."),
    reportName,
    githubToken,
  },
  outputs: {
    bundle: "The bundle, if the firmware came as one.",
    elf: "Otherwise, the ELF.",
    model: "Otherwise, the models, one a line.",
  },
  async run(values) {
    const bundle = await downloadFirmware(values);
    const built = bundle === undefined ? builtFirmware(values.path) : undefined;
    const outputs = {
      bundle: bundle && path.join(values.path, bundle),
      elf: built?.elf,
      model: built?.models.join("\n"),
    };
    return { document: outputs, text: `Downloaded ${outputs.bundle ?? values.path}.`, outputs };
  },
});
