import { stripVTControlCharacters } from "node:util";
import { asPrinted, isRecord } from "../../formats/console-records.ts";
import { parsePattern, type Pattern } from "../../settings/patterns.ts";
import type { VerdictSettings } from "../../settings/run.ts";
import type { Matcher } from "../matcher.ts";
import { type CodePlace, failed, type Reading } from "../../report/run/outcome.ts";
import { PROFILES } from "../profiles.ts";
import { explainStatus } from "./status.ts";

const SHOWN_CHARACTERS = 2000;
/** Long enough for a fault's registers, or a complaint that follows the last expected line. */
export const SETTLE_SECONDS = 0.5;
const LISTEN_SECONDS = 2;
/** Hexadecimal payloads, in which any word of the letters a to f may turn up. */
const PAYLOAD = /^et-cm33 (data|message)\b/;

export interface Patterns {
  expect: Pattern[];
  reject: Pattern[];
  microseconds?: RegExp;
}

export interface Evidence {
  output: string;
  /** An app's messages, each of which counts as a line. */
  replies?: readonly string[];
  /** Why lines may be missing. */
  loss?: string;
  /** With no verdict to rest on, words in the records that any start prints must not make a pass. */
  needsOwnWords?: boolean;
}

export function patternsOf(settings: VerdictSettings): Patterns {
  const profile = settings.expectProfile && PROFILES[settings.expectProfile];
  return {
    expect: [...(profile?.expect.map(parsePattern) ?? []), ...settings.expect],
    reject: [...(profile?.reject.map(parsePattern) ?? []), ...settings.reject],
    microseconds: profile?.microseconds,
  };
}

function faultIn(output: string): CodePlace[] | undefined {
  const places = (["PC", "LR"] as const).flatMap((register) => {
    const digits = new RegExp(`\\b${register} ?[=:] ?(?:0x)?([\\da-f]{8})\\b`, "i").exec(output)?.[1];
    return digits === undefined ? [] : [{ register, address: parseInt(digits, 16) }];
  });
  return places.length > 0 ? places : undefined;
}

/** Finds a pattern in lines as a terminal shows them, unless it looks for a colour code itself. */
function searcher(lines: string[], matcher: Matcher): (pattern: Pattern) => Promise<string | undefined> {
  const raw = lines.map(asPrinted);
  const shown = raw.map((line) => (line.includes("\x1b") ? stripVTControlCharacters(line) : line));
  return async (pattern) => {
    const line = shown[await matcher.find(pattern, /\\(x|u00)1b/i.test(pattern.source) ? raw : shown)];
    const from = Math.max(0, (line?.indexOf(pattern.source) ?? 0) - SHOWN_CHARACTERS / 2);
    return line?.slice(from, from + SHOWN_CHARACTERS);
  };
}

/** Judges by patterns alone. */
export async function readPatterns(
  evidence: Evidence,
  patterns: Patterns,
  matcher: Matcher,
): Promise<Reading> {
  const { output, replies = [], loss, needsOwnWords } = evidence;
  const lines = [...output.split(/[\r\n]+/).filter((line) => !PAYLOAD.test(line)), ...replies];
  const findAnywhere = searcher(lines, matcher);
  for (const pattern of patterns.reject) {
    const rejected = await findAnywhere(pattern);
    if (rejected === undefined) continue;
    const message = `The firmware printed: ${explainStatus(rejected.trim())}`;
    return { outcome: { ...failed(message), fault: faultIn(output) }, holdSeconds: SETTLE_SECONDS };
  }
  const isOwn = (line: string): boolean => !isRecord(line) || line.startsWith("et-cm33 check ");
  const find = needsOwnWords ? searcher(lines.filter(isOwn), matcher) : findAnywhere;
  const missing: string[] = [];
  for (const pattern of patterns.expect) {
    if ((await find(pattern)) === undefined) missing.push(`"${pattern.source}"`);
  }
  if (missing.length > 0) {
    const message = `The firmware did not print ${missing.join(", ")}.`;
    return { outcome: failed([message, loss].filter(Boolean).join(" ")), holdSeconds: Infinity };
  }
  if (loss !== undefined && patterns.reject.length > 0)
    return { outcome: failed(`A rejected line may have been lost. ${loss}`), holdSeconds: SETTLE_SECONDS };
  if (patterns.expect.length === 0) {
    const message =
      'The firmware was loaded, and there is nothing to expect of it. Give "expect" to get a pass.';
    return { outcome: { verdict: "flashed", message }, holdSeconds: LISTEN_SECONDS };
  }
  const microseconds = patterns.microseconds?.exec(output)?.[1];
  return {
    outcome: {
      verdict: "pass",
      message: "The firmware printed all that was expected, and nothing that is rejected.",
      inferenceSeconds: microseconds === undefined ? undefined : Number(microseconds) / 1e6,
    },
    holdSeconds: SETTLE_SECONDS,
  };
}
