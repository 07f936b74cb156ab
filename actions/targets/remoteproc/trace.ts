import type { Elf } from "../../formats/elf.ts";
import { FirmwareError } from "../../formats/errors.ts";
import { parseResourceTable, RESOURCE_TABLE_SECTION } from "../../formats/resource-table.ts";
import { formatBytes, roundUp } from "../../formats/units.ts";
import type { Range } from "../../formats/ranges.ts";

const MAX_TRACE_BYTES = 16 * 1024 * 1024;
const PT_LOAD = 1;
const PROGRAM_HEADER_BYTES = 32;
const AT = { programHeaders: 28, programHeaderSize: 42, programHeaderCount: 44 };
const VECTORS = 16;
/** A branch to itself. A `wfi` would enter whatever power mode an earlier firmware chose. */
const SPIN = 0xe7fee7fe;
/** arm64 copies a short text in words of up to this size, and TCM is Device memory to it. */
export const TRACE_ALIGNMENT = 8;

function words(values: readonly number[]): Buffer {
  const bytes = Buffer.alloc(4 * values.length);
  values.forEach((value, index) => bytes.writeUInt32LE(value, 4 * index));
  return bytes;
}

/**
 * A firmware that only empties the trace buffer. A stop leaves the core's memory as it is, so without
 * this, firmware that dies early would seem to have printed what the last run did.
 *
 * It keeps the sections of `elf`, where the kernel finds the boot address and the resource table. Its
 * two segments are a vector table with an endless loop, and zeros for the buffer.
 */
export function traceEraser(elf: Elf, trace: Range): Buffer {
  const start =
    elf.section(".interrupts")?.address ??
    Math.min(...elf.segments.filter(({ loadable }) => loadable).map(({ loadAddress }) => loadAddress));
  const loop = start + 4 * VECTORS + 1;
  const code = words([elf.wordAt(start) ?? 0, ...new Array<number>(VECTORS - 1).fill(loop), SPIN]);
  const offset = roundUp(elf.bytes.length, 4);
  const zerosOffset = offset + code.length + 2 * PROGRAM_HEADER_BYTES;
  const eraser = Buffer.concat([
    Buffer.concat([elf.bytes], offset),
    code,
    words([PT_LOAD, offset, start, start, code.length, code.length, 5, 4]),
    words([PT_LOAD, zerosOffset, trace.address, trace.address, trace.size, trace.size, 6, 1]),
    Buffer.alloc(trace.size),
  ]);
  eraser.writeUInt32LE(offset + code.length, AT.programHeaders);
  eraser.writeUInt16LE(PROGRAM_HEADER_BYTES, AT.programHeaderSize);
  eraser.writeUInt16LE(2, AT.programHeaderCount);
  return eraser;
}

/** Room for one more line of ordinary length. */
const LINE_BYTES = 128;

/** An app's trace after its oldest lines have made way: its first lines, how many bytes have gone, and the rest. */
const SCROLLED = /^([^]{0,255}\n)et-cm33 scrolled bytes=(\d{10})\n/;

/** Joins reads of a trace buffer, which firmware may rewind or scroll, into one text that only grows. */
export class TraceHistory {
  #text = "";
  /** The latest read, and how many bytes the firmware had written by then. One character is one byte. */
  #latest = "";
  #written = 0;
  #lost = 0;

  add(snapshot: Buffer): string {
    const read = snapshot.toString("latin1");
    // Our own trace reads empty while it scrolls.
    if (read !== "" || !this.#latest.startsWith("et-cm33 ")) this.#join(read);
    return Buffer.from(this.#text, "latin1").toString();
  }

  #endLine(): void {
    if (!this.#text.endsWith("\n")) this.#text += "\n";
  }

  #join(read: string): void {
    const [opening = "", pinned = "", gone = "0"] = SCROLLED.exec(read) ?? [];
    const rest = read.slice(opening.length);
    const start = pinned.length + Number(gone);
    const end = start + rest.length;
    const hasGrown =
      opening === ""
        ? read.startsWith(this.#latest)
        : end >= this.#written && pinned.startsWith(this.#latest.slice(0, pinned.length));
    if (!hasGrown) {
      this.#endLine();
      this.#written = 0;
    }
    this.#text += pinned.slice(this.#written);
    const unread = start - Math.max(this.#written, pinned.length);
    if (unread > 0) {
      this.#endLine();
      this.#text += `et-cm33 lost bytes=${unread}\n`;
      this.#lost += unread;
    }
    this.#text += rest.slice(Math.max(0, this.#written - start));
    this.#latest = read;
    this.#written = end;
  }

  loss(size: number): string | undefined {
    if (this.#lost > 0)
      return `The app printed faster than its trace was read, and ${formatBytes(this.#lost)} scrolled away unread. Print less.`;
    if (SCROLLED.test(this.#latest) || this.#latest.length < size - Math.min(LINE_BYTES, size / 4))
      return undefined;
    return `The trace buffer is full (${this.#latest.length} of ${size} bytes), and drops what does not fit. Print less, or enlarge it.`;
  }
}

/** The buffer that the kernel shows as trace0. */
export function traceBufferOf(elf: Elf): Range | undefined {
  const section = elf.section(RESOURCE_TABLE_SECTION);
  const table = section && parseResourceTable(elf.sectionBytes(section));
  const trace = table && "traces" in table ? table.traces[0] : undefined;
  if (trace && trace.size > MAX_TRACE_BYTES)
    throw new FirmwareError(
      `The resource table gives the trace ${formatBytes(trace.size)}. Correct its length.`,
    );
  return trace;
}
