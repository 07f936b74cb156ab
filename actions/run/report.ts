import path from "node:path";
import type { JobReport } from "../formats/job-report.ts";
import { codeBlock, escapeMarkdown, escapeXml, markdownTable } from "../formats/markup.ts";
import { lastLines } from "../formats/text.ts";
import { formatBytes, groupDigits } from "../formats/units.ts";
import { writeFileAtomically } from "../host/files.ts";
import { loggable, redact } from "../host/log.ts";
import { formatMilliseconds } from "./verdict/limits.ts";
import type { Outcome, Verdict } from "./verdict/outcome.ts";

export const RESULT_FILES = { report: "run.json", log: "run.log", junit: "junit.xml" };
const WORST_FIRST: Verdict[] = ["fail", "error", "flashed", "pass"];
const MARKS: Record<Verdict, string> = { pass: "✅", flashed: "⚠️", fail: "❌", error: "🔌" };
const SHOWN_LINES = 40;
const MAX_JUNIT_OUTPUT = 256 * 1024;

/** One model's run, or the firmware's when it has none. */
export interface RunCase extends Outcome {
  name: string;
  seconds: number;
  runId?: string;
  earlierErrors?: string[];
}

export interface RunContext {
  board?: string;
  via?: string;
  rig?: string;
  buildId?: string;
  emulated: boolean;
  /** The inputs that set a limit which this run cannot vouch for. */
  notChecked: string[];
  warnings: string[];
}

export interface RunDocument extends RunContext {
  verdict: Verdict;
  outputsChecked: boolean;
  message: string;
  runs: RunCase[];
}

export interface JournalEntry {
  /** The name of the run that it belongs to. */
  run: string;
  title: string;
  text: string;
}

/** Empty when all was checked. */
export function describeNotChecked({ notChecked }: Pick<RunContext, "notChecked">): string {
  return notChecked.length === 0
    ? ""
    : `Not checked: ${notChecked.join(", ")}. That needs a board with a console.`;
}

function speedOf({ instructions, cycles, inferenceSeconds }: RunCase, emulated: boolean): string[] {
  if (instructions !== undefined) return [`inference: ${groupDigits(instructions)} instructions`];
  if (inferenceSeconds === undefined || emulated) return [];
  const inCycles = cycles === undefined ? "" : ` (${groupDigits(cycles)} cycles)`;
  return [`inference: ${formatMilliseconds(inferenceSeconds)}${inCycles}`];
}

function measuresOf(run: RunCase, { emulated }: RunContext): string[] {
  const { memory = [], outputs = [] } = run;
  return [
    ...outputs.map(({ dtype, count, values, largestError }, index) => {
      const error =
        largestError === undefined ? "" : `; largest error ${Number(largestError.toPrecision(3))}`;
      return `output ${index}: ${dtype} [${values.slice(0, 8).join(", ")}${count > 8 ? ", ..." : ""}]${error}`;
    }),
    ...speedOf(run, emulated),
    ...memory.map(({ name, used, size }) => `${name}: ${groupDigits(used)} of ${formatBytes(size)}`),
  ];
}

function logOf(entries: readonly JournalEntry[]): string {
  return entries.map(({ run, title, text }) => `===== ${run}: ${title} =====\n${text.trimEnd()}\n`).join("");
}

/** The end of the console, without the reply's hexadecimal lines. */
function consoleOf({ name }: RunCase, entries: readonly JournalEntry[]): string {
  const text = entries.findLast(({ run, title }) => run === name && title === "Console")?.text ?? "";
  return lastLines(text.replace(/^et-cm33 data: .*\r?\n/gm, ""), SHOWN_LINES).slice(-8000);
}

