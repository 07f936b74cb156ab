// What happens on a pin or a UART, one step after another.
import { UserError } from "../../formats/errors.ts";
import { parsePath } from "../input.ts";
import { parseTime } from "./values.ts";

export interface PinScript {
  levels: { high: boolean; at: number }[];
  expected: { source: string; high: boolean; at?: number; by?: number }[];
}

export type TerminalStep = { type: Buffer } | { file: string } | { expect: Buffer } | { wait: number };

export function parsePinSteps(steps: string[]): PinScript {
  const script: PinScript = { levels: [], expected: [] };
  const latest = { level: -1, expectation: -1 };
  for (const source of steps
    .flatMap((step) => step.split(/[,\n]/))
    .map((step) => step.trim())
    .filter(Boolean)) {
    const [, expects, level, word, when] =
      /^(expect +)?(high|low|1|0)(?: +(at|by) +(.+))?$/i.exec(source) ?? [];
    const isDeadline = word?.toLowerCase() === "by";
    if (level === undefined || (isDeadline && !expects))
      throw new UserError(
        `"${source}" is no step. Write "high", "low at 100ms", "expect high", "expect low at 1s" or "expect high by 2s".`,
      );
    const high = /high|1/i.test(level);
    const time = when === undefined ? undefined : parseTime(when);
    const [kind, at] = expects ? (["expectation", time] as const) : (["level", time ?? 0] as const);
    if (at !== undefined && at <= latest[kind])
      throw new UserError(
        `"${source}" must come later than the ${kind} before it. Times count from the start.`,
      );
    latest[kind] = at ?? latest[kind];
    if (expects) script.expected.push({ source, high, [isDeadline ? "by" : "at"]: time });
    else script.levels.push({ high, at: at ?? 0 });
  }
  if (script.levels.length + script.expected.length === 0)
    throw new UserError('Give a level, such as "high".');
  return script;
}

const ESCAPES: Partial<Record<string, string>> = { r: "\r", n: "\n", t: "\t", "\\": "\\" };

function bytesOf(text: string): Buffer {
  const parts = text.split(/(\\x[\da-fA-F]{2}|\\[rnt\\])/);
  return Buffer.concat(
    parts.map((part, index) =>
      index % 2 === 0
        ? Buffer.from(part)
        : part.length === 4
          ? Buffer.from(part.slice(2), "hex")
          : Buffer.from(ESCAPES[part.slice(1)] ?? ""),
    ),
  );
}

export function parseTerminalStep(step: string, base: string): TerminalStep {
  const [, verb, rest = ""] = /^(type|type-file|expect|wait) (.+)$/s.exec(step) ?? [];
  if (verb === "type") return { type: bytesOf(rest) };
  if (verb === "expect") return { expect: bytesOf(rest) };
  if (verb === "wait") return { wait: parseTime(rest.trim()) };
  if (verb === "type-file") return { file: parsePath(rest.trim(), base) };
  throw new UserError(
    `"${step.slice(0, 60)}" is no step. Write "type TEXT", "type-file PATH", "expect TEXT" or "wait 100ms".`,
  );
}
