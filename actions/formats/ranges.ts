import { formatAddress } from "./units.ts";

export interface Range {
  address: number;
  size: number;
}

export interface NamedRange extends Range {
  name: string;
}

export function endOf({ address, size }: Range): number {
  return address + size;
}

export function contains(outer: Range, inner: Range): boolean {
  return outer.address <= inner.address && endOf(inner) <= endOf(outer);
}

export function overlaps(a: Range, b: Range): boolean {
  return Math.max(a.address, b.address) < Math.min(endOf(a), endOf(b));
}

/** The parts of `range` that lie in none of `holes`. */
export function without(range: Range, holes: readonly Range[]): Range[] {
  const parts: Range[] = [];
  let address = range.address;
  for (const hole of holes.filter((each) => overlaps(each, range)).sort((a, b) => a.address - b.address)) {
    if (hole.address > address) parts.push({ address, size: hole.address - address });
    address = Math.max(address, endOf(hole));
  }
  return address < endOf(range) ? [...parts, { address, size: endOf(range) - address }] : parts;
}

/** Such as `.data (0x20003000 to 0x200030FF)`. */
export function describeRange(range: NamedRange): string {
  return `${range.name} (${formatAddress(range.address)} to ${formatAddress(endOf(range) - 1)})`;
}

/** In a list that is sorted by `keyOf`, the last item whose key is not above `key`. */
export function lastAtOrBelow<Item>(
  sorted: readonly Item[],
  key: number,
  keyOf: (item: Item) => number,
): Item | undefined {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (keyOf(sorted[middle] as Item) <= key) low = middle + 1;
    else high = middle;
  }
  return sorted[low - 1];
}

/** In a list that is sorted by address, the range that starts last and holds `address`. */
export function rangeHolding<Of extends Range>(sorted: readonly Of[], address: number): Of | undefined {
  const range = lastAtOrBelow(sorted, address, (each) => each.address);
  return range && address < endOf(range) ? range : undefined;
}

/** Cuts nested ranges into parts that do not overlap. Each byte goes to the innermost, or of equal ones to the last. */
export function flatten<Of extends Range>(ranges: readonly Of[]): Of[] {
  const parts: Of[] = [];
  const open: Of[] = [];
  let at = 0;
  const advanceTo = (address: number): void => {
    for (let top; at < address && (top = open.at(-1));) {
      const end = Math.min(address, endOf(top));
      if (end > at) parts.push({ ...top, address: at, size: end - at });
      at = Math.max(at, end);
      if (endOf(top) <= at) open.pop();
    }
    at = address;
  };
  for (const range of ranges.toSorted((a, b) => a.address - b.address || b.size - a.size)) {
    advanceTo(range.address);
    open.push(range);
  }
  advanceTo(Infinity);
  return parts;
}
