// A run for people: the terminal's text, and the job summary.
import { codeBlock, escapeMarkdown, escapeXml, markdownTable } from "../../formats/markup.ts";
import { lastLines } from "../../formats/text.ts";
import { hasFailed, markOf, MARKS, notCheckedLines } from "../verdict.ts";
import type { JournalEntry, RunCase, RunDocument } from "./document.ts";
import { measuresOf, profileOf } from "./measures.ts";

const SHOWN_LINES = 40;
const PROFILE_ROWS = { terminal: 5, summary: 50 };

function folded(title: string, text: string): string[] {
  return text ? [`<details><summary>${escapeXml(title)}</summary>`, codeBlock(text), "</details>"] : [];
}

/** The end of the console, without its hexadecimal lines. */
function consoleOf({ name }: RunCase, entries: readonly JournalEntry[]): string {
  const text = entries.findLast(({ run, title }) => run === name && title === "Console")?.text ?? "";
  return lastLines(text.replace(/^et-cm33 (data:|message |listening ).*\r?\n/gm, ""), SHOWN_LINES).slice(
    -8000,
  );
}

function placeOf({ board, via, rig, emulated }: RunDocument): string {
  const where = rig === undefined || rig === board ? board : `${rig} (${board ?? ""})`;
  return [where && ` on ${where}`, via && via !== board && ` via ${via}`, emulated && " (emulated)"]
    .filter(Boolean)
    .join("");
}

export function summaryOf(document: RunDocument, entries: readonly JournalEntry[]): string {
  const { verdict, runs, warnings, notChecked, deferred } = document;
  const rows = runs.map((run) => [
    escapeMarkdown(run.name),
    `${MARKS[run.verdict]} ${run.verdict}`,
    escapeMarkdown(run.message.split("\n", 1).join("").slice(0, 500)),
    measuresOf(run, document).map(escapeMarkdown).join("<br>"),
  ]);
  const details = runs.flatMap((run) => [
    ...(run.message.includes("\n") ? [codeBlock(run.message)] : []),
    ...folded(`Profile of ${run.name}`, profileOf(run, PROFILE_ROWS.summary).join("\n")),
    ...folded(`Console of ${run.name}`, consoleOf(run, entries)),
  ]);
  return [
    `### ${markOf(verdict, notChecked)} Run${escapeMarkdown(placeOf(document))}: ${verdict}`,
    markdownTable(["Run", "Verdict", "Why", "Measured"], rows),
    ...notCheckedLines(notChecked, deferred).map((line) => `${MARKS.deferred} ${escapeMarkdown(line)}`),
    ...warnings.map((warning) => `${MARKS.warning} ${escapeMarkdown(warning)}`),
    ...details,
  ].join("\n\n");
}

export function textOf(document: RunDocument, entries: readonly JournalEntry[]): string {
  return document.runs
    .flatMap((run) => {
      const isGood = !hasFailed(run.verdict);
      const printed = (run.verdict === "pass" && run.outputs) || run.accuracy ? "" : consoleOf(run, entries);
      return [
        ...(printed ? [printed.replace(/^/gm, "  | ")] : []),
        `${run.verdict.toUpperCase()}: ${run.name}${placeOf(document)}.${isGood ? ` ${run.message}` : ""}`,
        ...[...measuresOf(run, document), ...profileOf(run, PROFILE_ROWS.terminal)].map(
          (line) => `  ${line}`,
        ),
      ];
    })
    .concat(notCheckedLines(document.notChecked, document.deferred))
    .join("\n");
}
