// What to build, settled from the settings alone: bad input fails before anything is downloaded.
import type { Board } from "../boards/boards.ts";
import type { Layout } from "../formats/descriptor.ts";
import { UserError } from "../formats/errors.ts";
import { delegatesOf } from "../formats/pte/program.ts";
import { displayPath } from "../host/files.ts";
import type { Model } from "../model/load.ts";
import type { BuildFirmwareSettings } from "../settings/build-firmware.ts";
import { outputFolder } from "../settings/output-folder.ts";
import { appSources } from "./app-sources.ts";
import { openExecutorchPackage } from "./executorch-package.ts";
import { resolveLayout } from "./layout.ts";
import { choosePreset, type Port, type Preset, readPort } from "./port.ts";

export interface FirmwarePlan {
  board: Board;
  port: Port;
  preset: Preset;
  layout: Layout;
  heapBytes: number;
  usesNpu: boolean;
  models: readonly Model[];
  app?: { folder: string; sources: string[] };
}

/** Whether the settings ask for ExecuTorch at all. */
export function linksExecutorch(settings: BuildFirmwareSettings, models: readonly Model[]): boolean {
  const selected = models.length + settings.operators.length + settings.delegates.length;
  return selected > 0 || settings.executorchPackage !== undefined;
}

function needsNpu(
  settings: BuildFirmwareSettings,
  board: Board,
  port: Port,
  models: readonly Model[],
): boolean {
  const { executorchPackage: folder } = settings;
  const packaged = folder === undefined ? [] : openExecutorchPackage(folder).manifest.delegates;
  const wishes = [
    ...models.flatMap(({ path, program }) =>
      delegatesOf(program).map(({ id }) => ({ id, by: displayPath(path) })),
    ),
    ...settings.delegates.map((id) => ({ id, by: '"delegates"' })),
    ...packaged.map((id) => ({ id, by: '"executorch-package"' })),
  ];
  const foreign = wishes.find(({ id }) => id !== port.npu?.delegate);
  if (!foreign) return wishes.length > 0;
  const has = port.npu ? `has only ${port.npu.delegate}` : "has no NPU";
  throw new UserError(
    `${foreign.by} needs the delegate ${foreign.id}, and ${board.id} ${has}. Export the model for ${board.id}, or choose another board.`,
  );
}

export function planFirmware(
  settings: BuildFirmwareSettings,
  board: Board,
  models: readonly Model[],
): FirmwarePlan {
  const port = readPort(board);
  const { app } = settings;
  if (app === undefined && !linksExecutorch(settings, models))
    throw new UserError('There is nothing to build. Give a "model", or your own code as "project" or "app".');
  const usesNpu = needsNpu(settings, board, port, models);
  return {
    board,
    port,
    preset: choosePreset(port, settings.preset),
    ...resolveLayout({
      board,
      port,
      requested: settings.layout,
      models,
      isRunner: app === undefined,
      usesNpu,
    }),
    usesNpu,
    models,
    app: app === undefined ? undefined : { folder: app, sources: appSources(app, outputFolder(settings)) },
  };
}
