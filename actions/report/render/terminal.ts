import { formatBytes, formatGrowth } from "../../formats/units.ts";
import { describeFigure, describeRaised, figureNotes, figureRows } from "./figures.ts";
import {
  allChecks,
  areaNamer,
  areasInUse,
  areasOf,
  type BankOrRegion,
  groupsOf,
  growthOf,
  mainReferences,
} from "../queries.ts";
import { clip } from "../../memory/usage.ts";
import type { MemoryReport } from "../document.ts";
import {
  changeKind,
  describeCheck,
  describeLoading,
  describeOwner,
  describeReference,
  formatFree,
  formatPercent,
} from "./wording.ts";

const BAR_WIDTH = 20;

/** Full blocks for what runs there, and shaded ones for the load image. */
function bar({ used, loadImage, length }: BankOrRegion): string {
  const cells = (bytes: number): number =>
    bytes <= 0 ? 0 : Math.min(BAR_WIDTH, Math.max(1, Math.round((BAR_WIDTH * bytes) / length)));
  return "█"
    .repeat(cells(used - loadImage))
    .padEnd(cells(used), "▒")
    .padEnd(BAR_WIDTH, "·");
}

/** `alignment` has an "l" or an "r" for each column. */
function columns(alignment: string, rows: string[][]): string[] {
  const widths = Array.from(alignment, (_, column) =>
    Math.max(...rows.map((row) => row[column]?.length ?? 0)),
  );
  return rows.map((row) =>
    row
      .map((cell, column) =>
        alignment[column] === "r" ? cell.padStart(widths[column] ?? 0) : cell.padEnd(widths[column] ?? 0),
      )
      .join("  ")
      .trimEnd(),
  );
}

function block(title: string, lines: string[]): string {
  return lines.length === 0 ? "" : [title, ...lines.map((line) => `  ${line}`)].join("\n");
}

function table(report: MemoryReport): string {
  const row = (area: BankOrRegion, indent = ""): string[] => [
    indent + clip(area.name, 60),
    formatBytes(area.used),
    formatBytes(area.length),
    formatPercent(area.used, area.length),
    bar(area),
    formatFree(area),
    report.baseline ? formatGrowth(growthOf(area) ?? 0) : "",
  ];
  const rows = areasOf(report).flatMap((area) => [
    row(area),
    ...report.regions
      .filter(({ name }) => "regions" in area && area.regions.includes(name))
      .map((region) => row(region, "  ")),
  ]);
  return columns("lrrrlrr", [
    ["Memory", "Used", "Size", "Full", "", "Free", report.baseline ? "Change" : ""],
    ...rows,
  ]).join("\n");
}

export function memoryText(report: MemoryReport): string {
  const { baseline, changes, advice } = report;
  const areaOf = areaNamer(report);
  const groups = areasInUse(report).flatMap((area) =>
    groupsOf(area, report, 8).map(({ group, size, growth }, index) => [
      index === 0 ? clip(area.name, 60) : "",
      clip(group, 60),
      formatBytes(size),
      growth ? formatGrowth(growth) : "",
    ]),
  );
  const changeRows = changes
    .slice(0, 10)
    .map((change) => [
      formatGrowth(change.after - change.before),
      areaOf(change.region),
      changeKind(change),
      describeOwner(change),
    ]);
  const itemRows = report.items
    .slice(0, 8)
    .map((item) => [formatBytes(item.size), areaOf(item.region), describeOwner(item)]);
  return [
    report.regions.length > 0 && table(report),
    block("The link failed", report.linkErrors ?? []),
    describeLoading(report).join("\n"),
    block(
      "Figures",
      columns(
        "lrr",
        figureRows(report)
          .map(describeFigure)
          .map(({ title, amount, change }) => [title, amount, change]),
      ),
    ),
    [...figureNotes(report), ...describeRaised(report).slice(0, 10)].join("\n"),
    block("What fills it", columns("llrr", groups)),
    block("Largest", columns("rll", itemRows)),
    baseline &&
      block(
        `Compared with ${baseline.name}. ${baseline.note ?? ""}`.trimEnd(),
        changes.length > 0 ? columns("rlll", changeRows) : ["No symbol changed in size."],
      ),
    block("Why libraries are linked", mainReferences(report, 3).map(describeReference)),
    block(
      "Ways to save",
      advice.flatMap(({ size, message, cure }) => [`${formatBytes(size)}: ${message}`, `  ${cure}`]),
    ),
    block(
      "Budgets",
      columns(
        "ll",
        allChecks(report).map((check) => [
          check.status,
          describeCheck(check, report).split("\n", 1).join(""),
        ]),
      ),
    ),
  ]
    .filter(Boolean)
    .join("\n\n");
}
