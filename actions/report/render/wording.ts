// What the terminal, Markdown and HTML forms all say. Everything here is plain text from a report alone.
import { formatBytes, formatGrowth } from "../../formats/units.ts";
import { FIGURES } from "../../settings/figures.ts";
import { describeFigureCause, describeLayers, formatAmount, formatDifference } from "./figures.ts";
import { GROUP } from "../../memory/groups.ts";
import { originLabel, shortName } from "../../memory/items.ts";
import {
  allChecks,
  type AnyBudgetCheck,
  areaNamer,
  type BankOrRegion,
  isUnmeasured,
  regionsOf,
} from "../queries.ts";
import { clip, type Reference } from "../../memory/usage.ts";
import type { BudgetCheck, Change, MemoryReport } from "../document.ts";

/** Never 100.0% for something that has room left, nor for something that is over. */
export function formatPercent(used: number, length: number): string {
  if (length === 0) return "-";
  const tenths = Math.round((1000 * used) / length);
  return `${((tenths === 1000 ? tenths + Math.sign(used - length) : tenths) / 10).toFixed(1)}%`;
}

export function formatFree({ length, used }: BankOrRegion): string {
  return used > length ? formatGrowth(length - used) : formatBytes(length - used);
}

export function verdictOf(report: MemoryReport): { status: BudgetCheck["status"]; words: string } {
  const checks = allChecks(report);
  if (checks.some(({ rule }) => rule === "length")) return { status: "error", words: "Does not fit" };
  if (report.verdict === "fail")
    return { status: "error", words: report.linkErrors ? "Does not link" : "Over budget" };
  const warns = checks.some((check) => check.status === "warning" || isUnmeasured(check));
  return warns ? { status: "warning", words: "Fits, with warnings" } : { status: "ok", words: "Fits" };
}

function describeOverflow(name: string, needed: number, length: number, report: MemoryReport): string {
  const bank = areaNamer(report)(name);
  const image = report.regions.find((region) => region.name === name)?.loadImage ?? 0;
  const hidden =
    image >= needed - length
      ? " Load images cause this, and ld does not check those placed with AT(address)."
      : "";
  return `${bank === name ? name : `${name} (${bank})`} overflows by ${formatBytes(needed - length)}: it needs ${formatBytes(needed)} and has ${formatBytes(length)}.${hidden}`;
}

export function describeCheck(check: AnyBudgetCheck, report: MemoryReport): string {
  const { name, rule, limit = 0, actual, status } = check;
  const unit = "unit" in check ? check.unit : "bytes";
  if (actual === undefined) {
    if (isUnmeasured(check))
      return `${name} was not measured, so its budget was not checked. That takes ${FIGURES[check.name].needs}.`;
    const why = report.baseline ? "the baseline lacks it" : "there is no baseline";
    return `${name}: the ${rule === "max-drop" ? "limit on its drop" : "growth limit"} was not checked, as ${why}.`;
  }
  const isMet = status === "ok";
  const [figure, bound] = [formatAmount(actual, unit), formatAmount(limit, unit)];
  const margin = formatDifference(actual - limit, unit);
  const outcome = `${margin} ${isMet ? "under" : "over"}`;
  const accepted = (what: string): string => (status === "accepted" ? ` The ${what} was accepted.` : "");
  switch (rule) {
    case "length":
      return describeOverflow(name, actual, limit, report);
    case "max":
      return `${name} is ${outcome} its budget: it uses ${figure} of ${bound}.`;
    case "min-free":
      return `${name} has ${formatBytes(Math.max(0, actual))} free, ${margin} ${isMet ? "more" : "less"} than the ${bound} to keep.`;
    case "max-growth":
      return `${name} ${actual > 0 ? `grew by ${figure}` : "did not grow"}, ${outcome} its growth limit of ${bound}.${accepted("growth")}`;
    case "min":
      return `${name} is ${figure}, ${margin} ${isMet ? "above" : "below"} its minimum of ${bound}.`;
    case "max-drop":
      return `${name} ${actual > 0 ? `fell by ${formatDifference(actual, unit)}` : "did not fall"} since the baseline, and may fall by ${formatDifference(limit, unit)}.${accepted("drop")}`;
  }
}

export function describeOwner(item: {
  symbol: string;
  library: string;
  object: string;
  loadImage?: true;
}): string {
  const where = [originLabel(item), item.loadImage && "load image"].filter(Boolean).join(", ");
  return where ? `${shortName(item.symbol)} in ${clip(where, 100)}` : shortName(item.symbol);
}

export function changeKind({ before, after }: Change): string {
  return before === 0 ? "added" : after === 0 ? "removed" : after > before ? "grew" : "shrank";
}

/** Why a check failed: what grew most there, or without any growth, what is largest. */
export function describeCause(check: AnyBudgetCheck, report: MemoryReport): string {
  if ("unit" in check) return describeFigureCause(check.name, report);
  const area = [...report.banks, ...report.regions].find(({ name }) => name === check.name);
  const regions = new Set(area ? regionsOf(area) : []);
  const grown = report.changes
    .filter(({ region, before, after }) => regions.has(region) && after > before)
    .slice(0, 3);
  if (grown.length > 0) {
    const symbols = grown.map(
      (change) => `${describeOwner(change)} (${formatGrowth(change.after - change.before)})`,
    );
    const hasGrown = (group: string): boolean => grown.some((change) => change.group === group);
    const figure = hasGrown(GROUP.model) ? "model-bytes" : hasGrown(GROUP.pools) && "planned-buffers";
    return `Grew most: ${symbols.join("; ")}. ${figure ? describeLayers(figure, report) : ""}`.trimEnd();
  }
  const largest = report.items.filter(({ region }) => regions.has(region)).slice(0, 3);
  return largest.length > 0
    ? `Largest: ${largest.map((item) => `${describeOwner(item)} (${formatBytes(item.size)})`).join("; ")}.`
    : "";
}

/** What lets a reader reconcile the figures with ld's table and with the loader. */
export function describeLoading(report: MemoryReport): string[] {
  const images = report.regions
    .filter(({ loadImage }) => loadImage > 0)
    .map(
      ({ name, used, loadImage }) =>
        `${name} is ${formatBytes(used - loadImage)} at run time plus a load image of ${formatBytes(loadImage)}, which ld's table omits if AT(address) placed it.`,
    );
  const reaches = report.banks
    .filter(
      ({ loaderReach, loadImage, used }) =>
        loaderReach !== undefined && (loadImage > 0 || loaderReach > used),
    )
    .map(
      ({ name, loaderReach = 0, length }) =>
        `The loader's segments (p_paddr + p_memsz) reach ${formatBytes(loaderReach)} into ${name}, ${formatPercent(loaderReach, length)} of it.`,
    );
  return [...images, ...reaches];
}

export function describeReference(reference: Reference): string {
  const { neededBy, symbol, size } = reference;
  return `${clip(neededBy, 100)} needs ${shortName(symbol)}, which brings in ${formatBytes(size)} through ${clip(originLabel(reference), 100)}.`;
}
