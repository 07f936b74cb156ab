import { UserError } from "../formats/errors.ts";
import { MAX_MESSAGE_BYTES } from "../formats/console-messages.ts";
import { parseSize } from "../formats/units.ts";
import { parsePath } from "./input.ts";
import { parsePattern, type Pattern, verbatimList } from "./patterns.ts";

/** A file for the layout's `frames`. */
export interface Fill {
  frame: string;
  offset: number;
}

export type MessageStep = { text: string } | { file: string } | Fill | { reply: Pattern };

function parseFill(text: string, base: string): Fill {
  const [, file = text, offset = "0"] = /^(.+?)\s+at\s+(\d\w*)$/.exec(text) ?? [];
  return { frame: parsePath(file, base), offset: parseSize(offset) };
}

function parseStep(line: string, base: string): MessageStep {
  const [, verb, rest = ""] = /^(?:- +)?(send|send-file|fill|expect):?\s+(.+)$/.exec(line) ?? [];
  if (verb === "expect") return { reply: parsePattern(rest) };
  if (verb === "send-file") return { file: parsePath(rest, base) };
  if (verb === "fill") return parseFill(rest, base);
  if (verb === undefined)
    throw new UserError(
      `"${line.slice(0, 60)}" is no step. Write "send TEXT", "send-file PATH", "fill PATH" or "expect PATTERN".`,
    );
  if (Buffer.byteLength(rest) > MAX_MESSAGE_BYTES)
    throw new UserError(`A message holds ${MAX_MESSAGE_BYTES} bytes. Use "send-file" for more.`);
  return { text: rest };
}

export const messagesInput = verbatimList(
  "A conversation with the firmware, in order: `send TEXT`, `send-file PATH`, `fill PATH` for the layout's `frames`, and `expect PATTERN` for a reply.",
  parseStep,
);
