import { formatBytes, formatMilliseconds } from "../formats/units.ts";
import { publicName } from "../settings/input.ts";
import type { UseLimit, VerdictSettings } from "../settings/run.ts";
import type { MemoryUse, Outcome } from "../report/run/outcome.ts";

function overuse(name: string, uses: MemoryUse[], limit: UseLimit | undefined): string[] {
  if (limit && uses.length === 0) return [`"${name}" is set, and the firmware did not report that use.`];
  return uses.flatMap(({ name: pool, used, size }) => {
    const what = pool === "stack" ? "stack" : `${pool} pool`;
    if (used > size)
      return `The ${what} reached ${formatBytes(used)}, and the board's has ${formatBytes(size)}. Give it more with "layout".`;
    if (!limit) return [];
    const allowed = "bytes" in limit ? limit.bytes : Math.floor((size * limit.percent) / 100);
    return used <= allowed
      ? []
      : `The ${what} reached ${formatBytes(used)} of ${formatBytes(size)}, and "${name}" allows ${formatBytes(allowed)}.`;
  });
}

function overtime(seconds: number | undefined, limit: number | undefined): string[] {
  if (limit === undefined) return [];
  if (seconds === undefined) return ['"max-inference-time" is set, and the firmware reported no time.'];
  if (seconds <= limit) return [];
  return [
    `The inference took ${formatMilliseconds(seconds)}, and "max-inference-time" allows ${formatMilliseconds(limit)}.`,
  ];
}

/** Turns a pass into a failure when it is over a limit, or does not show that it is within one. */
export function applyLimits(outcome: Outcome, settings: VerdictSettings): Outcome {
  if (outcome.verdict !== "pass") return outcome;
  const memory = outcome.memory ?? [];
  const problems = [
    ...overtime(outcome.inferenceSeconds, settings.maxInferenceTime),
    ...overuse(
      "max-stack-use",
      memory.filter(({ name }) => name === "stack"),
      settings.maxStackUse,
    ),
    // The planned pool's use is fixed at export, so check-firmware has judged it.
    ...overuse(
      "max-pool-use",
      memory.filter(({ name }) => name !== "stack" && name !== "planned"),
      settings.maxPoolUse,
    ),
  ];
  return problems.length === 0 ? outcome : { ...outcome, verdict: "fail", message: problems.join("\n") };
}

const CHECKS = [
  "input",
  "expectedOutput",
  "testSet",
  "minAccuracy",
  "maxAccuracyDrop",
  "expect",
  "reject",
  "expectProfile",
  "messages",
  "maxInferenceTime",
  "maxStackUse",
  "maxPoolUse",
] as const;

/** The names of the inputs that are set, and that only a run can honour. */
export function givenChecks(settings: VerdictSettings): string[] {
  return CHECKS.filter((key) => [settings[key] ?? []].flat().length > 0).map(publicName);
}

/** Those that this run cannot vouch for. */
export function uncheckedLimits(settings: VerdictSettings, emulated: boolean, isJudged: boolean): string[] {
  return givenChecks(settings).filter((name) => !isJudged || (emulated && name === "max-inference-time"));
}
