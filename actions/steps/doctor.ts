import { examineMachine } from "../doctor/doctor.ts";
import { boardSettings, outputSettings } from "../settings/common.ts";
import { exportSettings } from "../settings/export.ts";
import { toggle } from "../settings/input.ts";
import { modelSettings } from "../settings/model.ts";
import { firmwareSettings } from "../settings/firmware.ts";
import { emulatorSettings } from "../settings/routes.ts";
import { rigSettings } from "../settings/run.ts";
import { toolchainSettings } from "../settings/toolchain.ts";
import { defineStep } from "./step.ts";

export default defineStep({
  description: "Say what this machine, and a board attached to it, lacks.",
  inputs: {
    ...boardSettings,
    ...toolchainSettings,
    project: firmwareSettings.project,
    layout: firmwareSettings.layout,
    ...modelSettings,
    backend: exportSettings.backend,
    ...rigSettings,
    ...emulatorSettings,
    ...outputSettings,
    report: toggle(
      "Also write `doctor.md`, for a bug report: versions, device tree, reserved memory, clocks and probes, with secrets removed.",
      false,
    ),
  },
  outputs: {},
  run: examineMachine,
});
