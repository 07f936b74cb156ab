import { delegatesOf } from "../formats/pte/program.ts";
import type { Model } from "../model/load.ts";

export function needsNoNpu(models: readonly Model[]): boolean {
  return models.length > 0 && models.every(({ program }) => delegatesOf(program).length === 0);
}
