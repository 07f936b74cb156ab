import { areasInUse, figuresOf } from "./queries.ts";
import { MAX_HISTORY, type MemoryReport, type PastBuild } from "./document.ts";

/** A build as one point of a chart. */
export function summarise(report: MemoryReport): PastBuild {
  return {
    commit: report.commit,
    used: Object.fromEntries(areasInUse(report).map(({ name, used }) => [name, used])),
    figures: Object.fromEntries(figuresOf(report).map(({ name, value }) => [name, value])),
  };
}

/** Each report hands its history on to the next, so one stored report holds the whole chart. */
export function historyAfter(earlier: MemoryReport, commit: string | undefined): PastBuild[] {
  return [...(earlier.history ?? []), summarise(earlier)]
    .filter((build) => commit === undefined || build.commit !== commit)
    .slice(-MAX_HISTORY);
}
