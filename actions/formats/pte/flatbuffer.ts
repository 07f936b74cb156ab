/** The bytes do not hold what they claim to. `pastEnd` means that a longer file might have. */
export class MalformedError extends Error {
  readonly pastEnd: boolean;

  constructor(message: string, pastEnd = false) {
    super(message);
    this.pastEnd = pastEnd;
  }
}

export type Scalar = "u8" | "i32" | "u32" | "i64";

const WIDTH: Record<Scalar, number> = { u8: 1, i32: 4, u32: 4, i64: 8 };
const MOST_ITEMS = 2_000_000;
const LONGEST_TEXT = 64 * 1024;
const decoder = new TextDecoder();

/** Reads with every offset checked, which the flatbuffers package does not do. */
export class Flatbuffer {
  private readonly bytes: Uint8Array;
  private readonly view: DataView;
  private itemsLeft: number;

  constructor(bytes: Uint8Array) {
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
    this.itemsLeft = Math.min(MOST_ITEMS, 16 * bytes.length);
  }

  /** Tables can share children, so a small file could describe an enormous tree. */
  spend(items: number): void {
    this.itemsLeft -= items;
    if (this.itemsLeft < 0) throw new MalformedError("it describes more items than a model of its size has");
  }

  slice(start: number, length: number): Uint8Array {
    this.check(start, length);
    return this.bytes.subarray(start, start + length);
  }

  text(bytes: Uint8Array): string {
    if (bytes.length > LONGEST_TEXT) throw new MalformedError(`a text is ${bytes.length} bytes long`);
    this.spend(bytes.length >> 3);
    return decoder.decode(bytes);
  }

  read(type: Scalar, at: number): number {
    this.check(at, WIDTH[type]);
    if (type === "u8") return this.view.getUint8(at);
    if (type === "i32") return this.view.getInt32(at, true);
    return type === "u32" ? this.view.getUint32(at, true) : Number(this.view.getBigInt64(at, true));
  }

  u16(at: number): number {
    this.check(at, 2);
    return this.view.getUint16(at, true);
  }

  follow(at: number): number {
    return at + this.read("u32", at);
  }

  root(): Table {
    return new Table(this, this.follow(0));
  }

  private check(start: number, length: number): void {
    if (start < 0 || length < 0) throw new MalformedError("an offset or a length is negative");
    if (start + length > this.bytes.length)
      throw new MalformedError(`it refers to byte ${start + length} of ${this.bytes.length}`, true);
  }
}

/** Fields go by their index in the schema. A union takes two: its type, then its table. */
export class Table {
  readonly buffer: Flatbuffer;
  private readonly start: number;
  private readonly vtable: number;

  constructor(buffer: Flatbuffer, start: number) {
    this.buffer = buffer;
    this.start = start;
    this.vtable = start - buffer.read("i32", start);
  }

  number(field: number, type: Scalar): number {
    const at = this.position(field);
    return at === undefined ? 0 : this.buffer.read(type, at);
  }

  table(field: number): Table | undefined {
    const at = this.position(field);
    return at === undefined ? undefined : new Table(this.buffer, this.buffer.follow(at));
  }

  bytes(field: number): Uint8Array {
    const { start, length } = this.vector(field, 1);
    return this.buffer.slice(start, length);
  }

  text(field: number): string {
    return this.buffer.text(this.bytes(field));
  }

  numbers(field: number, type: Scalar): number[] {
    return this.items(field, WIDTH[type], (at) => this.buffer.read(type, at));
  }

  tables(field: number): Table[] {
    return this.items(field, 4, (at) => new Table(this.buffer, this.buffer.follow(at)));
  }

  private items<Item>(field: number, width: number, read: (at: number) => Item): Item[] {
    const { start, length } = this.vector(field, width);
    this.buffer.spend(length);
    return Array.from({ length }, (_, index) => read(start + index * width));
  }

  private vector(field: number, width: number): { start: number; length: number } {
    const at = this.position(field);
    if (at === undefined) return { start: 0, length: 0 };
    const header = this.buffer.follow(at);
    const length = this.buffer.read("u32", header);
    this.buffer.slice(header + 4, length * width);
    return { start: header + 4, length };
  }

  private position(field: number): number | undefined {
    const entry = 4 + 2 * field;
    const offset = entry < this.buffer.u16(this.vtable) ? this.buffer.u16(this.vtable + entry) : 0;
    return offset === 0 ? undefined : this.start + offset;
  }
}

export function itemAt<Item>(items: readonly Item[], index: number, what: string): Item {
  const item = items[index];
  if (item === undefined) throw new MalformedError(`it refers to ${what} ${index} of ${items.length}`);
  return item;
}
