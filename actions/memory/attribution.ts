import type { Elf } from "../formats/elf.ts";
import type { OutputSection } from "../formats/map/linker-map.ts";
import { GROUP, groupOfOrigin, groupOfReservation, groupOfSymbol } from "./groups.ts";
import { originLabel } from "./items.ts";
import type { RegionLayout } from "./layout.ts";
import type { Origin, OriginOf } from "./origins.ts";
import { type Piece, pieceCutter } from "./pieces.ts";
import { clip, type Item } from "./usage.ts";

/** Fill beyond this is more than alignment: the script reserved it. */
const LARGEST_PADDING = 255;
const SMALLEST_ZEROED = 512;

export interface Attribution {
  /** Largest first. */
  items: Item[];
  /** Items of a load image that the ELF shows to be all zeros. */
  zeroed: Set<Item>;
  /** Each file's bytes in all regions, by its label. */
  fileSizes: Map<string, number>;
}

/** One file's items in one region, at run time or as a load image. */
interface Account {
  origin: Origin;
  group: string;
  items: Map<string, Item>;
}

/** The items of one region. A symbol that comes in several pieces is one item. */
class Ledger {
  readonly #region: string;
  readonly #originOf: OriginOf;
  readonly #extra: Pick<Item, "loadImage">;
  /** Files of one label, such as those of link-time optimisation, share an account. */
  readonly accounts = new Map<string, Account>();
  #latest: { file: string; account: Account } | undefined;

  constructor(region: string, originOf: OriginOf, isLoadImage: boolean) {
    this.#region = region;
    this.#originOf = originOf;
    this.#extra = isLoadImage ? { loadImage: true } : {};
  }

  accountOf(file: string): Account {
    if (this.#latest?.file === file) return this.#latest.account;
    const origin = this.#originOf(file);
    const label = originLabel(origin);
    const account = this.accounts.get(label) ?? { origin, group: groupOfOrigin(origin), items: new Map() };
    this.accounts.set(label, account);
    this.#latest = { file, account };
    return account;
  }

  add({ origin: { library, object }, items }: Account, group: string, symbol: string, size: number): Item {
    let item = items.get(symbol);
    if (!item) items.set(symbol, (item = { region: this.#region, group, library, object, symbol, size: 0 }));
    item.size += size;
    return Object.assign(item, this.#extra);
  }

  /** `reserved` is the group of a section that is a stack or a heap. */
  addPiece({ input, symbol }: Piece, size: number, section: OutputSection, reserved?: string): Item {
    const account = this.accountOf(input?.file ?? "");
    if (input) {
      const group = groupOfSymbol(symbol, input.name, size, account.origin) ?? reserved ?? account.group;
      return this.add(account, group, symbol, size);
    }
    return reserved || size > LARGEST_PADDING || size === section.size
      ? this.add(account, reserved ?? "Reserved", `(${clip(section.name, 200)})`, size)
      : this.add(account, GROUP.padding, "(padding)", size);
  }

  addGap(size: number, before: OutputSection): void {
    const symbol = size > LARGEST_PADDING ? `(gap before ${clip(before.name, 200)})` : "(padding)";
    this.add(this.accountOf(""), GROUP.padding, symbol, size);
  }
}

/** Gives every used byte of every region to one owner. */
export function attribute(regions: RegionLayout[], originOf: OriginOf, elf: Elf | undefined): Attribution {
  const cut = pieceCutter(elf);
  const result: Attribution = { items: [], zeroed: new Set(), fileSizes: new Map() };
  for (const { name, origin, placements } of regions) {
    const [running, stored] = [new Ledger(name, originOf, false), new Ledger(name, originOf, true)];
    let top = origin;
    for (const { section, address, isLoadImage } of placements) {
      if (address > top) running.addGap(address - top, section);
      const reserved = groupOfReservation(section.name);
      for (const piece of cut(section)) {
        // Overlays share addresses: each byte goes to the first that covers it.
        const size = Math.min(piece.size, piece.address + piece.size - section.address + address - top);
        if (size <= 0) continue;
        const item = (isLoadImage ? stored : running).addPiece(piece, size, section, reserved);
        const bytes =
          isLoadImage && size >= SMALLEST_ZEROED ? elf?.bytesAt(piece.address, piece.size) : undefined;
        if (bytes?.every((byte) => byte === 0)) result.zeroed.add(item);
      }
      top = Math.max(top, address + section.size);
    }
    for (const [label, { items }] of [...running.accounts, ...stored.accounts]) {
      let size = result.fileSizes.get(label) ?? 0;
      for (const item of items.values()) {
        result.items.push(item);
        size += item.size;
      }
      result.fileSizes.set(label, size);
    }
  }
  result.items.sort((a, b) => b.size - a.size);
  return result;
}
