// A report may come from a fork, so every text in it is escaped and every list is bounded.
import { escapeMarkdown, folded, inlineCode, markdownTable } from "../formats/markup.ts";
import { formatBytes, formatGrowth } from "../formats/units.ts";
import { originLabel } from "./items.ts";
import { type BudgetCheck, clip, type Item, type MemoryReport } from "./report.ts";
import {
  type BankOrRegion,
  areaNamer,
  areasInUse,
  areasOf,
  changeKind,
  describeCause,
  describeCheck,
  describeLoading,
  describeReference,
  formatFree,
  formatPercent,
  groupsOf,
  growthOf,
  limitsOf,
  mainReferences,
  regionsOf,
  shortName,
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

/** The budgets that were not met, each with its cause. Empty when there are none. */
export function memoryProblems(report: MemoryReport): string {
  const problems = (["error", "warning", "accepted"] as const).flatMap((status) =>
    report.checks.filter((check) => check.status === status),
  );
  return list(
    problems.map((check, index) => {
      if (index >= MOST_LINES) return "";
      const isFirst = problems.findIndex(({ name }) => name === check.name) === index;
      return `${MARKS[check.status]} ${text(describeCheck(check, report), 400)} ${isFirst ? text(describeCause(check, report), 800) : ""}`.trimEnd();
    }),
  );
}

function budgetCell(area: BankOrRegion, report: MemoryReport): string {
  const own = report.checks.filter(({ name }) => name === area.name || regionsOf(area).includes(name));
  const worst =
    Object.entries(MARKS).find(([status]) => own.some((check) => check.status === status))?.[1] ?? "";
  const limits = limitsOf(area, report);
  return limits.length > 0 ? `${worst} ${formatBytes(Math.max(...limits))}` : worst;
}

/** A row for each bank, and for each region in use outside the banks. */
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
  return paragraphs(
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
    report.checks.some(({ status }) => status === "unchecked") &&
      "Growth was not checked, as there is no baseline.",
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
  return paragraphs(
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
