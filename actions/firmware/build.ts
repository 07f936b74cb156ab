import fs from "node:fs";
import path from "node:path";
import { requireBoard } from "../boards/boards.ts";
import { UserError } from "../formats/errors.ts";
import { provideBuildTools } from "../host/build-tools.ts";
import { remove, writeFileAtomically } from "../host/files.ts";
import { withLock } from "../host/lock.ts";
import { timed } from "../host/progress.ts";
import { loadModel, type Model } from "../model/load.ts";
import type { BuildFirmwareSettings } from "../settings/build-firmware.ts";
import { outputFolder } from "../settings/output-folder.ts";
import type { BuildRecord } from "./build-record.ts";
import { gatherIngredients, type Ingredients, type Provided } from "./ingredients.ts";
import { buildOwnFirmware } from "./own-firmware.ts";
import { linksExecutorch, planFirmware } from "./plan.ts";
import { type LinkedFirmware, publish, withdrawPrevious } from "./publish.ts";

export type { BuildFirmwareSettings };

export interface Firmware extends Ingredients {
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
  needsNpu: boolean;
  link(ingredients: Ingredients, workFolder: string): Promise<LinkedFirmware>;
}

function ownBuilder(settings: BuildFirmwareSettings, models: readonly Model[]): Builder {
  const plan = planFirmware(settings, requireBoard(settings.board), models);
  const explainOverflow = async (map: string): Promise<void> => {
    const file = path.join(outputFolder(settings), "firmware.map");
    writeFileAtomically(file, map);
    const overflow = await (await import("../memory/overflow.ts")).explainOverflow(settings, file);
    if (overflow) throw overflow;
    remove(file);
  };
  return {
    needsNpu: plan.usesNpu,
    async link(ingredients, workFolder) {
      const tools = await provideBuildTools(settings);
      return buildOwnFirmware(plan, ingredients, { tools, workFolder }, explainOverflow);
    },
  };
}

function projectBuilder(settings: BuildFirmwareSettings, models: readonly Model[]): Builder {
  if (settings.app !== undefined)
    throw new UserError('"project" and "app" each name what to build. Keep one.');
  return {
    needsNpu: models.length > 0,
    async link(ingredients, workFolder) {
      const { buildProject } = await import("./project/build.ts");
      const { elf, map, flags } = await buildProject(settings, { ...ingredients, models, workFolder });
      return {
        name: path.parse(elf).name,
        program: "project",
        preset: settings.preset,
        elf: fs.readFileSync(elf),
        map: map === undefined ? undefined : fs.readFileSync(map),
        flags,
      };
    },
  };
}

/** Builds our runner, an app or the user's project into the output folder. */
export async function buildFirmware(
  settings: BuildFirmwareSettings,
  provided: Provided = {},
): Promise<Firmware> {
  const board = requireBoard(settings.board).id;
  const models = (await provided.models) ?? settings.model.map((file) => loadModel(file));
  const builder = (settings.project === undefined ? ownBuilder : projectBuilder)(settings, models);
  const wanted = { models, executorch: linksExecutorch(settings, models), npu: builder.needsNpu };
  const ingredients = await gatherIngredients(settings, wanted, provided);

  const folder = outputFolder(settings);
  const workFolder = path.join(folder, ".build");
  const record = await withLock(workFolder, "this output folder", () =>
    timed("Firmware", async () => {
      withdrawPrevious(folder);
      if (settings.fresh) remove(workFolder);
      fs.mkdirSync(workFolder, { recursive: true });
      const linked = await builder.link(ingredients, fs.realpathSync(workFolder));
      return publish(linked, { board, models, ingredients, output: folder, workFolder });
    }),
  );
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
