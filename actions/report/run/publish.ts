import type { JobReport } from "../../formats/job-report.ts";
import { loggable, redact } from "../../host/log.ts";
import type { Outputs } from "../../host/outputs/outputs.ts";
import {
  describeNotChecked,
  type JournalEntry,
  logOf,
  type RunCase,
  type RunContext,
  type RunDocument,
} from "./document.ts";
import { junitOf } from "./junit.ts";
import { summaryOf, textOf } from "./summary.ts";
import type { Verdict } from "./outcome.ts";

export { describeNotChecked, type RunDocument };

export const RESULT_FILES = { report: "run.json", log: "run.log", junit: "junit.xml" };
const WORST_FIRST: Verdict[] = ["fail", "error", "flashed", "pass"];

/** Writes the log, the JUnit file and the JSON report. */
export function publishRun(
  context: RunContext,
  runs: RunCase[],
  entries: readonly JournalEntry[],
  outputs: Outputs,
): JobReport<RunDocument> {
  const verdict = WORST_FIRST.find((candidate) => runs.some((run) => run.verdict === candidate)) ?? "error";
  const message = runs
    .filter((run) => run.verdict === verdict)
    .map((run) => (runs.length > 1 ? `${run.name}: ${run.message}` : run.message))
    .join("\n");
  const outputsChecked = runs.every((run) => run.outputsChecked === true);
  const document = JSON.parse(
    JSON.stringify({ verdict, outputsChecked, message, ...context, runs }),
    (_, value: unknown) => (typeof value === "string" ? redact(value) : value),
  ) as RunDocument;

  const verdicts = runs.map((run) => ({
    run: run.name,
    title: `Verdict: ${run.verdict}`,
    text: [run.message, context.emulated && "The run was emulated.", describeNotChecked(context)]
      .filter(Boolean)
      .join("\n"),
  }));
  outputs.remove(...Object.values(RESULT_FILES));
  outputs.write(RESULT_FILES.log, loggable(logOf([...entries, ...verdicts])));
  outputs.write(RESULT_FILES.junit, junitOf(document, entries));
  outputs.write(RESULT_FILES.report, `${JSON.stringify({ schemaVersion: 1, ...document }, null, 2)}\n`);
  const isGood = verdict === "pass" || verdict === "flashed";
  return {
    document,
    text: textOf({ ...document, runs }, entries),
    summary: summaryOf({ ...document, runs }, entries),
    failure: isGood ? undefined : { message, exitCode: verdict === "fail" ? 1 : 2 },
  };
}
