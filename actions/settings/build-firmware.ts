import { boardSettings, outputSettings, pythonSettings } from "./common.ts";
import { executorchSettings } from "./executorch.ts";
import { exporterSettings } from "./export.ts";
import { firmwareSettings } from "./firmware.ts";
import type { Values } from "./input.ts";
import { modelSettings } from "./model.ts";
import { patchingSettings } from "./patching.ts";
import { sdkSettings } from "./sdk.ts";
import { toolchainSettings } from "./toolchain.ts";

/** A firmware build gets its own toolchain, SDK and ExecuTorch, so it takes their settings too. */
export const buildFirmwareSettings = {
  ...boardSettings,
  ...modelSettings,
  ...firmwareSettings,
  ...outputSettings,
  ...toolchainSettings,
  ...sdkSettings,
  ...patchingSettings,
  ...executorchSettings,
  ...exporterSettings,
  ...pythonSettings,
};

export type BuildFirmwareSettings = Values<typeof buildFirmwareSettings>;
