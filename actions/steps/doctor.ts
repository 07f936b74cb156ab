import { examineMachine } from "../doctor/doctor.ts";
import { boardSettings, pythonSettings } from "../settings/common.ts";
import { projectSettings } from "../settings/project.ts";
import { rigSettings } from "../settings/run.ts";
import { toolchainSettings } from "../settings/toolchain.ts";
import { defineStep } from "./step.ts";

export default defineStep({
  description: "Say what this machine, and a board attached to it, lacks.",
  inputs: {
    ...boardSettings,
    ...toolchainSettings,
    python: pythonSettings.python,
    project: projectSettings.project,
    ...rigSettings,
  },
  outputs: {},
  run: examineMachine,
});
