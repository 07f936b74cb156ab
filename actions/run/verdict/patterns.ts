import { parsePattern, type Pattern, type VerdictSettings } from "../../settings/run.ts";
import { type CodePlace, failed, type Reading } from "./outcome.ts";
import { PROFILES } from "./profiles.ts";
import { explainStatus } from "./status.ts";

const MAX_LINE = 2000;
/** Long enough for a fault's registers, or a complaint that follows the last expected line. */
const SETTLE_SECONDS = 0.5;
const LISTEN_SECONDS = 2;

export interface Patterns {
  expect: Pattern[];
  reject: Pattern[];
  microseconds?: RegExp;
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

/** Judges by patterns alone. `loss` says why lines may be missing. */
export function readPatterns(output: string, patterns: Patterns, loss?: string): Reading {
  // In pieces that overlap, so that a console with no line ends costs linear time and hides nothing.
  const lines = output
    .split(/[\r\n]+/)
    .flatMap((line) =>
      line.length <= MAX_LINE
        ? line
        : Array.from({ length: Math.ceil((2 * line.length) / MAX_LINE) }, (_, piece) =>
            line.slice((piece * MAX_LINE) / 2, (piece * MAX_LINE) / 2 + MAX_LINE),
          ),
    );
  const rejected = lines.find((line) => patterns.reject.some(({ expression }) => expression.test(line)));
  if (rejected !== undefined) {
    const message = `The firmware printed: ${explainStatus(rejected.trim())}`;
    return { outcome: { ...failed(message), fault: faultIn(output) }, holdSeconds: SETTLE_SECONDS };
  }
  if (patterns.expect.length === 0) {
    const message =
      'The firmware was loaded, and there is nothing to expect of it. Give "expect" to get a pass.';
    return { outcome: { verdict: "flashed", message }, holdSeconds: LISTEN_SECONDS };
  }
  const missing = patterns.expect.filter(({ expression }) => !lines.some((line) => expression.test(line)));
  if (missing.length > 0) {
    const message = `The firmware did not print ${missing.map(({ source }) => `"${source}"`).join(", ")}.`;
    return { outcome: failed([message, loss].filter(Boolean).join(" ")), holdSeconds: Infinity };
  }
  if (loss !== undefined && patterns.reject.length > 0)
    return { outcome: failed(`A rejected line may have been lost. ${loss}`), holdSeconds: SETTLE_SECONDS };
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
