import { type ArmAttributes, parseArmAttributes } from "./elf-attributes.ts";
import { UserError } from "./errors.ts";

export const MAX_ELF_BYTES = 512 * 1024 ** 2;
export const MACHINE_ARM = 40;

/** Firmware has a handful. Each is compared with every section, so thousands would take hours. */
const MAX_SEGMENTS = 256;
const HEADER_BYTES = 52;
const MAX_NAME_BYTES = 64 * 1024;
const SECTION = { null: 0, symbols: 2, noBits: 8, armAttributes: 0x70000003 };
const SYMBOL_KINDS = ["other", "object", "function", "section", "file", "object", "object"] as const;
const SYMBOL_BINDINGS = ["local", "global", "weak"] as const;

export interface ElfSegment {
  /** `p_type`. */
  type: number;
  /** PT_LOAD. */
  loadable: boolean;
  offset: number;
  /** `p_vaddr`: where it is at run time. */
  address: number;
  /** `p_paddr`: where a loader or a probe puts it. */
  loadAddress: number;
  fileSize: number;
  memorySize: number;
  writable: boolean;
  executable: boolean;
}

export interface ElfSection {
  name: string;
  /** `sh_type`. */
  type: number;
  address: number;
  /** Differs from `address` for data that start-up code copies. */
  loadAddress: number;
  offset: number;
  size: number;
  /** Takes memory on the target. */
  allocated: boolean;
  /** False for .bss and NOLOAD. */
  hasContents: boolean;
  writable: boolean;
  executable: boolean;
  threadLocal: boolean;
  /** At least 1. */
  alignment: number;
}

export interface ElfSymbol {
  /** As linked: C++ names are mangled. */
  name: string;
  /** Without the Thumb bit. A vector table entry or a function pointer is `address + 1`. */
  address: number;
  size: number;
  kind: (typeof SYMBOL_KINDS)[number];
  binding: (typeof SYMBOL_BINDINGS)[number];
  /** False for a symbol that is only referred to. */
  defined: boolean;
  /** Absent for an absolute symbol. */
  section: ElfSection | undefined;
  /** The source file of a local symbol, where the compiler recorded one. */
  file: string | undefined;
}

/** One of Arm's mapping symbols: Thumb code or data starts here. */
export interface ElfMark {
  address: number;
  isCode: boolean;
  /** The source file, where the compiler recorded one. */
  file: string | undefined;
}

function isElf(bytes: Uint8Array): boolean {
  return bytes[0] === 0x7f && bytes[1] === 0x45 && bytes[2] === 0x4c && bytes[3] === 0x46;
}

function identify(bytes: Buffer): string | undefined {
  const start = bytes.toString("latin1", 0, 64);
  if (bytes.length === 0) return "is empty. Build it again.";
  if (start.startsWith("version https://git-lfs")) return 'is a Git LFS pointer. Run "git lfs pull".';
  if (start.startsWith("!<arch>")) return "is a static library. Name the linked firmware.";
  if (/^(:[\dA-F]{10}|S[0-3][\dA-F]{8})/i.test(start)) return "is a hex file. Name the ELF it was made from.";
  if (!isElf(bytes))
    return "is not an ELF file. Name the linker's output (.elf or .axf), not a .bin or a map.";
  if (bytes[4] === 2) return "is a 64-bit ELF, so it is not Cortex-M firmware. Name the cross-compiled file.";
  if (bytes[5] === 2) return "is a big-endian ELF. Build it with -mlittle-endian.";
  if (bytes.length < HEADER_BYTES) return "is truncated: it ends inside its header. Build or copy it again.";
  if (bytes[4] !== 1 || bytes[5] !== 1) return "has a corrupt header. Build or copy it again.";
  if (bytes.readUInt16LE(16) === 1) return "is an object file. Name the linked firmware.";
  return undefined;
}

/**
 * A linked, 32-bit, little-endian ELF file. Whatever lies outside the file is a UserError, so every
 * segment and section that this hands out can be read. Symbols are read on first use.
 */
export class Elf {
  readonly bytes: Buffer;
  readonly machine: number;
  /** With the Thumb bit, as stored. */
  readonly entry: number;
  /** What the header's flags say. */
  readonly floatAbi: "hard" | "soft" | undefined;
  readonly segments: ElfSegment[];
  /** In the file's order, the null section included. */
  readonly sections: ElfSection[];
  readonly #label: string;
  #symbols: ElfSymbol[] | undefined;
  #marks: ElfMark[] = [];
  #symbolsByName: Map<string, ElfSymbol> | undefined;

