// The few packets of GDB's remote protocol that stop a QEMU, and read and write its memory.
import { EventEmitter, once } from "node:events";
import type { Duplex } from "node:stream";
import type { Range } from "../formats/ranges.ts";
import { formatAddress } from "../formats/units.ts";
import { RigError } from "./route.ts";

/** QEMU takes packets of 4,096 characters. */
const CHUNK_BYTES = 2000;
const INTERRUPT = "\x03";
const AT_BREAKPOINT = "T05";
const CORE_REGISTERS = 15;

function packet(body: string): string {
  const sum = Buffer.from(body).reduce((total, byte) => total + byte, 0) % 256;
  return `$${body}#${sum.toString(16).padStart(2, "0")}`;
}

function chunksOf({ address, size }: Range): Range[] {
  return Array.from({ length: Math.ceil(size / CHUNK_BYTES) }, (_, index) => ({
    address: address + index * CHUNK_BYTES,
    size: Math.min(CHUNK_BYTES, size - index * CHUNK_BYTES),
  }));
}

export class GdbStub {
  readonly #socket: Duplex;
  readonly #replies: string[] = [];
  readonly #events = new EventEmitter();
  #isRunning = false;
  #breakpoint: number | undefined;

  /** The core must be stopped, and stays so until `resume`. */
  constructor(socket: Duplex) {
    this.#socket = socket.setEncoding("latin1");
    let text = "";
    socket.on("data", (chunk: string) => {
      const parts = (text + chunk).split("#");
      text = parts.pop() ?? "";
      this.#replies.push(...parts.map((part) => part.slice(part.indexOf("$") + 1)));
      this.#events.emit("change");
    });
    // How QEMU ended tells the story.
    socket.on("error", () => undefined).on("close", () => this.#events.emit("change"));
  }

  get isClosed(): boolean {
    return this.#socket.destroyed;
  }

  async #ask(text: string, count: number): Promise<string[]> {
    this.#socket.write(text);
    while (this.#replies.length < count) {
      if (this.#socket.destroyed) throw new RigError("QEMU stopped while its memory was in use.");
      await once(this.#events, "change");
    }
    return this.#replies.splice(0, count);
  }

  async breakOnceAt(address: number): Promise<void> {
    this.#breakpoint = address;
    await this.#ask(packet(`Z1,${address.toString(16)},2`), 1);
  }

  /** Returns r0 to r14 if the core had reached the breakpoint. */
  async stop(): Promise<number[] | undefined> {
    if (!this.#isRunning) return undefined;
    this.#isRunning = false;
    // A core that has stopped by itself ignores this, and its own reply is on the way.
    const [reason] = await this.#ask(INTERRUPT, 1);
    if (!reason?.startsWith(AT_BREAKPOINT) || this.#breakpoint === undefined) return undefined;
    await this.#ask(packet(`z1,${this.#breakpoint.toString(16)},2`), 1);
    return this.registers();
  }

  /** r0 to r14. */
  async registers(): Promise<number[]> {
    const [hex] = await this.#ask(packet("g"), 1);
    const words = Buffer.from(hex ?? "", "hex");
    return Array.from({ length: CORE_REGISTERS }, (_, index) => words.readUInt32LE(4 * index));
  }

  resume(): void {
    if (this.#isRunning) return;
    this.#isRunning = true;
    this.#socket.write(packet("c"));
  }

  async #inChunks(range: Range, command: (chunk: Range) => string): Promise<string[]> {
    const chunks = chunksOf(range);
    const replies = await this.#ask(chunks.map((chunk) => packet(command(chunk))).join(""), chunks.length);
    if (replies.some((reply) => /^E\d\d$/.test(reply)))
      throw new RigError(`QEMU has no memory at ${formatAddress(range.address)}. Check "layout".`);
    return replies;
  }

  /** This and `write` need a core that is stopped. */
  async read(range: Range): Promise<Buffer> {
    const replies = await this.#inChunks(
      range,
      ({ address, size }) => `m${address.toString(16)},${size.toString(16)}`,
    );
    return Buffer.from(replies.join(""), "hex");
  }

  async write(start: number, data: Uint8Array): Promise<void> {
    await this.#inChunks({ address: start, size: data.length }, ({ address, size }) => {
      const hex = Buffer.from(data.subarray(address - start, address - start + size)).toString("hex");
      return `M${address.toString(16)},${size.toString(16)}:${hex}`;
    });
  }
}
