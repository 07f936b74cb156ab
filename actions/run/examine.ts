import type { Board } from "../boards/boards.ts";
import { UserError } from "../formats/errors.ts";
import type { LayoutRequest } from "../settings/layout.ts";
import type { RigSettings } from "../settings/run.ts";
import { candidateRigs, isAttached, type Rig, routeOf } from "./rig.ts";
import type { Check } from "./route.ts";
import { usualAreas } from "./trial.ts";

async function examineOne(rig: Rig, layout: LayoutRequest | undefined): Promise<Check[]> {
  const { board } = rig;
  const needs = { areas: usualAreas(board, layout), usesNpu: board.npu !== undefined };
  let checks: Check[];
  try {
    checks = await (await routeOf(rig)).examine(needs);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    checks = [{ name: rig.via, ok: false, detail: error.message }];
  }
  return checks.map((check) => ({ ...check, name: `${rig.name}: ${check.name}` }));
}

/** For `doctor`: what a run checks before it loads, on each attached board of this kind. Nothing is written. */
export async function examineRig(
  settings: RigSettings & { board: Board; layout?: LayoutRequest },
): Promise<Check[]> {
  if (settings.rig === undefined && settings.via === undefined && !isAttached(settings.board, settings))
    return [];
  const checks: Check[] = [];
  for (const rig of candidateRigs(settings.board, settings))
    checks.push(...(await examineOne(rig, settings.layout)));
  return checks;
}
