import { UserError } from "../formats/errors.ts";
import { MAX_MESSAGE_BYTES } from "../formats/console-messages.ts";
import { parseSize } from "../formats/units.ts";
import { parsePath } from "./input.ts";
import { parsePattern, type Pattern, verbatimList } from "./patterns.ts";

const TOO_LONG = `A message holds ${MAX_MESSAGE_BYTES} bytes. Use "send-file" for more.`;

/** A file for the layout's `frames`. */
export interface Fill {
  frame: string;
  offset: number;
}

/** A reply's bytes. Undefined stands for any byte. */
export interface HexReply {
  source: string;
  bytes: (number | undefined)[];
}

export type MessageStep =
  { text: string; data?: Buffer } | { file: string } | Fill | { reply: Pattern } | { hexReply: HexReply };

function parseHex(text: string, allowsAny: boolean): (number | undefined)[] {
  const words = text
    .trim()
    .split(/[\s,:]+/)
    .map((word) => word.replace(/^0x(?=..$)/i, ""));
  const pairs = allowsAny ? /^([\da-f]{2}|\?\?)+$/i : /^([\da-f]{2})+$/i;
  if (!words.every((word) => pairs.test(word)))
    throw new UserError(
      `"${text.slice(0, 60)}" is not bytes. Write two digits for each, in the order of memory, such as "2A 00"${allowsAny ? ', and "??" for any' : ""}.`,
    );
  const bytes = words.join("").match(/../g) ?? [];
  if (bytes.length > MAX_MESSAGE_BYTES) throw new UserError(TOO_LONG);
  return bytes.map((pair) => (pair === "??" ? undefined : parseInt(pair, 16)));
}

function parseFill(text: string, base: string): Fill {
  const [, file = text, offset = "0"] = /^(.+?)\s+at\s+(\d\w*)$/.exec(text) ?? [];
  return { frame: parsePath(file, base), offset: parseSize(offset) };
}

function parseStep(line: string, base: string): MessageStep {
  const [, verb, rest = ""] =
    /^(?:- +)?(send|send-file|send-hex|fill|expect|expect-hex):?\s+(.+)$/.exec(line) ?? [];
  if (verb === "expect") return { reply: parsePattern(rest) };
  if (verb === "expect-hex") return { hexReply: { source: rest, bytes: parseHex(rest, true) } };
  if (verb === "send-hex") return { text: rest, data: Buffer.from(parseHex(rest, false).map(Number)) };
  if (verb === "send-file") return { file: parsePath(rest, base) };
  if (verb === "fill") return parseFill(rest, base);
  if (verb === undefined)
    throw new UserError(
      `"${line.slice(0, 60)}" is no step. Write "send TEXT", "send-file PATH", "fill PATH" or "expect PATTERN".`,
    );
  if (Buffer.byteLength(rest) > MAX_MESSAGE_BYTES) throw new UserError(TOO_LONG);
  return { text: rest };
}

export const messagesInput = verbatimList(
  "A conversation with the firmware, in order: `send TEXT`, `send-file PATH`, `fill PATH` for the layout's `frames`, and `expect PATTERN` for a reply. `send-hex` and `expect-hex` take bytes, such as `2A 00`.",
  parseStep,
);
