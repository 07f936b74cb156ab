// A report may come from a fork, so every text in it is escaped and every list is bounded.
import { escapeMarkdown, folded, inlineCode, markdownTable } from "../../formats/markup.ts";
import { formatBytes, formatGrowth } from "../../formats/units.ts";
import { FIGURES } from "../../settings/figures.ts";
import { describeFallbacks, describeFigure, formatAmount, formatChange } from "./figures.ts";
import { originLabel, shortName } from "../../memory/items.ts";
import {
  allChecks,
  type AnyBudgetCheck,
  areaNamer,
  areasInUse,
  areasOf,
  type BankOrRegion,
  figuresInUse,
  groupsOf,
  growthOf,
  isUnmeasured,
  limitsOf,
  mainReferences,
  regionsOf,
} from "../queries.ts";
import { clip, type Item } from "../../memory/usage.ts";
import type { BudgetCheck, MemoryReport } from "../document.ts";
import {
  changeKind,
  describeCause,
  describeCheck,
  describeLoading,
  describeReference,
  formatFree,
  formatPercent,
  verdictOf,
} from "./wording.ts";

const MOST_AREAS = 16;
const MOST_LINES = 10;
const MARKS: Record<BudgetCheck["status"], string> = {
  error: "❌",
  warning: "⚠️",
  accepted: "☑️",
  unchecked: "➖",
  ok: "✅",
};

const text = (plain: string, length = 80): string => escapeMarkdown(clip(plain, length));
const code = (plain: string): string => (plain === "" ? "" : inlineCode(clip(plain, 120)));
const growth = (bytes: number | undefined): string => (bytes ? formatGrowth(bytes) : "");

function list(lines: string[], count = MOST_LINES): string {
  const more = lines.length > count ? [`and ${lines.length - count} more`] : [];
  return [...lines.slice(0, count), ...more].map((line) => `- ${line}`).join("\n");
}

function paragraphs(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join("\n\n");
}

/** One line: the verdict, and the figures that matter most. */
export function memoryHeadline(report: MemoryReport): string {
  const { status, words } = verdictOf(report);
  const figures = areasInUse(report)
    .slice(0, 4)
    .map((area) => {
      const change = growth(growthOf(area));
      return `${text(area.name)} ${formatPercent(area.used, area.length)}${change && ` (${change})`}`;
    });
  return [`${MARKS[status]} **${words}**`, figures.join(", ")].filter(Boolean).join(": ");
}

/** The budgets that were not met, each with its cause, and those on figures that were not measured. */
export function memoryProblems(report: MemoryReport): string {
  const checks = allChecks(report);
  const problems = [
    ...(["error", "warning", "accepted"] as const).flatMap((status) =>
      checks.filter((check) => check.status === status),
    ),
    ...checks.filter(isUnmeasured),
  ];
  return list([
    ...(report.linkErrors ?? []).map((error) => `${MARKS.error} ${text(error, 400)}`),
    ...problems.map((check, index) => {
      if (index >= MOST_LINES) return "";
      const isFirst = problems.findIndex(({ name }) => name === check.name) === index && !isUnmeasured(check);
      return `${MARKS[check.status]} ${text(describeCheck(check, report), 400)} ${isFirst ? text(describeCause(check, report), 800) : ""}`.trimEnd();
    }),
  ]);
}

function worstMark(checks: AnyBudgetCheck[]): string {
  return Object.entries(MARKS).find(([status]) => checks.some((check) => check.status === status))?.[1] ?? "";
}

function figuresTable(report: MemoryReport): string {
  const { baseline, figureChecks = [] } = report;
  const hasBudgets = figureChecks.length > 0;
  const rows = figuresInUse(report).map((figure) => {
    const { title, amount, change } = describeFigure(figure);
    const own = figureChecks.filter(({ name }) => name === figure.name);
    const bounds = own.filter(({ rule }) => rule === "max" || rule === "min").map(({ limit = 0 }) => limit);
    const { unit } = FIGURES[figure.name];
    const bound =
      bounds.length > 0 && formatAmount((unit === "percent" ? Math.min : Math.max)(...bounds), unit);
    return [
      title,
      amount,
      ...(baseline ? [change || "not in the baseline"] : []),
      ...(hasBudgets ? [[worstMark(own), bound].filter(Boolean).join(" ")] : []),
    ];
  });
  const headings = ["Figure", "Value:", ...(baseline ? ["Change:"] : []), ...(hasBudgets ? ["Budget"] : [])];
  return rows.length > 0 ? markdownTable(headings, rows) : "";
}

function budgetCell(area: BankOrRegion, report: MemoryReport): string {
  const own = report.checks.filter(({ name }) => name === area.name || regionsOf(area).includes(name));
  const worst = worstMark(own);
  const limits = limitsOf(area, report);
  return limits.length > 0 ? `${worst} ${formatBytes(Math.max(...limits))}` : worst;
}