function junitOf(document: RunDocument, entries: readonly JournalEntry[]): string {
  const { board = "firmware", runs, emulated, notChecked } = document;
  const count = (verdict: Verdict): number => runs.filter((run) => run.verdict === verdict).length;
  const text = (value: string): string => escapeXml(redact(value).replace(/[\ufffe\uffff]/g, "\ufffd"));
  const cases = runs.flatMap(({ name, verdict, message, seconds }) => {
    const element = { pass: undefined, flashed: "skipped", fail: "failure", error: "error" }[verdict];
    const output = logOf(entries.filter(({ run }) => run === name)).slice(-MAX_JUNIT_OUTPUT);
    return [
      `    <testcase classname="${text(board)}" name="${text(name)}" time="${seconds}">`,
      ...(element
        ? [
            `      <${element} message="${text(message.split("\n", 1).join(""))}">${text(message)}</${element}>`,
          ]
        : []),
      `      <system-out>${text(output)}</system-out>`,
      "    </testcase>",
    ];
  });
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    "<testsuites>",
    `  <testsuite name="et-cm33 ${text(board)}${emulated ? " (emulated)" : ""}" tests="${runs.length}" failures="${count("fail")}" errors="${count("error")}" skipped="${count("flashed")}">`,
    "    <properties>",
    `      <property name="emulated" value="${String(emulated)}"/>`,
    ...notChecked.map((name) => `      <property name="not-checked" value="${name}"/>`),
    "    </properties>",
    ...cases,
    "  </testsuite>",
    "</testsuites>\n",
  ].join("\n");
}

function placeOf({ board, via, rig, emulated }: RunDocument): string {
  const where = rig === undefined || rig === board ? board : `${rig} (${board ?? ""})`;
  return [where && ` on ${where}`, via && via !== board && ` via ${via}`, emulated && " (emulated)"]
    .filter(Boolean)
    .join("");
}

function summaryOf(document: RunDocument, entries: readonly JournalEntry[]): string {
  const { verdict, runs, warnings } = document;
  const rows = runs.map((run) => [
    escapeMarkdown(run.name),
    `${MARKS[run.verdict]} ${run.verdict}`,
    escapeMarkdown(run.message.split("\n", 1).join("").slice(0, 500)),
    measuresOf(run, document).map(escapeMarkdown).join("<br>"),
  ]);
  const details = runs.flatMap((run) => {
    const printed = consoleOf(run, entries);
    return [
      ...(run.message.includes("\n") ? [codeBlock(run.message)] : []),
      ...(printed
        ? [`<details><summary>Console of ${escapeXml(run.name)}</summary>`, codeBlock(printed), "</details>"]
        : []),
    ];
  });
  return [
    `### ${MARKS[verdict]} Run${escapeMarkdown(placeOf(document))}: ${verdict}`,
    markdownTable(["Run", "Verdict", "Why", "Measured"], rows),
    ...[describeNotChecked(document), ...warnings]
      .filter(Boolean)
      .map((warning) => `⚠️ ${escapeMarkdown(warning)}`),
    ...details,
  ].join("\n\n");
}

function textOf(document: RunDocument, entries: readonly JournalEntry[]): string {
  return document.runs
    .flatMap((run) => {
      const isGood = run.verdict === "pass" || run.verdict === "flashed";
      const printed = run.verdict === "pass" && run.outputs ? "" : consoleOf(run, entries);
      return [
        ...(printed ? [printed.replace(/^/gm, "  | ")] : []),
        `${run.verdict.toUpperCase()}: ${run.name}${placeOf(document)}.${isGood ? ` ${run.message}` : ""}`,
        ...measuresOf(run, document).map((line) => `  ${line}`),
      ];
    })
    .concat(describeNotChecked(document) || [])
    .join("\n");
}

/** Writes the log, the JUnit file and the JSON report into `folder`. */
export function publishRun(
  context: RunContext,
  runs: RunCase[],
  entries: readonly JournalEntry[],
  folder: string,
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
    title: `Verdict: ${run.verdict}${context.emulated ? " (emulated)" : ""}`,
    text: `${run.message}\n${describeNotChecked(context)}`,
  }));
  writeFileAtomically(path.join(folder, RESULT_FILES.log), loggable(logOf([...entries, ...verdicts])));
  writeFileAtomically(path.join(folder, RESULT_FILES.junit), junitOf(document, entries));
  writeFileAtomically(
    path.join(folder, RESULT_FILES.report),
    `${JSON.stringify({ schemaVersion: 1, ...document }, null, 2)}\n`,
  );
  const isGood = verdict === "pass" || verdict === "flashed";
  return {
    document,
    text: textOf({ ...document, runs }, entries),
    summary: summaryOf({ ...document, runs }, entries),
    failure: isGood ? undefined : { message, exitCode: verdict === "fail" ? 1 : 2 },
  };
}
