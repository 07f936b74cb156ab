import { createHash } from "node:crypto";
import fs from "node:fs/promises";
import { escapeXml } from "../../formats/markup.ts";
import { formatBytes } from "../../formats/units.ts";
import { productPath } from "../../host/product.ts";
import { describeFallbacks, describeRaised, figureNotes } from "./figures.ts";
import { type PageFigures, pageFigures } from "./page-figures.ts";
import { allChecks, areaNamer, areasOf, growthOf, limitsOf, regionsOf } from "../queries.ts";
import type { Item, Region } from "../../memory/usage.ts";
import type { Change, MemoryReport } from "../document.ts";
import { describeCheck, describeLoading, formatFree, formatPercent, verdictOf } from "./wording.ts";

/** Names that repeat are indexes into `names`. */
export type SymbolPath = [area: number, group: number, library: number, object: number, symbol: string];

export interface PageArea {
  name: string;
  figures: string;
  growth: number;
  limits: number[];
  regions: Region[];
}

/** What the script in browser/ draws from. */
export interface PageData
  extends PageFigures, Pick<MemoryReport, "baseline" | "sections" | "references" | "stacks"> {
  areas: PageArea[];
  notes: { kind: string; text: string }[];
  names: string[];
  items: [...SymbolPath, size: number][];
  changes: [...SymbolPath, before: number, after: number][];
}

function pageData(report: MemoryReport): PageData {
  const areaOf = areaNamer(report);
  const names = new Map<string, number>();
  const index = (name: string): number => names.get(name) ?? names.set(name, names.size).size - 1;
  const pathOf = ({ region, group, library, object, symbol, loadImage }: Item | Change): SymbolPath => [
    index(areaOf(region)),
    index(group),
    index(library),
    index(object),
    loadImage ? `${symbol} (load image)` : symbol,
  ];
  const items: PageData["items"] = report.items.map((item) => [...pathOf(item), item.size]);
  const changes: PageData["changes"] = report.changes.map((change) => [
    ...pathOf(change),
    change.before,
    change.after,
  ]);
  const areas = areasOf(report).map((area) => ({
    name: area.name,
    figures: `${formatBytes(area.used)} of ${formatBytes(area.length)} (${formatPercent(area.used, area.length)}), ${formatFree(area)} free`,
    growth: growthOf(area) ?? 0,
    limits: limitsOf(area, report),
    regions: report.regions
      .filter(({ name }) => regionsOf(area).includes(name))
      .sort((a, b) => a.origin - b.origin),
  }));
  const notes = [
    ...(report.linkErrors ?? []).map((text) => ({ kind: "error", text })),
    ...allChecks(report).map((check) => ({ kind: check.status, text: describeCheck(check, report) })),
    ...report.warnings.map((text) => ({ kind: "warning", text })),
    ...report.advice.map(({ size, message, cure }) => ({
      kind: "saving",
      text: `${formatBytes(size)}: ${message} ${cure}`,
    })),
    ...describeFallbacks(report).map((text) => ({ kind: "fallback", text })),
    ...[...figureNotes(report), ...describeRaised(report), ...describeLoading(report)].map((text) => ({
      kind: "note",
      text,
    })),
  ];
  const { baseline, sections, references, stacks } = report;
  return {
    baseline,
    areas,
    sections,
    notes,
    references,
    stacks,
    names: [...names.keys()],
    items,
    changes,
    ...pageFigures(report),
  };
}

/** One file that needs no network, and whose policy lets no script run but its own. */
export async function memoryPage(report: MemoryReport): Promise<Buffer> {
  const asset = (name: string): Promise<string> =>
    fs.readFile(productPath("data", "memory-page", name), "utf8");
  const [layout, style, bundled] = await Promise.all([
    asset("page.html"),
    asset("page.css"),
    fs.readFile(productPath("dist", "memory-page.js"), "utf8"),
  ]);
  const script = bundled.replaceAll("\r", "");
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
