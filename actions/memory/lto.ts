// Link-time optimisation merges the objects, so its map gives every byte to one temporary file. This hands
// the bytes back: code and variables by the debug information, and other data by the code that points to it.
import { readLtoSources } from "../formats/dwarf/lto-sources.ts";
import type { Elf, ElfSymbol } from "../formats/elf.ts";
import type { InputSection, LinkerMap } from "../formats/map/linker-map.ts";
import { endOf, flatten, type Range, rangeHolding } from "../formats/ranges.ts";
import { roundUp } from "../formats/units.ts";
import { baseName } from "./items.ts";
import { isLtoFile } from "./origins.ts";

const STRINGS = /\.str1\.\d+$/;
/** Larger data is weights or samples, in which any word can look like an address. */
const LARGEST_TABLE = 4096;

interface Owned extends Range {
  /** As the map would print the object. */
  file: string;
  /** For code. */
  symbol?: string;
}

function byAddress<Of extends Range>(ranges: Of[]): Of[] {
  return ranges.filter(({ size }) => size > 0).sort((a, b) => a.address - b.address);
}

/** A path's folders and its file's stem, from the last: `a/b.cpp` and `libx.a(b.cpp.obj)` both start with `b`. */
function tailOf(path: string): string[] {
  const [name = "", ...folders] = path
    .replace(/\)$/, "")
    .split(/[\\/(]/)
    .reverse();
  return [name.replace(/(\.(c|cc|cpp|cxx))?(\.o(bj)?)?$/i, ""), ...folders];
}

/** Finds the object that a source file was compiled to. One that the map does not list is named after its source. */
function objectFinder({ objects, references }: LinkerMap): (source: string) => string {
  const known = [...objects, ...references.map(({ member }) => member)].map((file) => ({
    file,
    tail: tailOf(file),
  }));
  const found = new Map<string, string>();
  return (source) => {
    if (!found.has(source)) {
      const tail = tailOf(source);
      // A library's member has no folders of its own, so an object in other folders fits worse than it.
      const likeness = (each: (typeof known)[number]): number => {
        const shared = tail.findIndex((part, index) => part !== each.tail[index]);
        return (
          (shared < 0 ? tail.length + 1 : shared) +
          (each.file.includes(baseName(source)) ? 0.5 : 0) +
          (each.file.endsWith(")") ? 0.25 : 0)
        );
      };
      const [best] = known
        .filter((each) => each.tail[0] === tail[0])
        .sort((a, b) => likeness(b) - likeness(a));
      found.set(source, best?.file ?? `/${source}`);
    }
    return found.get(source) ?? source;
  };
}

function* wordsIn(elf: Elf, range: Range): Generator<number> {
  const bytes = elf.bytesAt(range.address, range.size) ?? Buffer.alloc(0);
  for (let at = roundUp(range.address, 4) - range.address; at + 4 <= bytes.length; at += 4)
    yield bytes.readUInt32LE(at);
}

/** The variables and strings that `owners` hold the addresses of, and those that these do in turn. */
function followPointers(elf: Elf, owners: Owned[], variables: Range[], strings: Range[]): Owned[] {
  const reached = new Map<number, Owned>();
  const targets = byAddress([...variables, ...strings]);
  const isStrings = new Set(strings);
  const waiting = [...owners];
  for (const owner of waiting) {
    if (owner.symbol === undefined && owner.size > LARGEST_TABLE) continue;
    for (const word of wordsIn(elf, owner)) {
      const target = rangeHolding(targets, word);
      if (!target) continue;
      const text = isStrings.has(target) ? elf.bytesAt(word, endOf(target) - word) : undefined;
      const { address, size } = text ? { address: word, size: text.indexOf(0) + 1 } : target;
      if (reached.has(address)) continue;
      reached.set(address, { address, size, file: owner.file });
      if (!text) waiting.push({ address, size, file: owner.file });
    }
  }
  return [...reached.values()];
}

