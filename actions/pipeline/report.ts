import type { JobReport } from "../formats/job-report.ts";
import { codeBlock, escapeMarkdown, markdownTable } from "../formats/markup.ts";
import { type Timing, timings } from "../host/progress.ts";
import { failureOf, markOf, MARKS, notCheckedLines } from "../report/verdict.ts";
import type { PipelineResult } from "./pipeline.ts";
import type { StageOutcome } from "./stages.ts";

function firstLine(text = ""): string {
  return text.split("\n", 1).join("");
}

function timeTable(spent: readonly Timing[]): string {
  const rows = spent.map(({ what, seconds, cache = "" }) => [
    escapeMarkdown(what),
    seconds.toFixed(1),
    escapeMarkdown(cache),
  ]);
  const total = `${process.uptime().toFixed(1)} s in all. Work overlaps, so the rows can add up to more.`;
  return `### Where the time went\n\n${markdownTable(["Work", "Seconds:", "Cache"], rows)}\n\n${total}`;
}

function stageSummary({ name, report }: StageOutcome): string[] {
  if (report?.summary) return [report.summary];
  return report?.failure ? [`### ${name}\n\n${codeBlock(report.failure.message)}`] : [];
}

function summaryOf({ verdict, board, stages, notChecked, deferred }: PipelineResult): string {
  const rows = stages.map((stage) => [
    stage.name,
    `${MARKS[stage.verdict]} ${stage.verdict}`,
    escapeMarkdown(firstLine(stage.detail)),
  ]);
  return [
    `## ${markOf(verdict, notChecked)} ${board.id}: ${verdict}`,
    markdownTable(["Stage", "Result", ""], rows),
    ...notCheckedLines(notChecked, deferred).map(escapeMarkdown),
    ...stages.flatMap(stageSummary),
    timeTable(timings()),
  ].join("\n\n");
}

function textOf({ verdict, board, stages, notChecked, deferred }: PipelineResult): string {
  const lines = stages.map((stage) =>
    `${stage.name.padEnd(7)} ${stage.verdict.padEnd(9)}${firstLine(stage.detail)}`.trimEnd(),
  );
  const reports = stages.flatMap(({ report }) => report?.text.trimEnd() || []);
  return [
    ...reports,
    lines.join("\n"),
    ...notCheckedLines(notChecked, deferred),
    `${board.id}: ${verdict} in ${process.uptime().toFixed(1)} s`,
  ].join("\n\n");
}

export function reportPipeline(result: PipelineResult): JobReport {
  const { verdict, board, folder, stages, firmware, memory, run, notChecked, deferred } = result;
  const failures = stages.flatMap(({ report }) => report?.failure ?? []);
  const failure = failureOf(verdict, failures.map(({ message }) => message).join("\n"));
  return {
    document: {
      verdict,
      error: failure?.message,
      board: board.id,
      outputDir: folder,
      elf: firmware?.elf,
      map: firmware?.map,
      ran: run !== undefined,
      ranOn: run?.ranOn,
      emulated: run?.emulated ?? false,
      notChecked,
      deferred,
      outputsChecked: run?.outputsChecked ?? false,
      stages: stages.map(({ name, verdict: result, detail }) => ({ name, verdict: result, detail })),
      // The whole report is memory.json.
      memory: memory && {
        regions: memory.regions,
        banks: memory.banks,
        checks: memory.checks,
        figures: memory.figures,
        figureChecks: memory.figureChecks,
        warnings: memory.warnings,
      },
      timings: timings(),
    },
    text: textOf(result),
    summary: summaryOf(result),
    failure,
  };
}
