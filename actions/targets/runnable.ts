import type { Board } from "../boards/boards.ts";
import { delegatesOf } from "../formats/pte/program.ts";
import type { Model } from "../model/load.ts";
import type { RigSettings } from "../settings/run.ts";
import { isAttached } from "./rigs/choose.ts";

export function needsNoNpu(models: readonly Model[]): boolean {
  return models.length > 0 && models.every(({ program }) => delegatesOf(program).length === 0);
}

/** Why a pipeline with these settings runs nothing; undefined when it runs the firmware. */
export function whyNotRunnable(
  settings: RigSettings & { board: Board; run?: boolean },
  models: readonly Pick<Model, "name" | "program">[],
): string | undefined {
  const { board } = settings;
  if (settings.run === false) return '"run" is false.';
  const delegated = models.find(({ program }) => delegatesOf(program).length > 0);
  if (delegated && board.npu === undefined)
    return `${delegated.name} needs an NPU, which the ${board.id} board does not have.`;
  if (!isAttached(board, settings))
    return `No ${board.id} board is attached to this machine (see docs/guide/hardware.md).`;
  return undefined;
}
