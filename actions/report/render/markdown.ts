// A report may come from a fork, so every text in it is escaped and every list is bounded.
import { codeBlock, escapeMarkdown, folded, inlineCode, markdownTable } from "../../formats/markup.ts";
import { formatBytes, formatGrowth } from "../../formats/units.ts";
import { FIGURES, type Unit } from "../../figures/table.ts";
import {
  describeFallbacks,
  describeFigure,
  describeRaised,
  figureNotes,
  figureRows,
  formatAmount,
  formatChange,
  formatDifference,
} from "./figures.ts";
import {
  describeBound,
  describeGaps,
  describePath,
  overflows,
  stackTitle,
} from "../../memory/stack/wording.ts";
import { originLabel, shortName } from "../../memory/items.ts";
import {
  allChecks,
  type AnyBudgetCheck,
  areaNamer,
  areasInUse,
  areasOf,
  type BankOrRegion,
  deferredIn,
  groupsOf,
  growthOf,
  isFullByDesignIn,
  mainReferences,
  regionsOf,
} from "../queries.ts";
import { limitsChange } from "../../settings/budgets.ts";
import { clip, type Item } from "../../memory/usage.ts";
import { notCheckedLines } from "../verdict.ts";
import type { MemoryReport } from "../document.ts";
import {
  changeKind,
  describeCause,
  describeCheck,
  describeLoading,
  describeReference,
  formatFree,
  formatPercent,
  STATUS_MARKS as MARKS,
  verdictOf,
} from "./wording.ts";

const MOST_AREAS = 16;
const MOST_FIGURES = 40;
const MOST_LINES = 10;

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
  const figures = areasToShow(report)
    .slice(0, 4)
    .map((area) => {
      const change = growth(growthOf(area));
      return `${text(area.name)} ${formatPercent(area.used, area.length)}${change && ` (${change})`}`;
    });
  return [`${MARKS[status]} **${words}**`, figures.join(", ")].filter(Boolean).join(": ");
}

/** The budgets that were not met or cannot be checked, each with its cause. */
export function memoryProblems(report: MemoryReport): string {
  const problems = (["error", "unmeasurable", "warning", "accepted"] as const).flatMap((status) =>
    allChecks(report).filter((check) => check.status === status),
  );
  return list([
    ...(report.linkErrors ?? []).map((error) => `${MARKS.error} ${text(error, 400)}`),
    ...problems.map((check, index) => {
      if (index >= MOST_LINES) return "";
      const isFirst = problems.findIndex(({ name }) => name === check.name) === index;
      return `${MARKS[check.status]} ${text(describeCheck(check, report).split("\n", 1).join(""), 400)} ${isFirst ? text(describeCause(check, report), 800) : ""}`.trimEnd();
    }),
  ]);
}

const RULE_WORDS: Record<AnyBudgetCheck["rule"], (limit: number, unit: Unit) => string> = {
  length: formatAmount,
  max: formatAmount,
  min: formatAmount,
  "min-free": (limit, unit) => `${formatAmount(limit, unit)} free`,
  "max-growth": (limit, unit) => `+${formatDifference(limit, unit)}`,
  "max-drop": (limit, unit) => `-${formatDifference(limit, unit)}`,
};

/** Each limit beside its own mark. A region's limit in its bank's row has the region's name. */
function budgetCell(checks: AnyBudgetCheck[], unit: Unit, row: string): string {
  const cells = checks.map(({ name, status, rule, limit }) =>
    [MARKS[status], name !== row && text(name), limit !== undefined && RULE_WORDS[rule](limit, unit)]
      .filter(Boolean)
      .join(" "),
  );
  return [...new Set(cells)].slice(0, 6).join(", ");
}

function figuresTable(report: MemoryReport): string {
  const { baseline, figureChecks = [] } = report;
  const hasBudgets = figureChecks.length > 0;
  const rows = figureRows(report)
    .slice(0, MOST_FIGURES)
    .map((figure) => {
      const { title, amount, change } = describeFigure(figure);
      const own = figureChecks.filter(
        ({ name, part }) => name === figure.name && (!figure.isPart || part === figure.part),
      );
      return [
        figure.isPart ? text(title) : title,
        amount,
        ...(baseline ? [change || "not in the baseline"] : []),
        ...(hasBudgets ? [budgetCell(own, FIGURES[figure.name].unit, figure.name)] : []),
      ];
    });
  const headings = ["Figure", "Value:", ...(baseline ? ["Change:"] : []), ...(hasBudgets ? ["Budget"] : [])];
  return rows.length > 0 ? markdownTable(headings, rows) : "";
}