  /** `label` names the file in messages. */
  constructor(bytes: Uint8Array, label: string) {
    this.bytes = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
    this.#label = label;
    const problem = identify(this.bytes);
    if (problem) throw new UserError(`${label} ${problem}`);
    this.machine = this.bytes.readUInt16LE(18);
    this.entry = this.bytes.readUInt32LE(24);
    const flags = this.machine === MACHINE_ARM ? this.bytes.readUInt32LE(36) : 0;
    this.floatAbi = flags & 0x400 ? "hard" : flags & 0x200 ? "soft" : undefined;
    this.segments = this.#table("program headers", 28, 42, 32).map((entry) => this.#readSegment(entry));
    if (this.segments.length > MAX_SEGMENTS) {
      throw new UserError(
        `${label} has ${this.segments.length} segments, and at most ${MAX_SEGMENTS} can be read. Check that it is the linked firmware.`,
      );
    }
    const headers = this.#sectionHeaders();
    const names = this.#stringsAt(headers, this.bytes.readUInt16LE(50));
    this.sections = headers.map((header) => this.#readSection(header, names));
  }

  section(name: string): ElfSection | undefined {
    return this.sections.find((section) => section.name === name);
  }

  /** Empty for a section without contents. */
  sectionBytes({ offset, size, hasContents }: ElfSection): Buffer {
    return this.bytes.subarray(offset, hasContents ? offset + size : offset);
  }

  segmentBytes({ offset, fileSize }: ElfSegment): Buffer {
    return this.bytes.subarray(offset, offset + fileSize);
  }

  /** The initial bytes at a run-time address; undefined unless one segment holds them all. */
  bytesAt(address: number, length: number): Buffer | undefined {
    return this.#loadedBytes("address", address, length);
  }

  /** The same for a load address: what is in memory before start-up code runs. */
  bytesAtLoadAddress(address: number, length: number): Buffer | undefined {
    return this.#loadedBytes("loadAddress", address, length);
  }

  wordAt(address: number): number | undefined {
    return this.bytesAt(address, 4)?.readUInt32LE();
  }

  /** Empty for a stripped file. Arm's mapping symbols ($t, $d) are left out. */
  get symbols(): ElfSymbol[] {
    return (this.#symbols ??= this.#readSymbols());
  }

  /** Those of executable sections, in the order of their addresses. */
  get marks(): ElfMark[] {
    this.#symbols ??= this.#readSymbols();
    return this.#marks;
  }

  /** A defined symbol. A global one wins over a static of the same name. */
  symbol(name: string): ElfSymbol | undefined {
    // Globals follow locals in the table.
    this.#symbolsByName ??= new Map(
      this.symbols.filter((symbol) => symbol.defined).map((symbol) => [symbol.name, symbol]),
    );
    return this.#symbolsByName.get(name);
  }

  /** Undefined when the file has none, or they cannot be read. */
  get attributes(): ArmAttributes | undefined {
    const section = this.sections.find(({ type }) => type === SECTION.armAttributes);
    return section && this.machine === MACHINE_ARM
      ? parseArmAttributes(this.sectionBytes(section))
      : undefined;
  }

  #loadedBytes(key: "address" | "loadAddress", address: number, length: number): Buffer | undefined {
    const segment = this.segments.find(
      (each) => each.loadable && address >= each[key] && address + length <= each[key] + each.fileSize,
    );
    if (!segment || length < 0) return undefined;
    return this.segmentBytes(segment).subarray(address - segment[key], address - segment[key] + length);
  }

