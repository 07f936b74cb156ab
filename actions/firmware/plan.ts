// What to build, settled from the settings alone: bad input fails before anything is downloaded.
import type { Board } from "../boards/boards.ts";
import type { Descriptor, Layout } from "../formats/descriptor.ts";
import { UserError } from "../formats/errors.ts";
import { delegatesOf } from "../formats/pte/program.ts";
import { displayPath } from "../host/files.ts";
import type { Model } from "../model/load.ts";
import type { BuildFirmwareSettings } from "../settings/build-firmware.ts";
import { outputFolder } from "../settings/output-folder.ts";
import { type App, openApp } from "./app-sources.ts";
import { openExecutorchPackage } from "./executorch-package.ts";
import { resolveLayout } from "./layout.ts";
import { includesModelHeader, placeApiModels, type PlacedModel } from "./model-api.ts";
import { choosePreset, type Port, type Preset, readPort } from "./port.ts";
import { type PortOptions, portOptions } from "./port-options.ts";

const FRAMES_HEADER = "et_cm33/frames.h";

export interface FirmwarePlan {
  program: Descriptor["program"];
  board: Board;
  port: Port;
  options: PortOptions;
  preset: Preset;
  layout: Layout;
  heapBytes: number;
  usesNpu: boolean;
  models: readonly Model[];
  /** Empty unless the user's code calls the models through their headers. */
  apiModels: readonly PlacedModel[];
  app?: App;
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

function planOnPort(
  settings: BuildFirmwareSettings,
  board: Board,
  models: readonly Model[],
  { program, app }: Pick<FirmwarePlan, "program" | "app">,
): FirmwarePlan {
  const port = readPort(board);
  const options = portOptions(board, port, { clock: settings.clock, silicon: settings.silicon, app });
  if (options.headers.includes(FRAMES_HEADER) && !(settings.layout.frames ?? port.layout.frames))
    throw new UserError(
      `The app includes ${FRAMES_HEADER}, and has no area for them. Give its size, as in "layout: { frames: 147KiB }".`,
    );
  const usesNpu = needsNpu(settings, board, port, models);
  const usesModelApi = app ? includesModelHeader(options.headers, models) : program === "project";
  const sizes = resolveLayout({
    board,
    port,
    requested: settings.layout,
    models,
    isRunner: program === "runner",
    usesModelApi,
    usesMessages: options.usesMessages,
    usesNpu,
  });
  return {
    program,
    board,
    port,
    options,
    // A project's presets are its own.
    preset: choosePreset(port, program === "project" ? "release" : settings.preset),
    ...sizes,
    usesNpu,
    models,
    apiModels: usesModelApi ? placeApiModels(models, sizes.layout) : [],
    app,
  };
}

export function planFirmware(
  settings: BuildFirmwareSettings,
  board: Board,
  models: readonly Model[],
): FirmwarePlan {
  const { app: folder } = settings;
  if (folder === undefined && !linksExecutorch(settings, models))
    throw new UserError('There is nothing to build. Give a "model", or your own code as "project" or "app".');
  const app = folder === undefined ? undefined : openApp(folder, outputFolder(settings));
  return planOnPort(settings, board, models, { program: app ? "app" : "runner", app });
}

/** For a project that links the model API. It has no mailbox, since it does not talk to the host as we do. */
export function planProjectModels(
  settings: BuildFirmwareSettings,
  board: Board,
  models: readonly Model[],
): FirmwarePlan {
  const layout = { ...settings.layout, mailbox: { kind: "none" as const } };
  return planOnPort({ ...settings, layout }, board, models, { program: "project" });
}
