import type { Elf, ElfSection, ElfSymbol } from "../../formats/elf.ts";

export interface Extent {
  start: number;
  end: number;
}

/** The index of the last that starts at or below `address`, or -1. */
function lastAtOrBelow(sorted: readonly { address: number }[], address: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((sorted[middle]?.address ?? 0) <= address) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** An ELF's code and constants, by address. */
export class Image {
  readonly elf: Elf;
  /** Both in the order of their addresses. Of aliases, the best name comes last. */
  readonly functions: ElfSymbol[];
  readonly objects: ElfSymbol[];
  readonly #sections: ElfSection[];
  readonly #aliases = new Map<number, string[]>();

  constructor(elf: Elf) {
    this.elf = elf;
    this.#sections = elf.sections.filter(({ allocated, hasContents }) => allocated && hasContents);
    const rank = ({ binding }: ElfSymbol): number => Number(binding !== "weak");
    const placed = elf.symbols
      .filter(({ section }) => section?.allocated)
      .sort((a, b) => a.address - b.address || a.size - b.size || rank(a) - rank(b));
    this.functions = placed.filter(({ kind }) => kind === "function");
    this.objects = placed.filter(({ kind, size }) => kind === "object" && size > 0);
    for (const { address, name } of this.functions) {
      if (!this.#aliases.get(address)?.push(name)) this.#aliases.set(address, [name]);
    }
  }

  sectionAt(address: number, length = 1): ElfSection | undefined {
    return this.#sections.find(
      (each) => address >= each.address && address + length <= each.address + each.size,
    );
  }

  /** What memory holds at the start, as a number of 1, 2 or 4 bytes. */
  read(address: number, length = 4): number | undefined {
    const section = this.sectionAt(address, length);
    return section && this.elf.bytes.readUIntLE(section.offset + address - section.address, length);
  }

  isConstant(address: number): boolean {
    return this.sectionAt(address)?.writable === false;
  }

  /** Whether a word is a function's address with the Thumb bit. */
  isPointer(word: number): boolean {
    return word % 2 === 1 && this.#aliases.has(word - 1);
  }

  /** The functions that the words of a range point to. */
  pointersIn({ start, end }: Extent): number[] {
    const found = [];
    for (let at = start, word; at < end && (word = this.read(at)) !== undefined; at += 4) {
      if (this.isPointer(word)) found.push(word - 1);
    }
    return found;
  }

  /** Every linked name of the function that starts here. */
  namesAt(address: number): string[] {
    return this.#aliases.get(address) ?? [];
  }

  isNamed(address: number, pattern: RegExp): boolean {
    return this.namesAt(address).some((name) => pattern.test(name));
  }

  functionsNamed(pattern: RegExp): number[] {
    return [
      ...new Set(this.functions.filter(({ name }) => pattern.test(name)).map(({ address }) => address)),
    ];
  }

  /** Assembly may have no size or no symbol, and then reaches to the next function. */
  functionAround(address: number): Extent & { symbol: ElfSymbol | undefined } {
    const index = lastAtOrBelow(this.functions, address);
    const symbol = this.functions[index];
    const section = this.sectionAt(address);
    const limit = section ? section.address + section.size : address;
    if (symbol && address < symbol.address + symbol.size)
      return { symbol, start: symbol.address, end: Math.min(symbol.address + symbol.size, limit) };
    const end = Math.min(this.functions[index + 1]?.address ?? limit, limit);
    return {
      symbol: symbol?.size === 0 && symbol.section === section ? symbol : undefined,
      start: address,
      end,
    };
  }

  objectAround(address: number): Extent | undefined {
    const object = this.objects[lastAtOrBelow(this.objects, address)];
    const end = object ? object.address + object.size : 0;
    return object && address < end ? { start: object.address, end } : undefined;
  }

  /** The parts of a range that hold instructions, without literals and tables. */
  codeIn({ start, end }: Extent): Extent[] {
    const { marks } = this.elf;
    const parts: Extent[] = [];
    for (let index = lastAtOrBelow(marks, start), at = start; at < end; index++) {
      const next = Math.min(marks[index + 1]?.address ?? end, end);
      const last = parts.at(-1);
      if (marks[index]?.isCode ?? true) {
        if (last?.end === at) last.end = next;
        else parts.push({ start: at, end: next });
      }
      at = next;
    }
    return parts;
  }

  between(first: string, last: string): Extent | undefined {
    const [start, end] = [this.elf.symbol(first)?.address, this.elf.symbol(last)?.address];
    return start === undefined || end === undefined ? undefined : { start, end };
  }
}
