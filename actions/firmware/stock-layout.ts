// Fits a layout's areas into the memory that a board's stock Linux image reserves already.
import { UserError } from "../formats/errors.ts";
import { type Range, without } from "../formats/ranges.ts";
import { formatBytes, roundUp } from "../formats/units.ts";
import type { LayoutPart, LayoutRequest } from "../settings/layout.ts";

const PAGE = 4096;

/** What each part needs, in bytes. */
export type Wants = Partial<Record<LayoutPart, number>>;

/** The largest piece of `stock` that `taken` leaves. */
export function freeStock(stock: Range, taken: readonly Range[]): Range {
  return without(stock, taken).sort((a, b) => b.size - a.size)[0] ?? { ...stock, size: 0 };
}

function pagesFor(bytes = 0): number {
  return roundUp(Math.max(bytes, 1), PAGE);
}

export function stockNeeded(parts: readonly LayoutPart[], wants: Wants): number {
  return parts.reduce((total, part) => total + pagesFor(wants[part]), 0);
}

/** Each part gets what it needs and an equal share of the rest, so that a replaced model has room to grow. */
export function shareStock(free: Range, parts: readonly LayoutPart[], wants: Wants): LayoutRequest {
  const needed = stockNeeded(parts, wants);
  if (needed > free.size) {
    const list = parts.map((part) => `${part} ${formatBytes(pagesFor(wants[part]))}`).join(", ");
    throw new UserError(
      `"layout: stock" has ${formatBytes(free.size)}, and this firmware needs ${formatBytes(needed)} (${list}). Remove "stock": the build then writes what to add to the board's device tree.`,
    );
  }
  const spare = Math.floor((free.size - needed) / parts.length / PAGE) * PAGE;
  let next = free.address;
  return Object.fromEntries(
    parts.map((part) => {
      const area = { kind: "area", address: next, size: pagesFor(wants[part]) + spare };
      next += area.size;
      return [part, area];
    }),
  );
}