/** The files whose code calls each address, by Thumb's BL and B.W. */
function findCallers(elf: Elf, code: Owned[]): Map<number, string[]> {
  const callers = new Map<number, string[]>();
  for (const { address, size, file } of code) {
    const bytes = elf.bytesAt(address, size) ?? Buffer.alloc(0);
    for (let at = 0; at + 4 <= bytes.length; at += 2) {
      const [high, low] = [bytes.readUInt16LE(at), bytes.readUInt16LE(at + 2)];
      if (high >> 11 !== 0x1e || (low & 0x9000) !== 0x9000) continue;
      const sign = (high >> 10) & 1;
      const bit = (place: number): number => ((low >> place) & 1) ^ sign ^ 1;
      const distance =
        (-sign << 24) | (bit(13) << 23) | (bit(11) << 22) | ((high & 0x3ff) << 12) | ((low & 0x7ff) << 1);
      const target = address + at + 4 + distance;
      if (!callers.get(target)?.push(file)) callers.set(target, [file]);
    }
  }
  return callers;
}

function split(input: InputSection, parts: Owned[]): InputSection[] {
  return flatten<Owned>([{ address: input.address, size: input.size, file: input.file }, ...parts])
    .filter(({ address }) => address < endOf(input))
    .map(({ address, size, file, symbol }) => ({
      kind: input.kind,
      name: symbol ? `.text.${symbol}` : input.name,
      address,
      size: Math.min(size, endOf(input) - address),
      file,
      symbols: input.symbols,
    }));
}

/** Rewrites the map as if each object had been linked as it was. What nothing explains stays the temporary file's. */
export function restoreObjects(map: LinkerMap, elf: Elf): void {
  const inputs = map.sections.flatMap((section) =>
    elf.section(section.name)?.allocated ? section.inputs : [],
  );
  const merged = byAddress(inputs.filter(({ file }) => isLtoFile(file)));
  const sources = merged.length > 0 ? readLtoSources(elf) : [];
  if (sources.length === 0) return;

  const symbolsOf = (kind: ElfSymbol["kind"]): ElfSymbol[] =>
    byAddress(elf.symbols.filter((symbol) => symbol.kind === kind && rangeHolding(merged, symbol.address)));
  const [functions, variables] = [symbolsOf("function"), symbolsOf("object")];
  const objectOf = objectFinder(map);
  const described = flatten(
    sources.flatMap(({ address, size, source, inlined }): Owned[] => {
      const holder = rangeHolding(size > 0 ? functions : variables, address);
      if (!holder) return [];
      const file = objectOf(source);
      return [
        size > 0
          ? { address, size, file, symbol: inlined ?? holder.name }
          : { address: holder.address, size: holder.size, file },
      ];
    }),
  );

  // Strings are pooled with those of the objects that were linked as they were.
  const strings = byAddress(inputs.filter(({ name }) => STRINGS.test(name)));
  const plainCode = inputs
    .filter(({ name, file }) => name.startsWith(".text") && !isLtoFile(file))
    .map(({ address, size, file }) => ({ address, size, file, symbol: "" }));
  const undescribed = variables.filter(({ address }) => !rangeHolding(described, address));
  const pointedTo = followPointers(elf, [...described, ...plainCode], undescribed, strings);

  const splittable = byAddress([...new Set([...merged, ...strings])]);
  const parts = new Map<InputSection | undefined, Owned[]>();
  for (const owned of [...pointedTo, ...described]) {
    const input = rangeHolding(splittable, owned.address);
    if (!parts.get(input)?.push(owned)) parts.set(input, [owned]);
  }
  for (const section of map.sections)
    section.inputs = section.inputs.flatMap((input) =>
      parts.has(input) ? split(input, parts.get(input) ?? []) : input,
    );

  const callers = findCallers(
    elf,
    described.filter(({ symbol }) => symbol),
  );
  for (const reference of map.references.filter(({ neededBy }) => isLtoFile(neededBy)))
    reference.neededBy = callers.get(elf.symbol(reference.symbol)?.address ?? -1)?.[0] ?? reference.neededBy;
}
