// Puts an ELF in memory as Linux's remoteproc driver does.
import { type BoardRules, memoryHolding } from "../../boards/board-rules.ts";
import { loadedSegments, windowFor, writtenByLinux } from "../../boards/linux-loader.ts";
import type { Elf, ElfSegment } from "../../formats/elf.ts";
import { FirmwareError } from "../../formats/errors.ts";
import { contains, endOf, type Range } from "../../formats/ranges.ts";
import {
  parseResourceTable,
  RESOURCE_TABLE_SECTION,
  type ResourceTable,
} from "../../formats/resource-table.ts";
import { formatAddress, formatBytes, roundUp } from "../../formats/units.ts";

export interface Load {
  address: number;
  data: Uint8Array;
}

export interface Ram {
  origins: number[];
  size: number;
  npu: boolean;
}

type RemoteprocRules = NonNullable<BoardRules["remoteproc"]>;

const PAGE = 4096;

function refusal(reason: string): FirmwareError {
  return new FirmwareError(
    `Linux would refuse the ELF: ${reason}. "check-firmware" says how to correct that.`,
  );
}

function loadSegment(elf: Elf, segment: ElfSegment, { windows }: RemoteprocRules): Load {
  const { loadAddress: address, fileSize, memorySize } = segment;
  if (fileSize > memorySize || !windowFor(windows, writtenByLinux(segment)))
    throw refusal(
      `its segment of ${formatBytes(memorySize)} at ${formatAddress(address)} fits no memory of the core ("bad phdr")`,
    );
  return { address, data: Buffer.concat([elf.segmentBytes(segment)], memorySize) };
}

/** Linux ignores a table with a bad header, and refuses one with a bad entry. */
export function resourceTableOf(elf: Elf): (ResourceTable & { data: Buffer }) | undefined {
  const section = elf.section(RESOURCE_TABLE_SECTION);
  if (!section) return undefined;
  const data = elf.sectionBytes(section);
  const table = parseResourceTable(data);
  if (!("problem" in table)) return { ...table, data };
  if (table.problem.startsWith("entry")) throw refusal(`in its resource table, ${table.problem}`);
  return undefined;
}

/** All that Linux writes before it starts the core, in order. */
export function loadsOf(elf: Elf, rules: RemoteprocRules): Load[] {
  const segments = loadedSegments(elf).map((segment) => loadSegment(elf, segment, rules));
  if (segments.length === 0) throw refusal("it has nothing to load");
  const table = resourceTableOf(elf);
  if (!table) return segments;
  const copy = { address: rules.tableCopy, data: table.data };
  if (!memoryHolding(rules.windows, { ...copy, size: copy.data.length }))
    throw refusal(
      `its resource table has ${formatBytes(copy.data.length)}, too many for the place of its copy`,
    );
  return [...segments, copy];
}

/** Whole pages, joined where they touch. */
function pagesOf(ranges: Range[]): Range[] {
  const joined: Range[] = [];
  for (const range of ranges.toSorted((a, b) => a.address - b.address)) {
    const address = range.address - (range.address % PAGE);
    const end = roundUp(endOf(range), PAGE);
    const last = joined.at(-1);
    if (last && address <= endOf(last)) last.size = Math.max(last.size, end - last.address);
    else joined.push({ address, size: end - address });
  }
  return joined;
}

/** Of the memory that Linux runs in, the core gets only what the firmware has `reserved` or is linked for. */
export function ramsOf(elf: Elf, { memory }: BoardRules, linuxMemory: string, reserved: Range[]): Ram[] {
  const linked = loadedSegments(elf).flatMap(({ address, loadAddress, memorySize: size }) => [
    { address, size },
    { address: loadAddress, size },
  ]);
  return memory.flatMap(({ name, origins, length, npu }) => {
    if (name !== linuxMemory) return { origins, size: length, npu: Boolean(npu) };
    const own = [...reserved, ...linked].filter(
      (range) => range.size > 0 && origins.some((address) => contains({ address, size: length }, range)),
    );
    return pagesOf(own).map(({ address, size }) => ({ origins: [address], size, npu: Boolean(npu) }));
  });
}
