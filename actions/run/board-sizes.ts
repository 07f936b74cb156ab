import { type Layout, plannedBytes, poolForPlanned } from "../formats/descriptor.ts";
import type { MemoryUse } from "../report/run/outcome.ts";

const PARTS = ["stack", "method", "planned", "scratch"] as const;

/** What a build for an emulator used, as it would lie in the board's own stack and pools. */
export function inBoardSizes(
  uses: readonly MemoryUse[],
  layouts: { ran: Layout; board: Layout },
  plannedBuffers: readonly number[],
): MemoryUse[] {
  const planned = plannedBytes(plannedBuffers);
  const plannedIn = (layout: Layout, name: string): number =>
    poolForPlanned(layout, planned) === name ? planned : 0;
  return PARTS.flatMap((name) => {
    const size = layouts.board[name]?.size;
    const used = uses.find((use) => use.name === name)?.used;
    if (size === undefined || used === undefined) return [];
    return { name, used: used - plannedIn(layouts.ran, name) + plannedIn(layouts.board, name), size };
  });
}
