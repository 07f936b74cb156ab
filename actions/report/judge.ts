// From what a step measured to a report with a verdict: figures, comparison, history and the gate.
import type { Evidence } from "../figures/evidence.ts";
import { clip } from "../memory/usage.ts";
import type { Model } from "../model/load.ts";
import { budgetsOf, type LimitSettings } from "../settings/limits.ts";
import { cautions } from "./cautions.ts";
import { compareWith } from "./compare.ts";
import type { Baseline, MemoryReport } from "./document.ts";
import { measureFigures } from "./figures/measure.ts";
import { profileOf } from "./figures/profile.ts";
import { type Circumstances, gate } from "./gate.ts";
import { historyAfter } from "./history.ts";

/** What a build is compared with, and what else the gate must know. */
export interface Review extends Circumstances {
  baseline?: Baseline;
  /** Names this build in later charts. */
  commit?: string;
  /** With no baseline, the report whose history this one carries on. Nothing is compared with it. */
  previous?: MemoryReport;
}

export interface Measurements extends Pick<Evidence, "run"> {
  models?: readonly Model[];
}

function withFigures(report: MemoryReport, { models = [], run }: Measurements): MemoryReport {
  if (models.length === 0 && !run && !report.stacks) return report;
  const figures = measureFigures({ models, run, stacks: report.stacks });
  return { ...report, figures, profile: profileOf(models, run?.runs ?? []) };
}

export function judgeReport(
  bare: MemoryReport,
  limits: LimitSettings,
  job: Measurements & Review,
): MemoryReport {
  const { baseline } = job;
  const measured = withFigures(bare, job);
  const report = baseline ? compareWith(measured, baseline) : measured;
  // A baseline that does not fit leaves the reason as the last warning.
  const missing = report.baseline ? undefined : baseline ? report.warnings.at(-1) : job.missingBaseline;
  const missingBaseline = missing && clip(missing);
  const hasBase = baseline !== undefined || missing !== undefined;
  const deferrals = { baseline: hasBase ? undefined : 'a pull request, or "baseline"', ...job.deferrals };
  const { figureChecks, ...ruling } = gate(report, budgetsOf(limits, hasBase), {
    ...job,
    deferrals,
    missingBaseline,
  });
  const earlier = report.baseline ? baseline?.report : job.previous;
  const commit = job.commit && clip(job.commit);
  return {
    ...report,
    ...ruling,
    ...(figureChecks.length > 0 && { figureChecks }),
    commit,
    history: earlier && historyAfter(earlier, commit),
    warnings: [
      ...new Set([...report.warnings, missingBaseline ?? [], cautions(report, ruling.checks)].flat()),
    ],
  };
}
