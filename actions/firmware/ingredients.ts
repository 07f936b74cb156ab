// Gets what a build needs, all at once.
import { requireBoard } from "../boards/boards.ts";
import type { ExecutorchSource } from "../executorch/source.ts";
import type { Model } from "../model/load.ts";
import { type Neutron, provideNeutron } from "../model/neutron.ts";
import { provideBoardSdk } from "../sdk/board-sdk.ts";
import { type FreeRtos, provideFreeRtos } from "../sdk/freertos.ts";
import { namesOwnSdk, sdkProfile } from "../sdk/profile.ts";
import { checkSdk, type Sdk } from "../sdk/sdk.ts";
import type { BuildFirmwareSettings } from "../settings/build-firmware.ts";
import { findToolchain, type InstalledToolchain } from "../toolchain/setup.ts";
import { type LinkablePackage, openExecutorchPackage } from "./executorch-package.ts";

type Soon<Value> = Value | Promise<Value>;

/** What a caller has already started to get. */
export interface Provided {
  toolchain?: Soon<InstalledToolchain>;
  sdk?: Soon<Sdk | undefined>;
  source?: Soon<ExecutorchSource>;
  executorch?: Soon<LinkablePackage>;
  /** In place of the `model` setting. */
  models?: Soon<readonly Model[]>;
}

export interface Ingredients {
  toolchain: InstalledToolchain;
  sdk?: Sdk;
  executorch?: LinkablePackage;
  neutron?: Neutron;
  freeRtos?: FreeRtos;
}

export interface Wanted {
  models: readonly Model[];
  executorch: boolean;
  npu: boolean;
  freeRtos?: boolean;
}

async function executorchFor(
  settings: BuildFirmwareSettings,
  inputs: { toolchain: Soon<InstalledToolchain>; models: readonly Model[]; source?: Soon<ExecutorchSource> },
): Promise<LinkablePackage> {
  if (settings.executorchPackage !== undefined) return openExecutorchPackage(settings.executorchPackage);
  return (await import("../executorch/build.ts")).buildExecutorch(settings, inputs);
}

export async function gatherIngredients(
  settings: BuildFirmwareSettings,
  { models, ...wanted }: Wanted,
  provided: Provided,
): Promise<Ingredients> {
  const { source } = provided;
  const compiler = provided.toolchain ?? findToolchain(settings);
  const [toolchain, sdk, executorch, neutron] = await Promise.all([
    compiler,
    provided.sdk ?? provideBoardSdk(settings),
    wanted.executorch
      ? (provided.executorch ?? executorchFor(settings, { toolchain: compiler, models, source }))
      : undefined,
    wanted.npu ? provideNeutron(settings, source) : undefined,
  ]);
  const board = requireBoard(settings.board);
  const profile = sdkProfile(board);
  if (wanted.npu && sdk && profile && !namesOwnSdk(profile))
    checkSdk(sdk, { ...profile, requires: profile.npuRequires });
  const freeRtos = wanted.freeRtos ? await provideFreeRtos(settings, board, sdk) : undefined;
  return { toolchain, sdk, executorch, neutron, freeRtos };
}
