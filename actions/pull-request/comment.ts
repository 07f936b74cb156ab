import { codeBlock, escapeMarkdown, folded, inlineCode } from "../formats/markup.ts";
import { memoryDetails, memoryHeadline, memoryProblems, memoryTable } from "../report/render/markdown.ts";
import { timesBesideFloors } from "../report/render/figures.ts";
import { awaitsLabel } from "../report/queries.ts";
import type { BuildReport, Stage } from "../report/build-report.ts";
import { A_BOARD } from "../report/deferrals.ts";
import { hasFailed as isFailure, markOf, MARKS, namesOf, notCheckedLines } from "../report/verdict.ts";
import type { Collected, CollectedReport } from "./collect.ts";
import { RUN_SUFFIX, shortCommit } from "./names.ts";
import { MARKER } from "./sticky-comment.ts";

/** GitHub allows 65,536 characters. Counting bytes is safe however it counts them. */
const MAX_BYTES = 65_000;
const MAX_NAMES = 6;
const MAX_LINE = 300;
const MAX_WARNING = 600;

export interface CommentFacts extends Collected {
  commit: string;
  runUrl: string;
  fromFork: boolean;
  /** Set when something in the run failed, with the jobs' names where they are known. */
  failedJobs?: string[];
}

function hasFailed({ verdict }: BuildReport | Stage): boolean {
  return isFailure(verdict);
}

function nameList(names: readonly string[], notes: readonly string[] = []): string {
  const shown = names
    .slice(0, MAX_NAMES)
    .map(
      (name, index) => escapeMarkdown(name.slice(0, MAX_LINE)) + (notes[index] ? ` (${notes[index]})` : ""),
    );
  return shown.join(", ") + (names.length > MAX_NAMES ? ` and ${names.length - MAX_NAMES} more` : "");
}

/** A pass needs a report, and no sign of a build that ended before it could give one. */
export function verdictOf({ reports, unreadable, failedJobs }: CommentFacts): "pass" | "fail" | "error" {
  if (reports.some(({ verdict }) => verdict === "fail")) return "fail";
  return reports.length === 0 || reports.some(hasFailed) || unreadable.length > 0 || failedJobs
    ? "error"
    : "pass";
}

/** A build leaves some limits to its board's run, and that run leaves others to the build. */
function withoutSettled(report: CollectedReport, all: readonly CollectedReport[]): CollectedReport {
  const suffix = ` ${RUN_SUFFIX}`;
  const partner = all.find(({ name }) => name === report.name + suffix || name + suffix === report.name);
  if (partner?.verdict !== "pass") return report;
  const isOnBoard = partner.run?.emulated === false;
  const deferred = report.deferred?.filter(
    ({ what, to }) => Boolean(partner.notChecked?.includes(what)) || (to === A_BOARD && !isOnBoard),
  );
  const isSettled = (name: string): boolean =>
    namesOf(report.deferred ?? []).includes(name) && !namesOf(deferred ?? []).includes(name);
  return { ...report, deferred, notChecked: report.notChecked?.filter((name) => !isSettled(name)) };
}

function markOfReport({ verdict, notChecked }: BuildReport): string {
  return markOf(verdict, notChecked);
}

/** What a pass rests on. */
function evidenceOf({ verdict, run, stages }: BuildReport): string {
  if (verdict === "flashed") return "loaded, not judged";
  if (!run)
    return stages.some(({ name, verdict }) => name === "Run" && verdict === "pass")
      ? "ran"
      : "built, not run";
  const result = run.outputsChecked ? "ran and matched" : "ran, no outputs compared";
  return run.emulated ? `${result}, emulated` : result;
}

function opening(facts: CommentFacts): string[] {
  const { reports, unreadable, failedJobs } = facts;
  const names = (chosen: BuildReport[], notes?: string[]): string =>
    nameList(
      chosen.map(({ name }) => name),
      notes,
    );
  const verdict = verdictOf(facts);
  const failed = reports.filter(hasFailed);
  const isGreen = reports.every((report) => markOfReport(report) === MARKS.pass);
  const headline = {
    pass: `${isGreen ? `${MARKS.pass} Firmware passes` : `${MARKS.deferred} Firmware passes so far`}: ${names(reports, reports.map(evidenceOf))}`,
    fail: `${MARKS.fail} Firmware fails: ${names(failed)}`,
    error:
      failed.length > 0
        ? `${MARKS.error} Firmware could not be judged: ${names(failed)}`
        : `${MARKS.warning} Firmware results are ${reports.length > 0 ? "incomplete" : "missing"}`,
  }[verdict];
  const who = failedJobs?.length ? nameList(failedJobs) : "A job";
  return [
    `### ${headline}`,
    failedJobs && failed.length === 0
      ? `${who} failed or was cancelled, and no report says why. See the run's log.`
      : "",
    ...unreadable
      .slice(0, MAX_NAMES)
      .map(
        ({ name, cause }) =>
          `The report of ${nameList([name])} cannot be read. ${escapeMarkdown(cause.slice(0, MAX_LINE))}`,
      ),
  ];
}

