import { setTimeout as sleep } from "node:timers/promises";
import { type Board, boardPath } from "../../boards/boards.ts";
import { usualAreas } from "../../firmware/layout.ts";
import { UserError } from "../../formats/errors.ts";
import type { Model } from "../../model/load.ts";
import type { LayoutRequest } from "../../settings/layout.ts";
import type { EmulatorSettings } from "../../settings/routes.ts";
import type { RigSettings } from "../../settings/run.ts";
import type { Journal, RigCheck } from "../route.ts";
import { ROUTE_TABLE } from "../table.ts";
import { BOOT_POLL_MS, isStarting } from "../waiting.ts";
import { withFreeRig } from "./board-lock.ts";
import { candidateRigs, isAttached } from "./choose.ts";
import type { Rig } from "../rig.ts";

type Settings = RigSettings & EmulatorSettings & { board: Board; layout?: LayoutRequest };

export interface Examination {
  rig: Rig;
  checks: RigCheck[];
}

function failedCheck(name: string, error: unknown): RigCheck {
  if (!(error instanceof UserError)) throw error;
  return { name, ok: false, detail: error.message };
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
    if (!isStarting(error, rig.place?.sincePowerOn)) return [failedCheck(rig.via, error)];
    await sleep(BOOT_POLL_MS);
    return examineOne(rig, settings, model, journal);
  }
}

/** A place's resources are served only while it is held, so this takes one that is free. */
async function examinePlace(rig: Rig, examine: (held: Rig) => Promise<Examination>): Promise<Examination> {
  try {
    return await withFreeRig([{ ...rig, lockTimeout: rig.lockTimeout ?? 0 }], examine);
  } catch (error) {
    return { rig, checks: [failedCheck("labgrid", error)] };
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
  const examine = async (rig: Rig): Promise<Examination> => {
    const note: Journal | undefined =
      journal &&
      ((title, text) => {
        journal(`${rig.name}: ${title}`, text);
      });
    return { rig, checks: await examineOne(rig, settings, model, note) };
  };
  const examinations: Examination[] = [];
  for (const rig of candidateRigs(settings.board, settings))
    examinations.push(await (rig.labgridPlace === undefined ? examine(rig) : examinePlace(rig, examine)));
  return examinations;
}
