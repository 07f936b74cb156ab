export interface MemoryRegion {
  name: string;
  origin: number;
  length: number;
  /** As the linker script gives them, such as `xr`. */
  attributes?: string;
}

export interface MapSymbol {
  name: string;
  address: number;
  /** Zero when unknown: GNU ld prints none. */
  size: number;
}

export interface InputSection {
  /** `fill` is space that the linker left, and `data` a statement such as LONG. */
  kind: "section" | "fill" | "data";
  name: string;
  address: number;
  /** As printed. The sizes of merged strings overlap. */
  size: number;
  /** The size in the object file, where merging or relaxing changed it. */
  originalSize?: number;
  /** As printed, such as `lib/libc.a(memcpy.o)`. Empty for what the linker made. */
  file: string;
  symbols: MapSymbol[];
}

/** Most inputs have one symbol, and an empty array makes room for 17 when it is first pushed to. */
export function addSymbol(input: InputSection, symbol: MapSymbol): void {
  if (input.symbols.length === 0) input.symbols = [symbol];
  else input.symbols.push(symbol);
}

export interface OutputSection {
  name: string;
  address: number;
  /** Printed also for sections that load nothing. */
  loadAddress: number;
  size: number;
  /** Only lld prints it. */
  alignment?: number;
  inputs: InputSection[];
}

/** Why the linker took a library member. */
export interface MemberReference {
  member: string;
  /** Empty when the command line or the script asked for it. */
  neededBy: string;
  symbol: string;
}

export interface LinkerMap {
  linker: "ld" | "lld";
  /** Empty for lld, and for a script without MEMORY. */
  regions: MemoryRegion[];
  /** In the script's order, empty ones included, without those that only tools read. */
  sections: OutputSection[];
  /** The files that GNU ld was given. */
  objects: string[];
  references: MemberReference[];
  /** The sections whose LOADADDR the script takes, as start-up code needs for what it copies. */
  copiedSections: Set<string>;
  /** The ASSERTs that GNU ld shows to be false. */
  failedAssertions: { condition: string; message: string }[];
  /** lld's rows for the script's assignments, with the location counter. An ASSERT's or a --defsym's text is empty. */
  statements: { text: string; dot: number }[];
}

const TOOL_SECTION =
  /^\.(z?debug|stab|comment$|line$|symtab|(sh)?strtab$|gnu_debug|mdebug|xtensa\.info|xt\.|note\.GNU-stack|gnu\.lto_|llvm_addrsig|(ARM|gnu|gnu\.build|riscv)\.attributes)/;

/** Whether a section is for debuggers and other tools, and never on the target. */
export function isToolSection(name: string): boolean {
  return TOOL_SECTION.test(name);
}

/** Far above any real address, and low enough for sums to stay exact. */
const LARGEST = 2 ** 40;

/** A 64-bit host prints some 32-bit values sign-extended. */
export function parseHex(digits = "0"): number {
  const isExtended = digits.length === 16 && digits.startsWith("ffffffff");
  return Math.min(parseInt(isExtended ? digits.slice(8) : digits, 16), LARGEST);
}

/** Walks a large text without splitting it. */
export class Lines {
  readonly #text: string;
  #at: number;

  constructor(text: string, start = 0) {
    this.#text = text;
    this.#at = start;
  }

  /** Where the next line starts. */
  get offset(): number {
    return this.#at;
  }

  /** The next line, without white space at its end. */
  next(): string | undefined {
    if (this.#at >= this.#text.length) return undefined;
    const start = this.#at;
    const end = this.#text.indexOf("\n", start);
    this.#at = end < 0 ? this.#text.length : end + 1;
    return this.#text.slice(start, this.#at).trimEnd();
  }

  /**
   * Passes over indented lines, as far as one that holds `word`. False when the text ends in them, in
   * which case none is passed.
   */
  skipIndented(word: string): boolean {
    const unindented = /\n\S/g;
    unindented.lastIndex = this.#at - 1;
    const found = unindented.exec(this.#text);
    if (!found) return false;
    const wanted = this.#text.slice(this.#at, found.index).indexOf(word);
    this.#at = (wanted < 0 ? found.index : this.#text.lastIndexOf("\n", this.#at + wanted)) + 1;
    return true;
  }
}