function stageLine({ name, verdict, detail = "" }: Stage): string {
  const lines = detail.trim().split("\n");
  // A failed build's first line only announces the compiler's output.
  const gist = lines.find((line) => /\berror: |undefined reference/.test(line)) ?? lines[0] ?? "";
  return `- ${MARKS[verdict]} ${escapeMarkdown(name)}${gist && `: ${escapeMarkdown(gist.slice(0, MAX_LINE))}`}`;
}

function fullMessages(stages: readonly Stage[]): string {
  const cut = stages.flatMap((stage) => {
    const detail = stage.detail?.trim() ?? "";
    return hasFailed(stage) && (detail.includes("\n") || detail.length > MAX_LINE) ? [codeBlock(detail)] : [];
  });
  return cut.length > 0 ? folded("The full message", cut.join("\n\n")) : "";
}

function labelHint({ memory, acceptGrowthLabel, acceptAccuracyLossLabel }: BuildReport): string {
  const labels = [
    memory && awaitsLabel(memory, "growth") && acceptGrowthLabel,
    memory && awaitsLabel(memory, "accuracyLoss") && acceptAccuracyLossLabel,
  ].flatMap((label) => (label ? inlineCode(label) : []));
  return labels.length > 0
    ? `If this change is intended, add the label${labels.length > 1 ? "s" : ""} ${labels.join(" and ")} and run the job again.`
    : "";
}

function note(mark: string, line: string): string {
  return `${mark} ${escapeMarkdown(line.replace(/\s+/g, " ").slice(0, MAX_WARNING))}`;
}

function linksLine({ links }: CollectedReport): string {
  return [
    links?.page && `[The page of every byte and layer](${links.page})`,
    links?.files && `[The artifact](${links.files})`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function section(report: CollectedReport, rows: number, all: readonly CollectedReport[]): string[] {
  const { memory } = report;
  const isAlone = all.length === 1;
  const built = all.find(({ name }) => `${name} ${RUN_SUFFIX}` === report.name)?.memory;
  const times = memory && built ? timesBesideFloors(memory, built).slice(0, MAX_NAMES) : [];
  // The table and its problems say all that these stages would.
  const stages = report.stages.filter(({ name }) => !(memory && ["Memory", "Figures"].includes(name)));
  return [
    isAlone ? "" : `#### ${markOfReport(report)} ${escapeMarkdown(report.name)}`,
    memory ? memoryProblems(memory) : "",
    labelHint(report),
    memory ? memoryTable(memory) : "",
    ...times.map((line) => escapeMarkdown(line.slice(0, MAX_WARNING))),
    stages.map(stageLine).join("\n"),
    ...notCheckedLines(report.notChecked, report.deferred)
      .slice(0, MAX_NAMES)
      .map((line) => note(MARKS.deferred, line)),
    ...(report.warnings ?? []).map((line) => note(MARKS.warning, line)),
    report.deviceTree ? note(MARKS.notice, report.deviceTree) : "",
    linksLine(report),
    rows > 0 ? fullMessages(stages) : "",
    memory ? memoryDetails(memory, rows) : "",
  ];
}

function oneLine(report: BuildReport): string {
  const failed = report.stages.filter(hasFailed).map(({ name }) => name);
  const parts = [
    failed.length > 0 && `${nameList(failed)} failed.`,
    report.memory && memoryHeadline(report.memory),
  ];
  return `- ${markOfReport(report)} **${escapeMarkdown(report.name)}** ${parts.filter(Boolean).join(" ")}`;
}

/** The fullest comment that fits. Whole parts go, so that no fold or code block is left open. */
export function renderComment(given: CommentFacts): string {
  const facts = { ...given, reports: given.reports.map((report) => withoutSettled(report, given.reports)) };
  const reports = facts.reports.toSorted((a, b) => Number(hasFailed(b)) - Number(hasFailed(a)));
  const assemble = (parts: string[], isCut: boolean): string => {
    const footer = [
      `Commit ${shortCommit(facts.commit)}.`,
      `[The run](${facts.runUrl}) has the logs and the full reports${isCut ? ", which are too long for a comment" : ""}.`,
      facts.fromFork ? "These results come from the fork's own build." : "",
    ];
    return [MARKER, ...opening(facts), ...parts, `<sub>${footer.join(" ").trim()}</sub>`]
      .filter(Boolean)
      .join("\n\n");
  };
  const fits = (body: string): boolean => Buffer.byteLength(body) <= MAX_BYTES;

  for (const rows of [10, 3, 0]) {
    const body = assemble(
      reports.flatMap((report) => section(report, rows, reports)),
      rows < 10,
    );
    if (fits(body)) return body;
  }
  const lines = reports.map(oneLine);
  for (let count = lines.length; ; count--) {
    const rest = count < lines.length ? [`- and ${lines.length - count} more`] : [];
    const body = assemble([[...lines.slice(0, count), ...rest].join("\n")], true);
    if (count === 0 || fits(body)) return body;
  }
}
