import { examineMachine } from "../doctor/doctor.ts";
import { boardSettings, pythonSettings } from "../settings/common.ts";
import { exportSettings } from "../settings/export.ts";
import { modelSettings } from "../settings/model.ts";
import { firmwareSettings } from "../settings/firmware.ts";
import { rigSettings } from "../settings/run.ts";
import { toolchainSettings } from "../settings/toolchain.ts";
import { defineStep } from "./step.ts";

export default defineStep({
  description: "Say what this machine, and a board attached to it, lacks.",
  inputs: {
    ...boardSettings,
    ...toolchainSettings,
    python: pythonSettings.python,
    project: firmwareSettings.project,
    layout: firmwareSettings.layout,
    ...modelSettings,
    backend: exportSettings.backend,
    ...rigSettings,
  },
  outputs: {},
  run: examineMachine,
});
