// The rule by which Linux's remoteproc driver takes an ELF's segments.
import type { Elf, ElfSegment } from "../formats/elf.ts";
import type { Range } from "../formats/ranges.ts";
import { type Memory, memoryHolding } from "./board-rules.ts";

export function loadedSegments(elf: Elf): ElfSegment[] {
  return elf.segments.filter(({ loadable, memorySize }) => loadable && memorySize > 0);
}

/** Linux writes all of p_memsz at p_paddr, even the part that only the run address needs. */
export function writtenByLinux({ loadAddress, memorySize }: ElfSegment): Range {
  return { address: loadAddress, size: memorySize };
}

/** NXP's kernel also refuses a range that ends exactly where its window does. */
export function windowFor(windows: readonly Memory[], { address, size }: Range): Memory | undefined {
  return memoryHolding(windows, { address, size: size + 1 });
}
