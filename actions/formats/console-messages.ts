// An app's messages on a UART. firmware/messages/console.cpp is the other side.
import { crc32 } from "node:zlib";

/** The longest message, on a UART and over RPMsg. */
export const MAX_MESSAGE_BYTES = 496;

/** The message with this number, as the firmware reads it. */
export function encodeFrame(message: Uint8Array, number: number): Buffer {
  const frame = Buffer.concat([Buffer.from("ETMS"), Buffer.alloc(8), message]);
  frame.writeUInt16LE(number % 0x10000, 8);
  frame.writeUInt16LE(message.length, 10);
  frame.writeUInt32LE(crc32(frame.subarray(8)), 4);
  return frame;
}

/** Reads a console's text as it grows. */
export class FrameReader {
  #offset = 0;
  #parts: Buffer[] = [];

  /** What is new in `text`: whole messages, and the numbers of those that the firmware asks for. */
  read(text: string): { messages: Buffer[]; asked: number[] } {
    const end = text.lastIndexOf("\n") + 1;
    const lines = text.slice(this.#offset, end);
    this.#offset = end;
    const messages: Buffer[] = [];
    for (const [, left, hex = ""] of lines.matchAll(/^et-cm33 message left=(\d+): ([\da-f]+)\r?$/gm)) {
      this.#parts.push(Buffer.from(hex, "hex"));
      if (left === "0") messages.push(Buffer.concat(this.#parts.splice(0)));
    }
    const asked = [...lines.matchAll(/^et-cm33 listening next=(\d+)\r?$/gm)].map(([, next]) => Number(next));
    return { messages, asked };
  }
}
