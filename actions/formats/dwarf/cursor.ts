/** Reads DWARF's encodings. Reading past the end is a RangeError. */
export class Cursor {
  at: number;
  readonly #bytes: Buffer;

  constructor(bytes: Buffer, at = 0) {
    this.#bytes = bytes;
    this.at = at;
  }

  /** Eight bytes lose their top two, which no 32-bit address or offset has. */
  fixed(size: number): number {
    const value = this.#bytes.readUIntLE(this.at, Math.min(size, 6));
    this.at += size;
    return value;
  }

  /** LEB128. A signed one is only ever passed over, so its value does not matter. */
  variable(): number {
    let value = 0;
    for (let scale = 1, byte = 0x80; byte & 0x80; scale *= 128) {
      byte = this.#bytes.readUInt8(this.at++);
      value += (byte & 0x7f) * scale;
    }
    return value;
  }

  block(size: number): Buffer {
    return this.#bytes.subarray(this.at, (this.at += size));
  }

  text(): string {
    const end = this.#bytes.indexOf(0, this.at);
    if (end < 0) throw new RangeError("A string has no end.");
    const text = this.#bytes.toString("utf8", this.at, end);
    this.at = end + 1;
    return text;
  }
}
