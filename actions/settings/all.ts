import { checksSettings } from "./checks.ts";
import { boardSettings, cacheSettings, gitSettings, outputSettings, pythonSettings } from "./common.ts";
import { executorchSettings } from "./executorch.ts";
import { exportSettings } from "./export.ts";
import { firmwareSettings } from "./firmware.ts";
import type { Values } from "./input.ts";
import { memorySettings } from "./memory.ts";
import { modelSettings } from "./model.ts";
import { patchingSettings } from "./patching.ts";
import { reviewSettings } from "./review.ts";
import { runSettings } from "./run.ts";
import { sdkSettings } from "./sdk.ts";
import { toolchainSettings } from "./toolchain.ts";

/** The keys of et-cm33.yml, and the inputs of the pipeline. */
export const allSettings = {
  ...boardSettings,
  ...modelSettings,
  ...outputSettings,
  ...toolchainSettings,
  ...sdkSettings,
  ...patchingSettings,
  ...exportSettings,
  ...executorchSettings,
  ...firmwareSettings,
  ...checksSettings,
  ...memorySettings,
  ...reviewSettings,
  ...runSettings,
  ...cacheSettings,
  ...gitSettings,
  ...pythonSettings,
};

export type AllSettings = Values<typeof allSettings>;
