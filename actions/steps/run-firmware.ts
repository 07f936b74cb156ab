import path from "node:path";
import { reviewOfRun, storeRun } from "../pull-request/run-review.ts";
import { RUN_FILES } from "../report/run/document.ts";
import { runFirmware } from "../run/run.ts";
import { checksSettings } from "../settings/checks.ts";
import { boardSettings, outputSettings } from "../settings/common.ts";
import { file } from "../settings/input.ts";
import { firmwareSettings } from "../settings/firmware.ts";
import { limitSettings, typedLimits } from "../settings/limits.ts";
import { modelSettings } from "../settings/model.ts";
import { reviewSettings } from "../settings/review.ts";
import { emulatorSettings } from "../settings/routes.ts";
import { rigSettings, verdictSettings } from "../settings/run.ts";
import { defineStep } from "./step.ts";

export default defineStep({
  description: "Load firmware on an emulator or a board, capture its output and give a verdict.",
  inputs: {
    elf: file("The firmware. Default: what `build-firmware` left in the output folder."),
    bundle: file("A release bundle to verify and run, in place of `elf`."),
    ...boardSettings,
    ...modelSettings,
    layout: {
      ...firmwareSettings.layout,
      description:
        "For firmware that et-cm33 did not build: where it has its `model`, `scratch` and `planned` areas, as `PART=ADDRESS+SIZE`. Default: the board's.",
    },
    ...verdictSettings,
    ...limitSettings,
    ...rigSettings,
    ...emulatorSettings,
    ...checksSettings,
    ...outputSettings,
    ...reviewSettings,
  },
  outputs: {
    verdict:
      "`pass`, `flashed` (loaded, with nothing to judge by), `fail` (the firmware's fault) or `error` (the rig's).",
    "outputs-checked": "`true` when every model's outputs were compared with expected ones.",
    emulated: "`true` when an emulator ran the firmware, and no board.",
    log: "The path of the log: the console, and what the tools and the kernel said.",
    junit: "The path of the JUnit XML file.",
    report: "The path of the JSON report.",
  },
  hasVerdict: true,
  async run(values, typed) {
    const settings = { ...values, typedLimits: typedLimits(typed) };
    const { elf, bundle, model: models } = values;
    // A bundle need not be this commit's firmware.
    const review = bundle === undefined ? await reviewOfRun(settings) : undefined;
    const { folder, ...report } = await runFirmware(settings, { elf, bundle, models, review });
    if (review) await storeRun(settings, report);
    return {
      ...report,
      outputs: {
        verdict: report.document.verdict,
        "outputs-checked": report.document.outputsChecked,
        emulated: report.document.emulated,
        log: path.join(folder, RUN_FILES.log),
        junit: path.join(folder, RUN_FILES.junit),
        report: path.join(folder, RUN_FILES.report),
      },
    };
  },
});
