import type { JobReport } from "../formats/job-report.ts";
import { reportOfError } from "../host/failure.ts";
import type { Stage } from "../review/build-report.ts";

export type StageOutcome = Stage & { report?: JobReport };

/** The outcomes of a pipeline's stages, in order. */
export class Stages {
  readonly outcomes: StageOutcome[] = [];

  /** Records what `work` reports or throws. Returns its report, or undefined if it threw. */
  async attempt<Report extends JobReport & { detail?: string }>(
    name: string,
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

  skip(name: string, detail: string): void {
    this.outcomes.push({ name, verdict: "skipped", detail });
  }

  private record(name: string, report: JobReport, detail?: string): void {
    const { failure } = report;
    const verdict = failure ? (failure.exitCode === 1 ? "fail" : "error") : "pass";
    this.outcomes.push({ name, verdict, detail: failure?.message ?? detail, report });
  }
}
