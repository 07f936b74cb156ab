import type { JobReport } from "../formats/job-report.ts";
import { reportOfError } from "../host/failure.ts";
import type { Stage } from "../report/build-report.ts";
import { verdictOfFailure } from "../report/verdict.ts";

export type StageOutcome = Stage & { report?: JobReport };

/** As reports list them. */
const ORDER = ["Settings", "Export", "Build", "Memory", "Checks", "Run", "Outputs", "Figures"] as const;
type Name = (typeof ORDER)[number];

/** The outcomes of a pipeline's stages. */
export class Stages {
  private readonly byName = new Map<Name, StageOutcome>();

  get outcomes(): StageOutcome[] {
    return ORDER.flatMap((name) => this.byName.get(name) ?? []);
  }

  hasFailed(name: Name): boolean {
    return this.byName.get(name)?.report?.failure !== undefined;
  }

  /** Records what `work` reports or throws. Returns its report, or undefined if it threw. */
  async attempt<Report extends JobReport & { detail?: string }>(
    name: Name,
    work: () => Promise<Report>,
  ): Promise<Report | undefined> {
    try {
      const report = await work();
      this.record(name, report, report.detail);
      return report;
    } catch (error) {
      this.record(name, reportOfError(error));
      return undefined;
    }
  }

  skip(name: Name, detail: string): void {
    this.byName.set(name, { name, verdict: "skipped", detail });
  }

  record(name: Name, report: JobReport, detail?: string): void {
    const { failure } = report;
    const verdict = verdictOfFailure(failure);
    this.byName.set(name, { name, verdict, detail: failure?.message ?? detail, report });
  }
}
