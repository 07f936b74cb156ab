import fs from "node:fs";
import path from "node:path";
import { requireBoard } from "../boards/boards.ts";
import { UserError } from "../formats/errors.ts";
import { provideBuildTools } from "../host/build-tools.ts";
import { log } from "../host/log.ts";
import { timed } from "../host/progress.ts";
import { loadModel, type Model } from "../model/load.ts";
import type { BuildFirmwareSettings } from "../settings/build-firmware.ts";
import { BUILD_RECORD, type BuildRecord } from "./build-record.ts";
import { gatherIngredients, type Ingredients, type Provided, type Wanted } from "./ingredients.ts";
import { firmwareOutputs, withdrawFirmware, withoutFirmware, WORK_FOLDER } from "./output-files.ts";
import { buildOwnFirmware } from "./own-firmware.ts";
import { linksExecutorch, planFirmware } from "./plan.ts";
import { type LinkedFirmware, publish } from "./publish.ts";

export type { BuildFirmwareSettings };

export interface BuiltFirmware extends Ingredients {
  folder: string;
  elf: string;
  bin: string;
  hex: string;
  map?: string;
  models: readonly Model[];
  record: BuildRecord;
}

/** A way to build, with its inputs checked. */
interface Builder {
  wants: Omit<Wanted, "models">;
  link(ingredients: Ingredients, workFolder: string): Promise<LinkedFirmware>;
}

function ownBuilder(settings: BuildFirmwareSettings, models: readonly Model[]): Builder {
  const plan = planFirmware(settings, requireBoard(settings.board), models);
  // Started now, to overlap with the other downloads. A failure is thrown where it is awaited.
  const tools = provideBuildTools(settings);
  tools.catch(() => undefined);
  return {
    wants: {
      executorch: linksExecutorch(settings, models),
      npu: plan.usesNpu,
      freeRtos: plan.options.usesFreeRtos,
    },
    link: async (ingredients, workFolder) =>
      buildOwnFirmware(settings, plan, ingredients, { tools: await tools, workFolder }),
  };
}

async function projectBuilder(settings: BuildFirmwareSettings, models: readonly Model[]): Promise<Builder> {
  if (settings.app !== undefined)
    throw new UserError('"project" and "app" each name what to build. Keep one.');
  if (settings.silicon !== undefined)
    throw new UserError(
      '"silicon" does not reach a "project". Choose the revision in its own flags: see docs/guide/rt700.md.',
    );
  const { projectNeeds } = await import("./project/source.ts");
  const { modelApi, ...wants } = projectNeeds(settings, models);
  if (!modelApi && Object.keys(settings.layout).length + settings.firmwareFlags.length > 0)
    log.warning(
      '"layout" and "firmware-flags" do not apply to a "project". Use its own files, or "cmake-variables".',
    );
  return {
    wants,
    async link(ingredients, workFolder) {
      const { buildProject } = await import("./project/build.ts");
      const { elf, map, ...built } = await buildProject(settings, { ...ingredients, models, workFolder });
      return {
        ...built,
        name: path.parse(elf).name,
        program: "project",
        elf: fs.readFileSync(elf),
        map: map && fs.readFileSync(map),
      };
    },
  };
}

/** Builds our runner, an app or the user's project into the output folder. */
export async function buildFirmware(
  settings: BuildFirmwareSettings,
  provided: Provided = {},
): Promise<BuiltFirmware> {
  const board = requireBoard(settings.board);
  await withdrawFirmware(settings);
  const outputs = firmwareOutputs(settings);
  outputs.claim(BUILD_RECORD);
  const models = (await provided.models) ?? settings.model.map((file) => loadModel(file));
  const builder = await (settings.project === undefined ? ownBuilder : projectBuilder)(settings, models);
  const ingredients = await gatherIngredients(settings, { models, ...builder.wants }, provided);

  const record = await withoutFirmware(settings, () =>
    timed("Firmware", async () => {
      const workFolder = outputs.workFolder(WORK_FOLDER, { empty: settings.fresh });
      const linked = await builder.link(ingredients, workFolder);
      return publish(linked, { board, models, ingredients, outputs, workFolder });
    }),
  );
  const { folder } = outputs;
  const { elf, bin, hex, map } = record.files;
  const inFolder = (name: string): string => path.join(folder, name);
  return {
    ...ingredients,
    folder,
    elf: inFolder(elf),
    bin: inFolder(bin),
    hex: inFolder(hex),
    map: map && inFolder(map),
    models,
    record,
  };
}
