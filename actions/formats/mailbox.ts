// The host's side of firmware/runner/include/et_cm33/mailbox_format.h. docs/internals/runner.md has the layout.
import { randomBytes } from "node:crypto";
import { crc32 } from "node:zlib";
import { roundUp } from "./units.ts";

const REQUEST_MAGIC = "ETRQ";
const REPLY_MAGIC = "ETRP";
export const MAILBOX_VERSION = 2;
const HEADER_BYTES = 48;
const TENSOR_HEADER_BYTES = 16;
const ALIGNMENT = 16;
const DEFAULT_METHOD = 0xffffffff;
const SLOT_ALIGNMENT = 32;
const FLAGS = { replyOnConsole: 1, reset: 2, more: 4 };
const AT = {
  version: 4,
  bytes: 8,
  crc32: 12,
  runId: 16,
  modelBytes: 24,
  modelCrc32: 28,
  tensorCount: 32,
  method: 36,
  flags: 40,
  next: 44,
};

export interface Request {
  /** 16 hexadecimal digits, from `newRunId`. */
  runId: string;
  /** The model that the firmware must find, at its address or embedded. */
  model?: Uint8Array;
  /** An index into the model's methods. Default: `forward`, or else the first. */
  method?: number;
  /** The raw bytes of each tensor input. With none, the firmware fills its inputs with ones. */
  inputs?: readonly Uint8Array[];
  /** Also print the reply as `data` records. A request that came by UART always gets them. */
  replyOnConsole?: boolean;
}

/** One inference of a batch. */
export interface Call {
  inputs: readonly Uint8Array[];
  /** Put the model's state back to its initial values first. */
  reset?: boolean;
}

/** What the requests of a batch have in common. */
export interface BatchHeader extends Omit<Request, "inputs"> {
  version: number;
  /** Another batch follows in this start. */
  hasMore?: boolean;
}

export interface Reply {
  runId: string;
  /** `dtype` is ExecuTorch's ScalarType number. */
  outputs: { dtype: number; data: Buffer }[];
}

export function newRunId(): string {
  return randomBytes(8).toString("hex");
}

/** A checksum as the firmware prints it: CRC-32, in 8 hexadecimal digits. */
export function checksum(bytes: Uint8Array | string): string {
  return crc32(bytes).toString(16).padStart(8, "0");
}

function tensorSpan(bytes: number): number {
  return TENSOR_HEADER_BYTES + roundUp(bytes, ALIGNMENT);
}

/** The length of a request or a reply with tensors of these sizes. */
export function messageBytes(tensorBytes: readonly number[]): number {
  return tensorBytes.reduce((total, bytes) => total + tensorSpan(bytes), HEADER_BYTES);
}

/** The room of one request in a batch, which its reply then takes. */
export function slotBytes(requestBytes: number, replyBytes: number): number {
  return roundUp(Math.max(requestBytes, replyBytes), SLOT_ALIGNMENT);
}

export function encodeBatch(calls: readonly Call[], slot: number, header: BatchHeader): Buffer {
  const { runId, version, model, method, replyOnConsole, hasMore } = header;
  const modelCrc32 = model ? crc32(model) : 0;
  const requests = calls.map(({ inputs, reset }, index) => {
    const isLast = index === calls.length - 1;
    const length = messageBytes(inputs.map((input) => input.length));
    const message = Buffer.alloc(isLast ? length : slot);
    const flags =
      (replyOnConsole ? FLAGS.replyOnConsole : 0) |
      (reset ? FLAGS.reset : 0) |
      (isLast && hasMore ? FLAGS.more : 0);
    message.write(REQUEST_MAGIC, "latin1");
    message.writeUInt32LE(version, AT.version);
    message.writeUInt32LE(length, AT.bytes);
    message.write(runId, AT.runId, 8, "hex");
    message.writeUInt32LE(model?.length ?? 0, AT.modelBytes);
    message.writeUInt32LE(modelCrc32, AT.modelCrc32);
    message.writeUInt32LE(inputs.length, AT.tensorCount);
    message.writeUInt32LE(method ?? DEFAULT_METHOD, AT.method);
    message.writeUInt32LE(flags, AT.flags);
    message.writeUInt32LE(isLast ? 0 : slot, AT.next);
    let offset = HEADER_BYTES;
    for (const input of inputs) {
      message.writeUInt32LE(input.length, offset);
      message.set(input, offset + TENSOR_HEADER_BYTES);
      offset += tensorSpan(input.length);
    }
    message.writeUInt32LE(crc32(message.subarray(AT.runId, length)), AT.crc32);
    return message;
  });
  return Buffer.concat(requests);
}

/** A lone request. */
export function encodeRequest({ inputs = [], ...header }: Request, version = MAILBOX_VERSION): Buffer {
  return encodeBatch([{ inputs }], 0, { ...header, version });
}

/** Where each of `count` replies starts, when they were printed back to back. */
export function splitReplies(bytes: Buffer, count: number): Buffer[] {
  let rest = bytes;
  return Array.from({ length: count }, () => {
    const reply = rest;
    rest = rest.subarray(rest.length < HEADER_BYTES ? 0 : rest.readUInt32LE(AT.bytes));
    return reply;
  });
}

/** Reads the reply at the start of `bytes`, or says what is wrong with it. */
export function decodeReply(bytes: Uint8Array): Reply | { problem: string } {
  const memory = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  if (memory.length < HEADER_BYTES || memory.toString("latin1", 0, 4) !== REPLY_MAGIC)
    return { problem: "the mailbox holds no reply" };
  const version = memory.readUInt32LE(AT.version);
  if (version < 1 || version > MAILBOX_VERSION)
    return { problem: `the reply has version ${version}, and this et-cm33 reads ${MAILBOX_VERSION}` };
  const length = memory.readUInt32LE(AT.bytes);
  if (length < HEADER_BYTES || length > memory.length) return { problem: "the reply is cut short" };
  const message = memory.subarray(0, length);
  if (crc32(message.subarray(AT.runId)) !== message.readUInt32LE(AT.crc32))
    return { problem: "the reply does not match its checksum" };

  const outputs: Reply["outputs"] = [];
  let offset = HEADER_BYTES;
  for (let left = message.readUInt32LE(AT.tensorCount); left > 0; left--) {
    const start = offset + TENSOR_HEADER_BYTES;
    if (start > length || start + message.readUInt32LE(offset) > length)
      return { problem: "an output runs past the end of the reply" };
    const data = message.subarray(start, start + message.readUInt32LE(offset));
    outputs.push({ dtype: message.readUInt32LE(offset + 4), data });
    offset += tensorSpan(data.length);
  }
  return { runId: message.toString("hex", AT.runId, AT.runId + 8), outputs };
}