  #damaged(cause: string): UserError {
    return new UserError(`${this.#label} is truncated or corrupt: ${cause}. Build or copy it again.`);
  }

  #slice(what: string, offset: number, size: number): Buffer {
    if (size > 0 && offset + size > this.bytes.length)
      throw this.#damaged(`the file ends before its ${what}`);
    return this.bytes.subarray(offset, offset + size);
  }

  /** `offsetField` and `sizeField` are places in the file's header. The count follows the entry size. */
  #table(what: string, offsetField: number, sizeField: number, entryBytes: number): Buffer[] {
    const length = this.bytes.readUInt16LE(sizeField + 2);
    if (length > 0 && this.bytes.readUInt16LE(sizeField) !== entryBytes)
      throw this.#damaged(`its ${what} have the wrong size`);
    const table = this.#slice(what, this.bytes.readUInt32LE(offsetField), length * entryBytes);
    return Array.from({ length }, (_, index) => table.subarray(index * entryBytes, (index + 1) * entryBytes));
  }

  #sectionHeaders(): Buffer[] {
    return this.#table("section headers", 32, 46, 40);
  }

  #stringsAt(headers: Buffer[], index: number): (offset: number) => string {
    const header = headers[index];
    if (!header || index === 0) return () => "";
    const table = this.#slice("string table", header.readUInt32LE(16), header.readUInt32LE(20));
    // Names can share their bytes, so a small corrupt table could otherwise fill the heap.
    let allowance = 8 * table.length + 1024 ** 2;
    return (offset) => {
      const end = table.indexOf(0, offset);
      allowance -= end - offset;
      if (end < 0 || end - offset > MAX_NAME_BYTES || allowance < 0)
        throw this.#damaged("a name lies outside its string table");
      return table.toString("utf8", offset, end);
    };
  }

  #readSegment(entry: Buffer): ElfSegment {
    const word = (index: number): number => entry.readUInt32LE(index * 4);
    if (word(0) !== 0) this.#slice("segments end", word(1), word(4));
    return {
      type: word(0),
      loadable: word(0) === 1,
      offset: word(1),
      address: word(2),
      loadAddress: word(3),
      fileSize: word(4),
      memorySize: word(5),
      writable: (word(6) & 2) !== 0,
      executable: (word(6) & 1) !== 0,
    };
  }

  #readSection(header: Buffer, nameAt: (offset: number) => string): ElfSection {
    const word = (index: number): number => header.readUInt32LE(index * 4);
    const [type, flags, address, offset, size] = [word(1), word(2), word(3), word(4), word(5)];
    const allocated = (flags & 2) !== 0;
    const hasContents = type !== SECTION.null && type !== SECTION.noBits;
    if (hasContents) this.#slice("sections end", offset, size);
    // Overlays share a run-time address, so only the place in the file tells their segments apart.
    const holds = (segment: ElfSegment): boolean =>
      segment.loadable &&
      address >= segment.address &&
      address + size <= segment.address + segment.memorySize &&
      (!hasContents || offset - segment.offset === address - segment.address);
    const segment = allocated ? this.segments.find(holds) : undefined;
    return {
      name: nameAt(word(0)),
      type,
      address,
      loadAddress: segment ? segment.loadAddress + address - segment.address : address,
      offset,
      size,
      allocated,
      hasContents,
      writable: (flags & 1) !== 0,
      executable: (flags & 4) !== 0,
      threadLocal: (flags & 0x400) !== 0,
      alignment: word(8) || 1,
    };
  }

  #readSymbols(): ElfSymbol[] {
    const headers = this.#sectionHeaders();
    const header = headers.find((each) => each.readUInt32LE(4) === SECTION.symbols);
    if (!header) return [];
    const table = this.#slice("symbols end", header.readUInt32LE(16), header.readUInt32LE(20));
    const nameAt = this.#stringsAt(headers, header.readUInt32LE(24));
    const symbols: ElfSymbol[] = [];
    const marks: ElfMark[] = [];
    let file: string | undefined;
    for (let at = 16; at + 16 <= table.length; at += 16) {
      const name = nameAt(table.readUInt32LE(at));
      const info = table.readUInt8(at + 12);
      const kind = SYMBOL_KINDS[info & 15] ?? "other";
      if (kind === "file") file = name || undefined;
      if (kind === "file" || name === "") continue;
      const value = table.readUInt32LE(at + 4);
      const binding = SYMBOL_BINDINGS[info >> 4] ?? "global";
      const index = table.readUInt16LE(at + 14);
      if (/^\$[atd](\.|$)/.test(name)) {
        if (this.sections[index]?.executable) marks.push({ address: value, isCode: name[1] === "t", file });
        continue;
      }
      symbols.push({
        name,
        address: kind === "function" && this.machine === MACHINE_ARM ? value - (value & 1) : value,
        size: table.readUInt32LE(at + 8),
        kind,
        binding,
        defined: index !== 0,
        section: index === 0 || index >= 0xff00 ? undefined : this.sections[index],
        file: binding === "local" ? file : undefined,
      });
    }
    this.#marks = marks.sort((a, b) => a.address - b.address || Number(a.isCode) - Number(b.isCode));
    return symbols;
  }
}
