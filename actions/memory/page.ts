import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import fs from "node:fs/promises";
import { escapeXml } from "../formats/markup.ts";
import { formatBytes } from "../formats/units.ts";
import { productPath } from "../host/product.ts";
import type { Change, Item, MemoryReport } from "./report.ts";
import {
  areaNamer,
  areasOf,
  describeCheck,
  describeLoading,
  formatFree,
  formatGrowth,
  formatPercent,
  growthOf,
  regionsOf,
  verdictOf,
} from "./wording.ts";

/** The bundle carries a copy, as an installed et-cm33 has no node_modules. */
function treemapLibrary(): string {
  const bundled = productPath("dist", "d3-hierarchy.min.js");
  return existsSync(bundled)
    ? bundled
    : productPath("node_modules", "d3-hierarchy", "dist", "d3-hierarchy.min.js");
}

/** What the page's script draws from. Names that repeat are indexes into `names`. */
function pageData(report: MemoryReport): object {
  const areaOf = areaNamer(report);
  const names = new Map<string, number>();
  const index = (name: string): number => names.get(name) ?? names.set(name, names.size).size - 1;
  const pathOf = ({
    region,
    group,
    library,
    object,
    symbol,
    loadImage,
  }: Item | Change): (number | string)[] => [
    index(areaOf(region)),
    index(group),
    index(library),
    index(object),
    loadImage ? `${symbol} (load image)` : symbol,
  ];
  const items = report.items.map((item) => pathOf(item).concat(item.size));
  const changes = report.changes.map((change) => pathOf(change).concat(change.before, change.after));
  const areas = areasOf(report).map((area) => ({
    name: area.name,
    figures: `${formatBytes(area.used)} of ${formatBytes(area.length)} (${formatPercent(area.used, area.length)}), ${formatFree(area)} free`,
    growth: report.baseline && formatGrowth(growthOf(area) ?? 0),
    limits: report.checks
      .filter(({ name, rule }) => name === area.name && rule === "max")
      .map(({ limit }) => limit),
    regions: report.regions
      .filter(({ name }) => regionsOf(area).includes(name))
      .sort((a, b) => a.origin - b.origin),
  }));
  const notes = [
    ...report.checks.map((check) => [check.status, describeCheck(check, report)]),
    ...report.warnings.map((warning) => ["warning", warning]),
    ...report.advice.map(({ size, message, cure }) => ["saving", `${formatBytes(size)}: ${message} ${cure}`]),
    ...describeLoading(report).map((note) => ["note", note]),
  ];
  const { baseline, sections, references } = report;
  return { baseline, areas, sections, notes, references, names: [...names.keys()], items, changes };
}

/** One file that needs no network, and whose policy lets no script run but its own. */
export async function memoryPage(report: MemoryReport): Promise<Buffer> {
  const asset = (name: string): Promise<string> =>
    fs.readFile(productPath("data", "memory-page", name), "utf8");
  const [layout, style, ...scripts] = await Promise.all([
    asset("page.html"),
    asset("page.css"),
    fs.readFile(treemapLibrary(), "utf8"),
    asset("page.js"),
  ]);
  const script = scripts.join("\n").replaceAll("\r", "");
  const parts: Record<string, string> = {
    policy: `default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${createHash("sha256").update(script).digest("base64")}'`,
    title: escapeXml([report.board, report.map].filter(Boolean).join(" · ")),
    status: verdictOf(report).status,
    verdict: verdictOf(report).words,
    style: `<style>${style}</style>`,
    data: JSON.stringify(pageData(report)).replaceAll("<", "\\u003c"),
    script: `<script>${script}</script>`,
  };
  // Every second piece is a {{name}}. As bytes, a large report is not copied once more into one string.
  const pieces = layout.split(/\{\{(\w+)\}\}/);
  return Buffer.concat(
    pieces.map((piece, index) => Buffer.from(index % 2 === 0 ? piece : (parts[piece] ?? ""))),
  );
}
