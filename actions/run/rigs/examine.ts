import type { Board } from "../../boards/boards.ts";
import { UserError } from "../../formats/errors.ts";
import type { LayoutRequest } from "../../settings/layout.ts";
import type { RigSettings } from "../../settings/run.ts";
import { ROUTE_TABLE } from "../routes/table.ts";
import { candidateRigs, isAttached } from "./choose.ts";
import type { Rig } from "./rig.ts";
import type { RigCheck } from "../routes/route.ts";
import { usualAreas } from "../trial.ts";

async function examineOne(rig: Rig, layout: LayoutRequest | undefined): Promise<RigCheck[]> {
  const { board } = rig;
  const needs = { areas: usualAreas(board, layout), usesNpu: board.npu !== undefined };
  let checks: RigCheck[];
  try {
    checks = await (await ROUTE_TABLE[rig.via].open(rig)).examine(needs);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    checks = [{ name: rig.via, ok: false, detail: error.message }];
  }
  return checks.map((check) => ({ ...check, name: `${rig.name}: ${check.name}` }));
}

/** For `doctor`: what a run checks before it loads, on each attached board of this kind. Nothing is written. */
export async function examineRig(
  settings: RigSettings & { board: Board; layout?: LayoutRequest },
): Promise<RigCheck[]> {
  if (settings.rig === undefined && settings.via === undefined && !isAttached(settings.board, settings))
    return [];
  const checks: RigCheck[] = [];
  for (const rig of candidateRigs(settings.board, settings))
    checks.push(...(await examineOne(rig, settings.layout)));
  return checks;
}
