import type { Board } from "../boards/boards.ts";
import type { Descriptor, Layout } from "../formats/descriptor.ts";
import type { Elf, ElfSection, ElfSegment } from "../formats/elf.ts";
import { formatAddress } from "../formats/units.ts";
import type { Model } from "../model/load.ts";
import type { BoardRules } from "../boards/board-rules.ts";
import type { NamedRange, Range } from "../formats/ranges.ts";

/** All that the checks look at. */
export interface Subject {
  elf: Elf;
  /** Our runner, and an app that calls its model API, say what they register and how large their pools are. */
  runner?: Descriptor;
  /** Every firmware with a descriptor says what memory it uses outside its image. */
  layout?: Layout;
  target?: { board: Board; rules: BoardRules };
  models: readonly Model[];
  /** The ExecuTorch programs inside the image. */
  embedded: readonly EmbeddedProgram[];
}

/** `size` is 0 where nothing shows the program's length. */
export interface EmbeddedProgram extends Range {
  /** The given model that it equals, byte for byte. */
  model?: Model;
}

export const NO_BOARD = 'No "board" was given.';

export function allocatedSections(elf: Elf): ElfSection[] {
  // Uninitialised thread-local data is a template's size, and takes no memory at its address.
  return elf.sections.filter(
    ({ allocated, size, threadLocal, hasContents }) => allocated && size > 0 && (hasContents || !threadLocal),
  );
}

/** Such as `the segment with .data, .bss`. */
export function segmentName(elf: Elf, { address, memorySize }: ElfSegment): string {
  const names = allocatedSections(elf)
    .filter((section) => section.address >= address && section.address < address + memorySize)
    .map(({ name }) => name);
  if (names.length === 0) return `the segment at ${formatAddress(address)}`;
  return `the segment with ${names.slice(0, 5).join(", ")}${names.length > 5 ? " and more" : ""}`;
}

/** From one symbol to another, if the ELF has both. */
export function between(elf: Elf, name: string, start: string, end: string): NamedRange | undefined {
  const [from, to] = [elf.symbol(start), elf.symbol(end)];
  return from && to && { name, address: from.address, size: to.address - from.address };
}

/** Every offset of `needle` in `bytes`. */
export function* occurrences(bytes: Buffer, needle: Uint8Array | string): Generator<number> {
  for (let at = bytes.indexOf(needle); at >= 0; at = bytes.indexOf(needle, at + 1)) yield at;
}
