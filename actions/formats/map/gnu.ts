// GNU ld translates its headings, so this goes by the shape of lines and by the words that it never
// translates: *default*, *fill*, OUTPUT and the script's own keywords.
import {
  addSymbol,
  type InputSection,
  isToolSection,
  Lines,
  type LinkerMap,
  type MemoryRegion,
  type OutputSection,
  parseHex,
} from "./linker-map.ts";
import { readArchiveReferences } from "./references.ts";

const REGION = /^(\S+)\s+0x([\da-f]+)\s+0x([\da-f]+)(?:\s+([a-z!][a-z! ]*))?$/i;
const OUTPUT = /^(\S*)\s+0x([\da-f]+)\s+0x([\da-f]+)(?:\s\D{1,40}0x([\da-f]+))?$/;
const INPUT = /^ (\S+(?: \S+){0,3}?)\s+0x([\da-f]+)\s+0x([\da-f]+)(?:\s(.*))?$/s;
const NUMBERS = /^\s+0x([\da-f]+)(?:\s+0x([\da-f]+)(?=\s|$))?(\s*)(.*)$/s;
const STATEMENT = /^(\S+ \S{0,2}= |(PROVIDE|PROVIDE_HIDDEN|HIDDEN|ASSERT) \()/;
const ASSERTION = /^(?:\S+ = )?ASSERT \((.*)$/s;
const DATA = /^(BYTE|SHORT|LONG|QUAD|SQUAD|RELOC|ASCIZ) /;
const COMMAND = /^(LOAD |START GROUP|END GROUP|TARGET\(|OUTPUT\()/;

/** Where the `*default*` row of the table of regions starts, or -1. Every map of GNU ld has that row. */
export function findDefaultRegion(text: string): number {
  const at = text.indexOf("\n*default* ");
  return at < 0 ? at : at + 1;
}

function parseRegion(line: string): MemoryRegion | undefined {
  const [, name, origin, length, attributes] = REGION.exec(line) ?? [];
  return name === undefined
    ? undefined
    : { name, origin: parseHex(origin), length: parseHex(length), attributes };
}

function regionsBefore(text: string, defaultRow: number): MemoryRegion[] {
  const regions: MemoryRegion[] = [];
  for (let end = defaultRow - 1; end > 0;) {
    const start = text.lastIndexOf("\n", end - 1) + 1;
    const line = text.slice(start, end).trim();
    const region = parseRegion(line);
    if (region) regions.push(region);
    else if (line !== "") break;
    end = start - 1;
  }
  return regions.reverse();
}

/** Those declared after the first SECTIONS command. This also passes the heading that ends the table. */
function regionsAfter(lines: Lines): MemoryRegion[] {
  const regions: MemoryRegion[] = [];
  for (let line; (line = lines.next()) !== undefined;) {
    const region = parseRegion(line);
    if (region) regions.push(region);
    else if (line !== "") break;
  }
  return regions;
}

/** `ASSERT ((a < b), too large)`: only the condition's own brackets can hold a comma. */
function splitAssertion(inside: string): LinkerMap["failedAssertions"][number] {
  let [at, depth] = [0, 0];
  for (; at < inside.length && (depth > 0 || inside[at] !== ","); at++)
    depth += Number(inside[at] === "(") - Number(inside[at] === ")");
  return {
    condition: inside.slice(0, at),
    message: inside
      .slice(at + 1)
      .trim()
      .replace(/\)$/, ""),
  };
}

class LayoutReader {
  readonly sections: OutputSection[] = [];
  readonly objects: string[] = [];
  readonly copiedSections = new Set<string>();
  readonly failedAssertions: LinkerMap["failedAssertions"] = [];
  sawOutputCommand = false;
  /** The section whose lines are being read. */
  section: OutputSection | undefined;
  #input: InputSection | undefined;
  /** A long name stands alone on its line, and its numbers follow on the next. */
  #outputName: string | undefined;
  #inputName = "";

  read(lines: Lines): void {
    for (let line; (line = lines.next()) !== undefined;) {
      if (line === "") continue;
      if (this.#startsSection(line)) {
        if (isToolSection(this.section?.name ?? "") && lines.skipIndented("ASSERT ("))
          this.section = undefined;
      } else if (!/^\s/.test(line)) {
        // Only the cross-reference table has headings after OUTPUT.
        if (this.#readUnindented(line) === "heading" && this.sawOutputCommand) return;
      } else if (/^ \S/.test(line)) {
        this.#readInputLine(line);
      } else {
        this.#readNumbers(line);
      }
    }
  }

  /** Whether the text ends on the name of a section whose numbers were still to come. */
  get endsOnName(): boolean {
    return this.#inputName.startsWith(".") && !this.#inputName.includes("(");
  }

  #startsSection(line: string): boolean {
    const wrappedName = this.#outputName;
    this.#outputName = undefined;
    if (line.startsWith(" ") && wrappedName === undefined) return false;
    const [, inlineName, address, size, loadAddress] = OUTPUT.exec(line) ?? [];
    const name = inlineName || wrappedName;
    if (address === undefined || name === undefined) return false;
    this.#input = undefined;
    this.#inputName = "";
    this.section = {
      name,
      address: parseHex(address),
      loadAddress: parseHex(loadAddress ?? address),
      size: parseHex(size),
      inputs: [],
    };
    if (!isToolSection(name) && name !== "/DISCARD/") this.sections.push(this.section);
    return true;
  }

  #readUnindented(line: string): "heading" | "other" {
    this.section = this.#input = undefined;
    this.#inputName = "";
    if (line.startsWith("OUTPUT(")) this.sawOutputCommand = true;
    if (line.startsWith("LOAD ")) this.objects.push(line.slice(5));
    if (COMMAND.test(line)) return "other";
    if (/\s/.test(line)) return "heading";
    this.#outputName = line;
    return "other";
  }

  #readInputLine(line: string): void {
    const [, name, address, size, rest = ""] = (line.includes(" 0x") && INPUT.exec(line)) || [];
    if (name === undefined) this.#inputName = line.slice(1);
    else if (name === "*fill*") this.#add("fill", "", address, size, "");
    else this.#add("section", name, address, size, rest.trimStart());
  }

  #readNumbers(line: string): void {
    const [, first, size, gap = "", rest = ""] = NUMBERS.exec(line) ?? [];
    if (first === undefined) return;
    if (size !== undefined) {
      this.#noteLoadAddresses(rest);
      if (DATA.test(rest)) this.#add("data", "", first, size, "");
      else this.#add("section", this.#inputName, first, size, rest);
    } else if (gap.length <= 1) {
      // "(size before relaxing)"
      if (this.#input) this.#input.originalSize = parseHex(first);
    } else if (STATEMENT.test(rest)) {
      this.#noteAssertion(first, rest);
      this.#noteLoadAddresses(rest);
    } else if (this.#input) {
      addSymbol(this.#input, { name: rest, address: parseHex(first), size: 0 });
    }
  }

  #noteAssertion(value: string, statement: string): void {
    const inside = parseHex(value) === 0 ? ASSERTION.exec(statement)?.[1] : undefined;
    if (inside !== undefined) this.failedAssertions.push(splitAssertion(inside));
  }

  #noteLoadAddresses(statement: string): void {
    if (!statement.includes("LOADADDR")) return;
    for (const [, name = ""] of statement.matchAll(/LOADADDR \(([^()]+)\)/g)) this.copiedSections.add(name);
  }

  #add(
    kind: InputSection["kind"],
    name: string,
    address: string | undefined,
    size: string | undefined,
    file: string,
  ): void {
    this.#inputName = "";
    // Runs of inputs come from one file. Keeping one copy of its name makes later comparisons free.
    const sameFile = file === this.#input?.file ? this.#input.file : file;
    this.#input = {
      kind,
      name,
      address: parseHex(address),
      size: parseHex(size),
      file: sameFile,
      symbols: [],
    };
    this.section?.inputs.push(this.#input);
  }
}

/** The inputs of these are merged, so they need not add up to the whole. */
const MERGED = /attributes$|^\.(comment|stab|note|xtensa|ARM\.exidx|eh_frame)/;

function isCutShort({ name, address, size, inputs }: OutputSection): boolean {
  return (
    size > 0 && !MERGED.test(name) && !inputs.some((input) => input.address + input.size >= address + size)
  );
}

/** Undefined when the map is truncated. */
export function readGnuMap(text: string, defaultRow: number): LinkerMap | undefined {
  const lines = new Lines(text, defaultRow);
  lines.next();
  const regions = [...regionsBefore(text, defaultRow), ...regionsAfter(lines)];
  const reader = new LayoutReader();
  reader.read(lines);
  if (!reader.sawOutputCommand || reader.endsOnName || (reader.section && isCutShort(reader.section)))
    return undefined;
  return {
    linker: "ld",
    regions,
    sections: reader.sections,
    objects: reader.objects,
    references: readArchiveReferences(text, defaultRow),
    copiedSections: reader.copiedSections,
    failedAssertions: reader.failedAssertions,
    statements: [],
  };
}
