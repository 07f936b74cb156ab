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
