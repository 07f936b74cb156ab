// The table that tells Linux's remoteproc driver what a firmware needs. Every field is a 32-bit word.
import type { Range } from "./ranges.ts";
import { roundUp } from "./units.ts";

export const RESOURCE_TABLE_SECTION = ".resource_table";

/** A virtio ring, as RPMsg has two. */
export interface Ring extends Range {
  buffers: number;
}

export interface ResourceTable {
  traces: Range[];
  /** Those at an address of the firmware's choice. */
  rings: Ring[];
  /** The rings of each RPMsg device. Linux places one whose address is `ANY_ADDRESS`. */
  rpmsgDevices: Ring[][];
  /** From its start to the end of its last entry. */
  size: number;
}

const HEADER_BYTES = 16;
const MAX_ENTRIES = 1024;
const TRACE = 2;
const VDEV = 3;
const VRING_BYTES = 20;
const MOST_RINGS = 2;
const VIRTIO_RPMSG = 7;
export const ANY_ADDRESS = 0xffffffff;
/** By type: the entry's fixed size, and where its reserved word is. */
const ENTRIES = [
  { name: "carveout", bytes: 56, reserved: 20 },
  { name: "devmem", bytes: 56, reserved: 20 },
  { name: "trace", bytes: 48, reserved: 12 },
  { name: "vdev", bytes: 28 },
];

function entryBytes(table: Buffer, offset: number): number {
  const type = table.readUInt32LE(offset);
  const tail =
    type === VDEV ? table.readUInt32LE(offset + 20) + table.readUInt8(offset + 25) * VRING_BYTES : 0;
  return (ENTRIES[type]?.bytes ?? 4) + tail;
}

function ringsOf(table: Buffer, offset: number): (Ring & { alignment: number })[] {
  if (table.readUInt32LE(offset) !== VDEV) return [];
  return Array.from({ length: table.readUInt8(offset + 25) }, (_, index) => {
    const word = (field: number): number => table.readUInt32LE(offset + 28 + index * VRING_BYTES + 4 * field);
    const [address, alignment, buffers] = [word(0), word(1), word(2)];
    // Descriptors and the available ring, and then the used ring.
    return { address, alignment, buffers, size: roundUp(18 * buffers + 6, alignment) + 8 * buffers + 6 };
  });
}

function entryProblem(table: Buffer, offset: number): string | undefined {
  if (offset + 4 > table.length)
    return `starts at offset ${offset}, outside the table's ${table.length} bytes`;
  const type = table.readUInt32LE(offset);
  const entry = ENTRIES[type];
  // Linux skips the types that it does not know.
  if (!entry) return undefined;
  const cutShort = `(${entry.name}) is cut short by the end of the table`;
  if (offset + entry.bytes > table.length || offset + entryBytes(table, offset) > table.length)
    return cutShort;
  const rings = ringsOf(table, offset);
  if (rings.length > MOST_RINGS) return `(vdev) has ${rings.length} rings, and Linux takes ${MOST_RINGS}`;
  if (rings.some(({ alignment, buffers }) => alignment === 0 || buffers === 0))
    return "(vdev) has a ring whose length or alignment is 0";
  const reserved =
    entry.reserved === undefined
      ? table.readUInt16LE(offset + 26)
      : table.readUInt32LE(offset + entry.reserved);
  return reserved === 0 ? undefined : `(${entry.name}) has a reserved field that is not 0`;
}

/** The table, or the reason why Linux would refuse it. */
export function parseResourceTable(table: Buffer): ResourceTable | { problem: string } {
  if (table.length < HEADER_BYTES) return { problem: `it has ${table.length} bytes, too few for its header` };
  const word = (offset: number): number => table.readUInt32LE(offset);
  if (word(0) !== 1) return { problem: `its version is ${word(0)}, not 1` };
  if (word(8) !== 0 || word(12) !== 0) return { problem: "the reserved words of its header are not 0" };
  if (HEADER_BYTES + 4 * word(4) > table.length)
    return { problem: `it counts ${word(4)} entries, too many for its ${table.length} bytes` };
  if (word(4) > MAX_ENTRIES)
    return { problem: `it counts ${word(4)} entries, far more than any firmware has` };
  const offsets = Array.from({ length: word(4) }, (_, index) => word(HEADER_BYTES + 4 * index));
  for (const [index, offset] of offsets.entries()) {
    const problem = entryProblem(table, offset);
    if (problem !== undefined) return { problem: `entry ${index} ${problem}` };
  }
  return {
    traces: offsets
      .filter((offset) => word(offset) === TRACE)
      .map((offset) => ({ address: word(offset + 4), size: word(offset + 8) })),
    rings: offsets
      .flatMap((offset) => ringsOf(table, offset))
      .filter(({ address }) => address !== ANY_ADDRESS),
    rpmsgDevices: offsets
      .filter((offset) => word(offset) === VDEV && word(offset + 4) === VIRTIO_RPMSG)
      .map((offset) => ringsOf(table, offset)),
    size: Math.max(
      HEADER_BYTES + 4 * offsets.length,
      ...offsets.map((offset) => offset + entryBytes(table, offset)),
    ),
  };
}
