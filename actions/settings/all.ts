import { checksSettings } from "./checks.ts";
import { boardSettings, cacheSettings, gitSettings, outputSettings, pythonSettings } from "./common.ts";
import { executorchSettings } from "./executorch.ts";
import { exportSettings } from "./export.ts";
import { firmwareSettings } from "./firmware.ts";
import type { Inputs, Values } from "./input.ts";
import { memorySettings } from "./memory.ts";
import { modelSettings } from "./model.ts";
import { patchingSettings } from "./patching.ts";
import { pipelineSettings } from "./pipeline.ts";
import { reviewSettings } from "./review.ts";
import { rigSettings, runSettings } from "./run.ts";
import { scriptSettings } from "./scripts.ts";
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
  ...scriptSettings,
  ...executorchSettings,
  ...firmwareSettings,
  ...checksSettings,
  ...memorySettings,
  ...reviewSettings,
  ...runSettings,
  ...pipelineSettings,
  ...cacheSettings,
  ...gitSettings,
  ...pythonSettings,
};

export type AllSettings = Values<typeof allSettings>;

const COMMON: (keyof AllSettings | "config")[] = [
  "config",
  "board",
  "model",
  "script",
  "app",
  "project",
  "budget",
  "requireOutputs",
  "outputDir",
];

const shared = { ...cacheSettings, ...gitSettings, ...pythonSettings };
const own = (inputs: Inputs): string[] => Object.keys(inputs).filter((key) => !(key in shared));

/** Headings for help and the reference. A setting stands under the first that lists it. */
export const settingGroups = {
  Common: COMMON,
  "Exporting a model": own({ ...scriptSettings, ...exportSettings }),
  "Building the firmware": own(firmwareSettings).filter(
    (key) => !(key in { ...toolchainSettings, ...sdkSettings, ...patchingSettings, ...executorchSettings }),
  ),
  "Budgets and checks": own({ ...memorySettings, ...checksSettings }),
  "Running and judging": own(runSettings).filter((key) => !(key in rigSettings)),
  "Reaching a board": own(rigSettings),
  "Pull requests": [...own(reviewSettings), "checkoutToken"],
  Toolchain: [...own(toolchainSettings), "version", "url", "sha256"],
  "SDK and patches": own({ ...sdkSettings, ...patchingSettings }),
  "ExecuTorch's libraries": own(executorchSettings),
  "Caches, mirrors and Python": Object.keys(shared),
};
