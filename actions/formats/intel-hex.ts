const RECORD = { data: 0, end: 1, segment: 2, upperAddress: 4 };

export interface Chunk {
  address: number;
  bytes: Buffer;
}

/** The data of an Intel HEX file. Undefined when it is damaged, cut short or something else. */
export function readIntelHex(text: string): Chunk[] | undefined {
  const chunks: Chunk[] = [];
  let base = 0;
  for (const line of text.trim().split(/\s+/)) {
    if (!/^:([\da-f]{2}){5,260}$/i.test(line)) return undefined;
    const record = Buffer.from(line.slice(1), "hex");
    const bytes = record.subarray(4, -1);
    if (bytes.length !== record[0] || record.reduce((sum, byte) => sum + byte) % 256 !== 0) return undefined;
    const type = record[3];
    if (type === RECORD.end) return chunks;
    if (type === RECORD.data) chunks.push({ address: base + record.readUInt16BE(1), bytes });
    if (type === RECORD.segment) base = record.readUInt16BE(4) * 16;
    if (type === RECORD.upperAddress) base = record.readUInt16BE(4) * 0x10000;
  }
  return undefined;
}
