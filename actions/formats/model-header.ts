import { UserError } from "./errors.ts";
import { hasProgramIdentifier } from "./pte/identify.ts";

export interface HeaderPlacement {
  section?: string;
  alignment: number;
}

const BYTES_PER_LINE = 16;
/** Of comments, and of braces. Text with more is no header, and would take long to rule out. */
const MOST_PIECES = 2_000_000;
const CELLS = Array.from({ length: 256 }, (_, byte) => ` 0x${byte.toString(16).padStart(2, "0")},`);

/** A C header that defines `model_pte`, the name that ExecuTorch's and NXP's examples use. */
export function writeModelHeader(bytes: Uint8Array, { section, alignment }: HeaderPlacement): string {
  const attributes = [...(section ? [`section("${section}")`] : []), `aligned(${alignment})`].join(", ");
  const lines = [
    "/* An ExecuTorch program, written by et-cm33. */",
    "#pragma once",
    "",
    "#include <stdint.h>",
    "",
    `__attribute__((${attributes})) static const uint8_t model_pte[${bytes.length}] = {`,
  ];
  for (let at = 0; at < bytes.length; at += BYTES_PER_LINE)
    lines.push(` ${Array.from(bytes.subarray(at, at + BYTES_PER_LINE), (byte) => CELLS[byte]).join("")}`);
  return `${lines.join("\n")}\n};\n`;
}

/** Drops comments and preprocessor lines. An unclosed comment runs to the end, as for a compiler. */
function stripNonCode(text: string): string {
  const parts: string[] = [];
  const opening = /\/\*|\/\/|#/g;
  let at = 0;
  for (let match; parts.length < MOST_PIECES && (match = opening.exec(text)); opening.lastIndex = at) {
    parts.push(text.slice(at, match.index));
    const closing = match[0] === "/*" ? "*/" : "\n";
    const end = text.indexOf(closing, opening.lastIndex);
    at = end === -1 ? text.length : end + closing.length;
  }
  return [...parts, text.slice(at)].join(" ");
}

/** Reads byte literals from `start`, and stops at the first thing that is not one. */
function readBytes(code: string, start: number, into: Uint8Array): { length: number; end: number } {
  const literal = /\s*(?:\([a-z\d_ ]{1,20}\) ?)?(-?)(0x[\da-f]{1,8}|\d{1,4})u?\s*(?:,|(?=\}))/iy;
  let [length, end] = [0, start];
  literal.lastIndex = start;
  for (let match; (match = literal.exec(code)); end = literal.lastIndex) {
    const [, sign, digits = ""] = match;
    const value = /^0\d/.test(digits) ? parseInt(digits, 8) : Number(digits);
    if (value > (sign ? 128 : 255)) break;
    into[length++] = sign ? -value : value;
  }
  return { length, end };
}

/**
 * The bytes of the array in a C header, as `xxd -i` or any of ExecuTorch's scripts write it. Of several
 * arrays, the one that is a program. Undefined when the text holds no array of bytes.
 */
export function readModelHeader(text: string, name: string): Uint8Array | undefined {
  const code = stripNonCode(text.includes("\n") ? text : text.split("\r", MOST_PIECES).join("\n"));
  const scratch = new Uint8Array(code.length >> 1);
  let program: Uint8Array | undefined;
  let longest: Uint8Array | undefined;
  for (
    let open = -1, count = 0;
    count < MOST_PIECES && (open = code.indexOf("{", open + 1)) !== -1;
    count++
  ) {
    const { length, end } = readBytes(code, open + 1, scratch);
    if (length < 8) continue;
    const bytes = scratch.slice(0, length);
    if (length > (longest?.length ?? 0)) longest = bytes;
    if (!hasProgramIdentifier(bytes)) continue;
    const rest = code.slice(end, end + 4096).trim();
    if (!rest.startsWith("}")) {
      const problem = /^\w*$/.test(rest)
        ? "truncated: its array is never closed"
        : `corrupt: after ${length} bytes its array holds "${rest.slice(0, 12).split(/\s/)[0] ?? ""}", which is not a byte`;
      throw new UserError(`The model header ${name} is ${problem}. Write it again from the .pte.`);
    }
    if (program) throw new UserError(`The header ${name} holds several models. Give each a file of its own.`);
    program = bytes;
  }
  return program ?? longest;
}
