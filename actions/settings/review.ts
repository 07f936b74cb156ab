import { githubToken } from "./common.ts";
import { type Input, settings, single, text, type Values, withDefault } from "./input.ts";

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
      text("The pull-request label that accepts growth past `max-growth`. It lifts no other limit."),
      "accept-growth",
    ),
  }),
  reportName,
  githubToken,
};

export type ReviewSettings = Values<typeof reviewSettings>;
