import type { JobReport } from "../../formats/job-report.ts";
import { loggable, redact } from "../../host/log.ts";
import type { Outputs } from "../../host/outputs/outputs.ts";
import { failureOf, notCheckedLines } from "../verdict.ts";
import { type JournalEntry, logOf, RUN_FILES, type RunDocument } from "./document.ts";
import { junitOf } from "./junit.ts";
import { summaryOf, textOf } from "./summary.ts";

/** Writes the log, the JUnit file and the JSON report. */
export function publishRun(
  run: RunDocument,
  entries: readonly JournalEntry[],
  outputs: Outputs,
): JobReport<RunDocument> {
  const document = JSON.parse(JSON.stringify(run), (_, value: unknown) =>
    typeof value === "string" ? redact(value) : value,
  ) as RunDocument;
  const caveats = [
    run.emulated ? "The run was emulated." : [],
    notCheckedLines(run.notChecked, run.deferred),
  ].flat();
  const verdicts = run.runs.map(({ name, verdict, message }) => ({
    run: name,
    title: `Verdict: ${verdict}`,
    text: [message, ...caveats].join("\n"),
  }));
  outputs.remove(...Object.values(RUN_FILES));
  outputs.write(RUN_FILES.log, loggable(logOf([...entries, ...verdicts])));
  outputs.write(RUN_FILES.junit, junitOf(document, entries));
  outputs.write(RUN_FILES.report, `${JSON.stringify({ schemaVersion: 1, ...document }, null, 2)}\n`);
  return {
    document,
    text: textOf({ ...document, runs: run.runs }, entries),
    summary: summaryOf({ ...document, runs: run.runs }, entries),
    failure: failureOf(run.verdict, run.message),
  };
}
