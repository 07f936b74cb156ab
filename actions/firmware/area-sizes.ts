// Sizes the board's default areas for the models that a firmware is built with.
import { endOf, type NamedRange, overlaps, type Range } from "../formats/ranges.ts";
import { roundUp } from "../formats/units.ts";
import type { LayoutPart, LayoutRequest } from "../settings/layout.ts";
import type { Wants } from "./stock-layout.ts";

/** Coarse, so that a retrained model seldom changes the device tree. */
const STEP = 1024 ** 2;
const ROOM_TO_GROW = 9 / 8;

export type Area = NamedRange & { name: LayoutPart };

/** A need that the default holds never outgrows it, as boards reserve the default already. */
function sizeFor(needed: number, usual: number): number {
  const roomy = roundUp(Math.max(needed, 1) * ROOM_TO_GROW, STEP);
  return needed <= usual ? Math.min(roomy, usual) : roomy;
}

export function outgrows(defaults: readonly Area[], wants: Wants): boolean {
  return defaults.some(({ name, size }) => (wants[name] ?? 0) > size);
}

/** Each area keeps its address, unless `taken` or a grown area is in the way. One with no entry in `wants` keeps its size. */
export function fitAreas(defaults: readonly Area[], wants: Wants, taken: readonly Range[]): LayoutRequest {
  const placed = [...taken];
  const parts: LayoutRequest = {};
  for (const { name, address, size } of defaults.toSorted((a, b) => a.address - b.address)) {
    const needed = wants[name];
    if (name === "planned" && needed === 0) {
      parts.planned = { kind: "none" };
      continue;
    }
    const area = { address, size: needed === undefined ? size : sizeFor(needed, size) };
    for (let clash; (clash = placed.find((other) => overlaps(area, other)));)
      area.address = roundUp(endOf(clash), STEP);
    placed.push(area);
    parts[name] = { kind: "area", ...area };
  }
  return parts;
}
