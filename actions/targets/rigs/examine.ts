import { type Board, boardPath } from "../../boards/boards.ts";
import { usualAreas } from "../../firmware/layout.ts";
import { UserError } from "../../formats/errors.ts";
import type { Model } from "../../model/load.ts";
import type { LayoutRequest } from "../../settings/layout.ts";
import type { EmulatorSettings } from "../../settings/routes.ts";
import type { RigSettings } from "../../settings/run.ts";
import type { Journal, RigCheck } from "../route.ts";
import { ROUTE_TABLE } from "../table.ts";
import { candidateRigs, isAttached } from "./choose.ts";
import type { Rig } from "../rig.ts";

type Settings = RigSettings & EmulatorSettings & { board: Board; layout?: LayoutRequest };

export interface Examination {
  rig: Rig;
  checks: RigCheck[];
}

async function examineOne(
  rig: Rig,
  settings: Settings,
  model?: Model,
  journal?: Journal,
): Promise<RigCheck[]> {
  const { board } = rig;
  try {
    const hasPort = boardPath(board, "firmware.json") !== undefined;
    const areas = hasPort
      ? usualAreas(board, settings.layout, model, { followsModel: model !== undefined })
      : [];
    const route = await ROUTE_TABLE[rig.via].open(rig, settings);
    return await route.examine({ areas, usesNpu: board.npu !== undefined }, journal);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return [{ name: rig.via, ok: false, detail: error.message }];
  }
}

/** For `doctor`: what a run checks before it loads, on each attached board of this kind. Nothing is written. */
export async function examineRigs(
  settings: Settings,
  model?: Model,
  journal?: Journal,
): Promise<Examination[]> {
  if (settings.rig === undefined && settings.via === undefined && !isAttached(settings.board, settings))
    return [];
  const examinations: Examination[] = [];
  for (const rig of candidateRigs(settings.board, settings)) {
    const note: Journal | undefined =
      journal &&
      ((title, text) => {
        journal(`${rig.name}: ${title}`, text);
      });
    examinations.push({ rig, checks: await examineOne(rig, settings, model, note) });
  }
  return examinations;
}
