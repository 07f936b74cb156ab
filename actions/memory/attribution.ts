import type { Elf } from "../formats/elf.ts";
import type { OutputSection } from "../formats/map/linker-map.ts";
import { GROUP, groupOfOrigin, groupOfReservation, groupOfSymbol } from "./groups.ts";
import { itemKey } from "./items.ts";
import type { RegionLayout } from "./layout.ts";
import type { Origin, OriginOf } from "./origins.ts";
import { type Piece, pieceCutter } from "./pieces.ts";
import { clip, type Item } from "./report.ts";

/** Fill beyond this is more than alignment: the script reserved it. */
const LARGEST_PADDING = 255;
const SMALLEST_ZEROED = 512;

export interface Attribution {
  /** Largest first. */
  items: Item[];
  /** Items of a load image that the ELF shows to be all zeros. */
  zeroed: Set<Item>;
}

/** Gives every used byte of every region to one owner. */
export function attribute(regions: RegionLayout[], originOf: OriginOf, elf: Elf | undefined): Attribution {
  const cut = pieceCutter(elf);
  const groups = new Map<Origin, string>();
  const items = new Map<string, Item>();
  const zeroed = new Set<Item>();

  const add = (item: Item): Item => {
    const key = itemKey(item);
    const known = items.get(key);
    if (known) known.size += item.size;
    else items.set(key, item);
    return known ?? item;
  };

  const itemOf = (
    { input, symbol, size }: Piece,
    section: OutputSection,
    reserved: string | undefined,
    region: string,
  ): Item => {
    if (!input) {
      const isReserved = size > LARGEST_PADDING || size === section.size;
      const group = reserved ?? (isReserved ? "Reserved" : GROUP.padding);
      return {
        region,
        group,
        library: "",
        object: "",
        symbol: group === GROUP.padding ? "(padding)" : `(${clip(section.name, 200)})`,
        size,
      };
    }
    const origin = originOf(input.file);
    let originGroup = groups.get(origin);
    if (!originGroup) groups.set(origin, (originGroup = groupOfOrigin(origin)));
    const group = groupOfSymbol(symbol, input.name, size, origin) ?? reserved ?? originGroup;
    return { region, group, library: origin.library, object: origin.object, symbol, size };
  };

  for (const { name: region, origin, placements } of regions) {
    let top = origin;
    for (const { section, address, isLoadImage } of placements) {
      if (address > top) {
        const symbol =
          address - top > LARGEST_PADDING ? `(gap before ${clip(section.name, 200)})` : "(padding)";
        add({ region, group: GROUP.padding, library: "", object: "", symbol, size: address - top });
      }
      const reserved = groupOfReservation(section.name);
      for (const piece of cut(section)) {
        // Overlays share addresses: each byte goes to the first that covers it.
        const size = Math.min(piece.size, piece.address + piece.size - section.address + address - top);
        if (size <= 0) continue;
        const item = itemOf(piece, section, reserved, region);
        item.size = size;
        if (isLoadImage) item.loadImage = true;
        const stored = add(item);
        const bytes =
          isLoadImage && size >= SMALLEST_ZEROED ? elf?.bytesAt(piece.address, piece.size) : undefined;
        if (bytes?.every((byte) => byte === 0)) zeroed.add(stored);
      }
      top = Math.max(top, address + section.size);
    }
  }
  return { items: [...items.values()].sort((a, b) => b.size - a.size), zeroed };
}