/** A row for each bank, and for each region in use outside the banks, after the table of figures if there are any. */
export function memoryTable(report: MemoryReport): string {
  const inUse = areasInUse(report);
  const { baseline } = report;
  const hasBudgets = report.checks.length > 0;
  const rows = (inUse.length > 0 ? inUse : areasOf(report))
    .slice(0, MOST_AREAS)
    .map((area) => [
      text(area.name),
      formatBytes(area.used),
      ...(baseline ? [formatGrowth(growthOf(area) ?? 0)] : []),
      formatBytes(area.length),
      formatPercent(area.used, area.length),
      formatFree(area),
      ...(hasBudgets ? [budgetCell(area, report)] : []),
    ]);
  const uncompared = allChecks(report).filter(
    (check) => check.status === "unchecked" && !isUnmeasured(check),
  );
  return paragraphs(
    figuresTable(report),
    markdownTable(
      [
        "Memory",
        "Used:",
        ...(baseline ? ["Change:"] : []),
        "Size:",
        "Full:",
        "Free:",
        ...(hasBudgets ? ["Budget"] : []),
      ],
      rows,
    ),
    baseline && `Compared with ${text(baseline.name, 200)}. ${text(baseline.note ?? "", 400)}`.trimEnd(),
    uncompared.length > 0 &&
      (baseline
        ? list(uncompared.map((check) => text(describeCheck(check, report), 200)))
        : "Growth was not checked, as there is no baseline."),
  );
}

function symbolCells(item: Omit<Item, "size">, areaOf: (region: string) => string): string[] {
  return [
    text(areaOf(item.region)),
    `${code(shortName(item.symbol))}${item.loadImage ? " (load image)" : ""}`,
    code(originLabel(item)),
  ];
}

function groupsTable(report: MemoryReport, rows: number): string {
  const cells = areasInUse(report)
    .slice(0, rows)
    .flatMap((area) =>
      groupsOf(area, report, rows).map(({ group, size, growth: change }, index) => [
        index === 0 ? text(area.name) : "",
        text(group),
        formatBytes(size),
        ...(report.baseline ? [growth(change)] : []),
      ]),
    );
  return cells.length > 0
    ? markdownTable(["Memory", "Group", "Size:", ...(report.baseline ? ["Change:"] : [])], cells)
    : "";
}

/** The layers that cost most, by the core's time and by the NPU's. */
function layerTables({ profile = [], figures }: MemoryReport, rows: number): string {
  const tables = (["instructions", "npu-cycles"] as const).map((name) => {
    const isCompared = figures?.[name]?.baselineValue !== undefined;
    const cells = profile
      .map(({ layer, operator, costs, baselineCosts }) => ({
        layer,
        operator,
        cost: costs[name] ?? 0,
        before: baselineCosts?.[name] ?? 0,
      }))
      .filter(({ cost }) => cost > 0)
      .sort((a, b) => b.cost - a.cost)
      .slice(0, rows)
      .map(({ layer, operator, cost, before }) => [
        code(layer),
        code(operator),
        formatAmount(cost, "count"),
        ...(isCompared ? [cost === before ? "" : formatChange(cost - before, "count")] : []),
      ]);
    return (
      cells.length > 0 &&
      markdownTable(
        ["Layer", "Operator", `${FIGURES[name].title}:`, ...(isCompared ? ["Change:"] : [])],
        cells,
      )
    );
  });
  return paragraphs(...tables);
}

/** Folded blocks of at most `rows` rows each. */
export function memoryDetails(report: MemoryReport, rows = 10): string {
  if (rows <= 0) return "";
  const areaOf = areaNamer(report);
  const { changes, items, advice, warnings } = report;
  const changeRows = changes
    .slice(0, rows)
    .map((change) => [
      ...symbolCells(change, areaOf),
      formatGrowth(change.after - change.before),
      changeKind(change),
    ]);
  const itemRows = items.slice(0, rows).map((item) => [...symbolCells(item, areaOf), formatBytes(item.size)]);
  const notes = [
    ...warnings.map((warning) => `⚠️ ${text(warning, 500)}`),
    ...describeLoading(report).map((note) => text(note, 300)),
  ];
  const fallbacks = describeFallbacks(report).map((fallback) => text(fallback, 400));
  return paragraphs(
    folded("Where an inference goes", paragraphs(layerTables(report, rows), list(fallbacks, rows))),
    changes.length > 0 &&
      folded(
        `What changed (${changes.length})`,
        markdownTable(["Memory", "Symbol", "In", "Change:", ""], changeRows),
      ),
    folded(
      "What fills it",
      paragraphs(
        groupsTable(report, rows),
        items.length > 0 && markdownTable(["Memory", "Symbol", "In", "Size:"], itemRows),
      ),
    ),
    folded(
      "Why libraries are linked",
      list(
        mainReferences(report, rows).map((reference) => text(describeReference(reference), 400)),
        rows,
      ),
    ),
    folded(
      `Ways to save (${advice.length})`,
      list(
        advice.map(
          ({ size, message, cure }) => `**${formatBytes(size)}.** ${text(`${message} ${cure}`, 700)}`,
        ),
        rows,
      ),
    ),
    folded(warnings.length > 0 ? `Warnings (${warnings.length}) and notes` : "Notes", list(notes, rows)),
  );
}

/** The whole of it, for a job summary. */
export function memorySummary(report: MemoryReport): string {
  return paragraphs(
    `### Memory: ${text(report.board ?? report.map)}`,
    memoryHeadline(report),
    memoryProblems(report),
    memoryTable(report),
    memoryDetails(report, 20),
  );
}
