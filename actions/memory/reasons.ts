import type { MemberReference } from "../formats/map/linker-map.ts";
import { originLabel } from "./items.ts";
import type { OriginOf } from "./origins.ts";
import { readableName } from "./pieces.ts";
import { clip, type Reference } from "./usage.ts";

/** Why each library member is in the firmware, and what it costs with all that it brought in. Largest first. */
export function findReasons(
  references: MemberReference[],
  originOf: OriginOf,
  fileSizes: Map<string, number>,
): Reference[] {
  const members = new Map<string, Reference>();
  for (const { member, neededBy, symbol } of references) {
    const { library, object } = originOf(member);
    const label = originLabel({ library, object });
    if (members.has(label)) continue;
    members.set(label, {
      library,
      object,
      neededBy: clip(originLabel(originOf(neededBy))),
      symbol,
      size: fileSizes.get(label) ?? 0,
    });
  }
  // A member is listed after whatever needed it.
  const reasons = [...members.values()].reverse();
  for (const reason of reasons) {
    members.delete(originLabel(reason));
    const parent = members.get(reason.neededBy);
    if (parent) parent.size += reason.size;
  }
  return reasons
    .reverse()
    .filter(({ size }) => size > 0)
    .map((reason) => ({ ...reason, symbol: readableName(reason.symbol) }))
    .sort((a, b) => b.size - a.size);
}
