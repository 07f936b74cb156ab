// What start-up code copies and clears, going by the symbols and tables that toolchains' start-up files use.
import { loadedSegments } from "../boards/linux-loader.ts";
import type { Elf } from "../formats/elf.ts";
import { endOf, type Range } from "../formats/ranges.ts";
import { between } from "./subject.ts";

export interface Copy extends Range {
  /** Absent when the code carries on from where the copy before it ended. */
  source?: number;
}

/** The symbols of a copy's start, end and source. */
const COPY_SYMBOLS: [start: string, end: string, source?: string][] = [
  ["__data_start__", "__data_end__", "__etext"],
  ["_sdata", "_edata", "_sidata"],
  ["__data_start", "__data_end", "__data_source"],
  ["__data_region_start", "__data_region_end", "__data_region_load_start"],
  ["__noncachedata_start__", "__noncachedata_init_end__"],
  ["__ram_function_start__", "__ram_function_end__"],
];
const CLEAR_SYMBOLS = [
  ["__bss_start__", "__bss_end__"],
  ["_sbss", "_ebss"],
] as const;
/** CMSIS counts words, and the MCUXpresso IDE bytes. An entry is a source, a start and a count. */
const COPY_TABLES = [
  { start: "__copy_table_start__", end: "__copy_table_end__", unit: 4 },
  { start: "__data_section_table", end: "__data_section_table_end", unit: 1 },
];
const TABLE_ENTRY_BYTES = 12;
/** Symbols that lie further apart mark no table. */
const MAX_TABLE_ENTRIES = 1024;

/** Whether the image holds this constant, as the literal pool of code that uses an address does. */
export function mentions(elf: Elf, value: number): boolean {
  const word = Buffer.alloc(4);
  word.writeUInt32LE(value >>> 0);
  return loadedSegments(elf).some((segment) => elf.segmentBytes(segment).includes(word));
}

function copiesInTables(elf: Elf): Copy[] {
  return COPY_TABLES.flatMap(({ start, end, unit }) => {
    const range = between(elf, start, start, end);
    const table = range && elf.bytesAt(range.address, range.size);
    if (!table || table.length > MAX_TABLE_ENTRIES * TABLE_ENTRY_BYTES) return [];
    return Array.from({ length: Math.floor(table.length / TABLE_ENTRY_BYTES) }, (_, index) => {
      const word = (field: number): number => table.readUInt32LE(index * TABLE_ENTRY_BYTES + field * 4);
      return { source: word(0), address: word(1), size: word(2) * unit };
    });
  });
}

/** A linker script defines its symbols whether or not any code uses them, so they count only if some does. */
function copiesBySymbols(elf: Elf): Copy[] {
  return COPY_SYMBOLS.flatMap(([start, end, from]) => {
    const range = between(elf, start, start, end);
    const source = from === undefined ? undefined : elf.symbol(from)?.address;
    if (!range || (from !== undefined && source === undefined)) return [];
    return mentions(elf, range.address) && mentions(elf, source ?? endOf(range))
      ? [{ ...range, source }]
      : [];
  });
}

/** Empty when the ELF does not show how it starts. */
export function startupCopies(elf: Elf): Copy[] {
  const tables = copiesInTables(elf);
  return tables.length > 0 ? tables : copiesBySymbols(elf);
}

export function startupClears(elf: Elf): Range[] {
  return CLEAR_SYMBOLS.flatMap(([start, end]) => between(elf, start, start, end) ?? []);
}
