// DWARF 2 to 5 for 32-bit targets, as far as GCC writes it. Damage is a RangeError.
import type { Elf } from "../elf.ts";
import type { Range } from "../ranges.ts";
import { Cursor } from "./cursor.ts";

const ATTRIBUTES = {
  0x02: "location",
  0x03: "name",
  0x10: "lineTable",
  0x11: "lowPc",
  0x12: "highPc",
  0x31: "origin",
  0x3a: "file",
  0x47: "specification",
  0x55: "ranges",
  0x6e: "linkageName",
} as const;
const FORM = {
  address: 0x01,
  string: 0x08,
  stringOffset: 0x0e,
  lineStringOffset: 0x1f,
  firstLocalReference: 0x11,
  lastLocalReference: 0x15,
  flag: 0x19,
  implicit: 0x21,
};
/** By form. The others hold their own length, or have none. */
const FIXED_SIZES: Record<number, number> = {
  ...{
    0x01: 4,
    0x05: 2,
    0x06: 4,
    0x07: 8,
    0x0b: 1,
    0x0c: 1,
    0x0e: 4,
    0x10: 4,
    0x17: 4,
    0x1e: 16,
    0x1f: 4,
    0x20: 8,
  },
  ...{
    0x11: 1,
    0x12: 2,
    0x13: 4,
    0x14: 8,
    0x25: 1,
    0x26: 2,
    0x27: 3,
    0x28: 4,
    0x29: 1,
    0x2a: 2,
    0x2b: 3,
    0x2c: 4,
  },
};
const VARIABLE_FORMS = [0x0d, 0x0f, 0x15, 0x1a, 0x1b, 0x22, 0x23];
const BLOCK_LENGTH_SIZES: Record<number, number> = { 0x03: 2, 0x04: 4, 0x0a: 1 };
const VARIABLE_BLOCKS = [0x09, 0x18];
const LINE_PATH = 1;

type Value = number | string | Buffer;

/** A debugging entry. References are offsets in .debug_info, and `highPc` is an address. */
export type Entry = { tag: number; hasChildren: boolean } & Partial<
  Record<(typeof ATTRIBUTES)[keyof typeof ATTRIBUTES], Value>
>;

interface Abbreviation {
  tag: number;
  hasChildren: boolean;
  fields: { name: keyof Omit<Entry, "tag" | "hasChildren"> | undefined; form: number; constant: number }[];
}

type Sections = (name: string) => Buffer;

function readAbbreviations(cursor: Cursor): Map<number, Abbreviation> {
  const table = new Map<number, Abbreviation>();
  for (let code; (code = cursor.variable()) !== 0;) {
    const abbreviation: Abbreviation = {
      tag: cursor.variable(),
      hasChildren: cursor.fixed(1) === 1,
      fields: [],
    };
    for (;;) {
      const [attribute, form] = [cursor.variable(), cursor.variable()];
      if (form === 0) break;
      const name = (ATTRIBUTES as Record<number, Abbreviation["fields"][number]["name"]>)[attribute];
      abbreviation.fields.push({ name, form, constant: form === FORM.implicit ? cursor.variable() : 1 });
    }
    table.set(code, abbreviation);
  }
  return table;
}

/** What one source file, or one part of a link-time optimisation, compiled to. */
export class Unit {
  readonly start: number;
  readonly end: number;
  readonly #sections: Sections;
  readonly #version: number;
  readonly #firstEntry: number;
  readonly #abbreviationsAt: number;
  #abbreviations: Map<number, Abbreviation> | undefined;
  #root: Entry | undefined;
  #files: string[] | undefined;