function checksOf(area: BankOrRegion, { checks }: MemoryReport): AnyBudgetCheck[] {
  return checks.filter(({ name }) => name === area.name || regionsOf(area).includes(name));
}

/** Less the regions that are full by design, unless they changed or have a budget. */
function areasToShow(report: MemoryReport): BankOrRegion[] {
  const inUse = areasInUse(report);
  const telling = inUse.filter(
    (area) => !isFullByDesignIn(area, report) || growthOf(area) || checksOf(area, report).length > 0,
  );
  return [telling, inUse].find((areas) => areas.length > 0) ?? areasOf(report);
}

/** A row for each bank, and for each region in use outside the banks, after the table of figures if there are any. */
export function memoryTable(report: MemoryReport): string {
  const { baseline } = report;
  const hasBudgets = report.checks.length > 0;
  const rows = areasToShow(report)
    .slice(0, MOST_AREAS)
    .map((area) => [
      text(area.name),
      formatBytes(area.used),
      ...(baseline ? [formatGrowth(growthOf(area) ?? 0)] : []),
      formatBytes(area.length),
      formatPercent(area.used, area.length),
      formatFree(area),
      ...(hasBudgets ? [budgetCell(checksOf(area, report), "bytes", area.name)] : []),
    ]);
  const uncompared = allChecks(report).filter(
    (check) => check.status === "unchecked" && limitsChange(check) && check.limit !== undefined,
  );
  return paragraphs(
    figuresTable(report),
    ...figureNotes(report)
      .slice(0, MOST_LINES)
      .map((note) => text(note, 400)),
    rows.length > 0 &&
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
  const tables = ([figures?.cycles ? "cycles" : "instructions", "npu-cycles"] as const).map((name) => {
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

function errorTable({ profile = [] }: MemoryReport, rows: number): string {
  const cells = profile
    .flatMap(({ layer, operator, costs: { error } }) => (error ? { layer, operator, error } : []))
    .sort((a, b) => b.error - a.error)
    .slice(0, rows)
    .map(({ layer, operator, error }) => [code(layer), code(operator), formatAmount(error, "percent")]);
  return cells.length > 0 ? markdownTable(["Layer", "Precision", "Error that it causes alone:"], cells) : "";
}

/** The path that overflows, if one does, and else the deepest. */
function stackPaths({ stacks = [] }: MemoryReport, rows: number): string {
  const shown = stacks
    .toSorted((a, b) => Number(overflows(b)) - Number(overflows(a)))
    .slice(0, Math.ceil(rows / 3));
  return paragraphs(
    ...shown.flatMap((stack) => [
      text(`${stackTitle(stack)} takes ${describeBound(stack)}.`, 200),
      codeBlock(clip(describePath(overflows(stack) ? stack.directPath : stack.path), rows * 300)),
      list(
        describeGaps(stack).map((gap) => `No bound: ${text(gap, 200)}`),
        3,
      ),
    ]),
  );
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
    ...warnings.map((warning) => `${MARKS.warning} ${text(warning, 500)}`),
    ...describeLoading(report).map((note) => text(note, 300)),
  ];
  const fallbacks = describeFallbacks(report).map((fallback) => text(fallback, 400));
  return paragraphs(
    folded("Where an inference goes", paragraphs(layerTables(report, rows), list(fallbacks, rows))),
    folded(
      "Where the error comes from",
      paragraphs(
        errorTable(report, rows),
        list(
          describeRaised(report).map((line) => text(line, 300)),
          rows,
        ),
      ),
    ),
    folded("The deepest calls", stackPaths(report, rows)),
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
    ...notCheckedLines([], deferredIn(report)).map((line) => text(line, 1000)),
    memoryDetails(report, 20),
  );
}
