// The few packets of GDB's remote protocol that read and write a running QEMU's memory.
import { EventEmitter, once } from "node:events";
import type { Duplex } from "node:stream";
import type { Range } from "../formats/ranges.ts";
import { formatAddress } from "../formats/units.ts";
import { RigError } from "./route.ts";

/** QEMU takes packets of 4,096 characters. */
const CHUNK_BYTES = 2000;
const INTERRUPT = "\x03";
/** The stop reply of a machine that has shut down, as a reset makes it do. */
const SHUT_DOWN = "T03";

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
  hasShutDown = false;
  readonly #socket: Duplex;
  readonly #replies: string[] = [];
  readonly #events = new EventEmitter();

  /** The core must be stopped. It starts now. */
  constructor(socket: Duplex) {
    this.#socket = socket.setEncoding("latin1");
    let text = "";
    socket.on("data", (chunk: string) => {
      const parts = (text + chunk).split("#");
      text = parts.pop() ?? "";
      const bodies = parts.map((part) => part.slice(part.indexOf("$") + 1));
      this.hasShutDown ||= bodies.some((body) => body.startsWith(SHUT_DOWN));
      this.#replies.push(...bodies);
      this.#events.emit("change");
    });
    // How QEMU ended tells the story.
    socket.on("error", () => undefined).on("close", () => this.#events.emit("change"));
    socket.write(packet("c"));
  }

  async #ask(text: string, count: number): Promise<string[]> {
    this.#socket.write(text);
    while (this.#replies.length < count) {
      if (this.#socket.destroyed) throw new RigError("QEMU stopped while its memory was in use.");
      await once(this.#events, "change");
    }
    return this.#replies.splice(0, count);
  }

  /** Stops the core for as long as the commands take. */
  async #whileStopped(range: Range, command: (chunk: Range) => string): Promise<string[]> {
    await this.#ask(INTERRUPT, 1);
    const chunks = chunksOf(range);
    const replies = await this.#ask(chunks.map((chunk) => packet(command(chunk))).join(""), chunks.length);
    this.#socket.write(packet("c"));
    if (replies.some((reply) => /^E\d\d$/.test(reply)))
      throw new RigError(`QEMU has no memory at ${formatAddress(range.address)}. Check "layout".`);
    return replies;
  }

  async read(range: Range): Promise<Buffer> {
    const replies = await this.#whileStopped(
      range,
      ({ address, size }) => `m${address.toString(16)},${size.toString(16)}`,
    );
    return Buffer.from(replies.join(""), "hex");
  }

  async write(start: number, data: Uint8Array): Promise<void> {
    await this.#whileStopped({ address: start, size: data.length }, ({ address, size }) => {
      const hex = Buffer.from(data.subarray(address - start, address - start + size)).toString("hex");
      return `M${address.toString(16)},${size.toString(16)}:${hex}`;
    });
  }
}