  constructor(sections: Sections, start: number) {
    const cursor = new Cursor(sections("info"), start);
    this.#sections = sections;
    this.start = start;
    this.end = start + 4 + cursor.fixed(4);
    this.#version = cursor.fixed(2);
    if (this.#version >= 5) cursor.at += 2;
    this.#abbreviationsAt = cursor.fixed(4);
    this.#firstEntry = cursor.at + (this.#version >= 5 ? 0 : 1);
  }

  /** The source file, as the compiler was given it. */
  get name(): string {
    const name = this.#rootEntry?.name;
    return typeof name === "string" ? name : "";
  }

  entryAt(offset: number): Entry | undefined {
    return this.#readEntry(new Cursor(this.#sections("info"), offset));
  }

  /** Every entry in order, with the number of entries that it lies in. */
  walk(visit: (entry: Entry, depth: number) => void): void {
    const cursor = new Cursor(this.#sections("info"), this.#firstEntry);
    for (let depth = 0; cursor.at < this.end;) {
      const entry = this.#readEntry(cursor);
      if (entry) visit(entry, depth);
      depth += entry ? Number(entry.hasChildren) : -1;
    }
  }

  /** The name of the file that an entry's `file` stands for. */
  fileName(index: number): string | undefined {
    return (this.#files ??= this.#readFileNames())[index];
  }

  /** The code of a function, or of an inlined call. */
  rangesOf({ lowPc, highPc, ranges }: Entry): Range[] {
    if (typeof lowPc === "number" && typeof highPc === "number")
      return [{ address: lowPc, size: highPc - lowPc }];
    if (typeof ranges !== "number") return [];
    const cursor = new Cursor(this.#sections(this.#version >= 5 ? "rnglists" : "ranges"), ranges);
    const found: Range[] = [];
    let base = Number(this.#rootEntry?.lowPc ?? 0);
    const add = (start: number, end: number): number => found.push({ address: start, size: end - start });
    for (;;) {
      if (this.#version < 5) {
        const [start, end] = [cursor.fixed(4), cursor.fixed(4)];
        if (start === 0 && end === 0) return found;
        if (start === 0xffffffff) base = end;
        else add(base + start, base + end);
        continue;
      }
      const kind = cursor.fixed(1);
      if (kind === 4) add(base + cursor.variable(), base + cursor.variable());
      else if (kind === 5) base = cursor.fixed(4);
      else if (kind === 6) add(cursor.fixed(4), cursor.fixed(4));
      else if (kind === 7) found.push({ address: cursor.fixed(4), size: cursor.variable() });
      else return found;
    }
  }

  get #rootEntry(): Entry | undefined {
    return (this.#root ??= this.entryAt(this.#firstEntry));
  }

  #readEntry(cursor: Cursor): Entry | undefined {
    const code = cursor.variable();
    if (code === 0) return undefined;
    this.#abbreviations ??= readAbbreviations(new Cursor(this.#sections("abbrev"), this.#abbreviationsAt));
    const abbreviation = this.#abbreviations.get(code);
    if (!abbreviation) throw new RangeError("An entry has no abbreviation.");
    const entry: Entry = { tag: abbreviation.tag, hasChildren: abbreviation.hasChildren };
    for (const { name, form, constant } of abbreviation.fields) {
      const value = this.#readValue(cursor, form, name !== undefined) ?? constant;
      if (name === "highPc" && form !== FORM.address) entry.highPc = Number(entry.lowPc) + Number(value);
      else if (name) entry[name] = value;
    }
    return entry;
  }

  /** Undefined for a form that takes no bytes. */
  #readValue(cursor: Cursor, form: number, isWanted: boolean): Value | undefined {
    const size = FIXED_SIZES[form];
    const number = size ? cursor.fixed(size) : VARIABLE_FORMS.includes(form) ? cursor.variable() : undefined;
    if (number !== undefined) {
      if (isWanted && (form === FORM.stringOffset || form === FORM.lineStringOffset))
        return new Cursor(this.#sections(form === FORM.stringOffset ? "str" : "line_str"), number).text();
      return form >= FORM.firstLocalReference && form <= FORM.lastLocalReference
        ? this.start + number
        : number;
    }
    if (form === FORM.string) return cursor.text();
    if (form === FORM.implicit || form === FORM.flag) return undefined;
    const lengthSize = BLOCK_LENGTH_SIZES[form];
    if (!lengthSize && !VARIABLE_BLOCKS.includes(form))
      throw new RangeError(`The form ${form} is not known.`);
    return cursor.block(lengthSize ? cursor.fixed(lengthSize) : cursor.variable());
  }

  #readFileNames(): string[] {
    const offset = this.#rootEntry?.lineTable;
    if (typeof offset !== "number") return [];
    const cursor = new Cursor(this.#sections("line"), offset + 4);
    const version = cursor.fixed(2);
    // The sizes and the parameters of the line program, and then its opcodes' lengths.
    cursor.at += 8 + Number(version >= 4) + 2 * Number(version >= 5);
    cursor.block(cursor.fixed(1) - 1);
    if (version >= 5) {
      this.#readPaths(cursor);
      return this.#readPaths(cursor);
    }
    while (cursor.text() !== "");
    const names = [""];
    for (let name; (name = cursor.text()) !== "";) {
      names.push(name);
      for (let field = 0; field < 3; field++) cursor.variable();
    }
    return names;
  }

  /** Version 5's list of folders or of files. */
  #readPaths(cursor: Cursor): string[] {
    const fields = Array.from({ length: cursor.fixed(1) }, () => ({
      kind: cursor.variable(),
      form: cursor.variable(),
    }));
    const paths: string[] = [];
    for (let left = cursor.variable(); left > 0; left--) {
      const values = fields.map(({ form }) => this.#readValue(cursor, form, true));
      const path = values[fields.findIndex(({ kind }) => kind === LINE_PATH)];
      if (typeof path !== "string") break;
      paths.push(path);
    }
    return paths;
  }
}

/** In the order of their offsets. Only their headers are read here. */
export function readUnits(elf: Elf): Unit[] {
  const contents = new Map(
    elf.sections.map((section) => [section.name.replace(".debug_", ""), elf.sectionBytes(section)]),
  );
  const sections: Sections = (name) => contents.get(name) ?? Buffer.alloc(0);
  const units: Unit[] = [];
  for (let at = 0; at < sections("info").length; at = units.at(-1)?.end ?? Infinity)
    units.push(new Unit(sections, at));
  return units;
}
