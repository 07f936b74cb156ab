import { githubToken } from "./common.ts";
import { type Input, settings, single, text, toggle, type Values, withDefault } from "./input.ts";

function leavesOf(value: unknown): string[] {
  if (typeof value === "object") return Object.values(value ?? {}).flatMap(leavesOf);
  return [typeof value === "string" ? value : JSON.stringify(value)];
}

/** The manifest's default is the job's matrix as JSON, whose values make the name. */
function parseReportName(name: string): string[] {
  try {
    return /^(\{|null$)/.test(name) ? leavesOf(JSON.parse(name)) : [name];
  } catch {
    return [name];
  }
}

export const reportName: Input<string[] | undefined> = {
  ...single(
    "Tells several builds for one board apart, in comments, baselines and artifact names. Default: the job's matrix values.",
    parseReportName,
  ),
  actionDefault: "${{ toJSON(matrix) }}",
};

export const reviewSettings = {
  ...settings({
    acceptGrowthLabel: withDefault(
      text(
        "The pull-request label that accepts growth in size and time past `max-growth`. It lifts no other limit.",
      ),
      "accept-growth",
    ),
    acceptAccuracyLossLabel: withDefault(
      text(
        "The pull-request label that accepts a loss of accuracy against the base. It lifts no other limit.",
      ),
      "accept-accuracy-loss",
    ),
  }),
  reportName,
  comment: toggle(
    "Keep a comment with the results on the pull request. `false` also silences report.yml.",
    true,
  ),
  githubToken,
};

export type ReviewSettings = Values<typeof reviewSettings>;
