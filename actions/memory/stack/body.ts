import type { Instruction } from "../../formats/thumb/instruction.ts";
import { decodeNarrow } from "../../formats/thumb/narrow.ts";
import { decodeWide, isWide } from "../../formats/thumb/wide.ts";
import type { Extent, Image } from "./image.ts";

/** Zeros, the two forms of NOP, and what lld fills gaps with. */
const PADDING = [0, 0xbf00, 0x46c0, 0xd4d4];

/** The instructions of the function around an address, decoded as they are reached. */
export class Body {
  readonly start: number;
  readonly end: number;
  /** Its symbol has a size, and it is entered at its start. */
  readonly isWhole: boolean;
  readonly #code: Extent[];
  readonly #bytes: Buffer;
  readonly #decoded = new Map<number, Instruction>();

  constructor(image: Image, address: number) {
    const { start, end, symbol } = image.functionAround(address);
    const section = image.sectionAt(address);
    this.start = start;
    this.end = end;
    this.isWhole = Boolean(symbol?.size) && address === start;
    this.#code = image.codeIn({ start, end });
    this.#bytes = section
      ? image.elf.sectionBytes(section).subarray(start - section.address)
      : Buffer.alloc(0);
  }

  /** The addresses of the instructions that have been reached. */
  get reached(): Set<number> {
    return new Set(this.#decoded.keys());
  }

  /** The others, apart from padding. Each is looked at only when its turn comes. */
  *unreached(): Generator<number> {
    for (const { start, end } of this.#code) {
      for (let at = start; at + 2 <= end; at = this.after(at)) {
        if (!this.#decoded.has(at) && !this.isPadding(at)) yield at;
      }
    }
  }

  instructionAt(at: number): Instruction {
    let instruction = this.#decoded.get(at);
    if (!instruction) {
      const first = this.#halfAt(at);
      instruction = isWide(first)
        ? decodeWide(first, this.#halfAt(at + 2), at & 2)
        : decodeNarrow(first, at & 2);
      this.#decoded.set(at, instruction);
    }
    return instruction;
  }

  after(at: number): number {
    return at + (isWide(this.#halfAt(at)) ? 4 : 2);
  }

  holds(at: number): boolean {
    return at >= this.start && at < this.end;
  }

  isCode(at: number): boolean {
    return this.#code.some(({ start, end }) => at >= start && at < end);
  }

  isPadding(at: number): boolean {
    const half = this.#halfAt(at);
    return PADDING.includes(half) || (half === 0xf3af && this.#halfAt(at + 2) === 0x8000);
  }

  #halfAt(at: number): number {
    return (this.#bytes[at - this.start] ?? 0) | ((this.#bytes[at - this.start + 1] ?? 0) << 8);
  }
}
