// The table that tells Linux's remoteproc driver what a firmware needs. Every field is a 32-bit word.
export const RESOURCE_TABLE_SECTION = ".resource_table";

export interface ResourceTable {
  traces: { address: number; size: number }[];
}

const HEADER_BYTES = 16;
const MAX_ENTRIES = 1024;
const TRACE = 2;
const VDEV = 3;
const VRING_BYTES = 20;
/** By type: the entry's fixed size, and where its reserved word is. */
const ENTRIES = [
  { name: "carveout", bytes: 56, reserved: 20 },
  { name: "devmem", bytes: 56, reserved: 20 },
  { name: "trace", bytes: 48, reserved: 12 },
  { name: "vdev", bytes: 28 },
];

function entryProblem(table: Buffer, offset: number): string | undefined {
  if (offset + 4 > table.length)
    return `starts at offset ${offset}, outside the table's ${table.length} bytes`;
  const type = table.readUInt32LE(offset);
  const entry = ENTRIES[type];
  // Linux skips the types that it does not know.
  if (!entry) return undefined;
  const cutShort = `(${entry.name}) is cut short by the end of the table`;
  if (offset + entry.bytes > table.length) return cutShort;
  if (type === VDEV) {
    const tail = table.readUInt32LE(offset + 20) + table.readUInt8(offset + 25) * VRING_BYTES;
    if (offset + entry.bytes + tail > table.length) return cutShort;
  }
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
  };
}
