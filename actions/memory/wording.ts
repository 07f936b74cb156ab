// What the terminal, Markdown and HTML forms all say. Everything here is plain text from a report alone.
import { openingBracket } from "../formats/map/references.ts";
import { formatBytes, formatGrowth, groupDigits } from "../formats/units.ts";
import { originLabel, totalsBy } from "./items.ts";
import {
  type Bank,
  type Change,
  type BudgetCheck,
  clip,
  type MemoryReport,
  type Reference,
  type Region,
} from "./report.ts";

export type BankOrRegion = Bank | Region;

export function regionsOf(area: BankOrRegion): string[] {
  return "regions" in area ? area.regions : [area.name];
}

/** The banks, and the regions that are in none. */
export function areasOf({ banks, regions }: MemoryReport): BankOrRegion[] {
  const banked = new Set(banks.flatMap(regionsOf));
  return [...banks, ...regions.filter(({ name }) => !banked.has(name))];
}

/** Those that hold something, or did. */
export function areasInUse(report: MemoryReport): BankOrRegion[] {
  return areasOf(report).filter(({ used, baselineUsed }) => used > 0 || baselineUsed);
}

/** Finds the bank that a region is shown under. */
export function areaNamer(report: MemoryReport): (region: string) => string {
  const names = new Map(report.banks.flatMap((bank) => bank.regions.map((region) => [region, bank.name])));
  return (region) => names.get(region) ?? region;
}

/** Never 100.0% for something that has room left, nor for something that is over. */
export function formatPercent(used: number, length: number): string {
  if (length === 0) return "-";
  const tenths = Math.round((1000 * used) / length);
  return `${((tenths === 1000 ? tenths + Math.sign(used - length) : tenths) / 10).toFixed(1)}%`;
}

export function formatFree({ length, used }: BankOrRegion): string {
  return used > length ? formatGrowth(length - used) : formatBytes(length - used);
}

export function growthOf({ used, baselineUsed }: BankOrRegion): number | undefined {
  return baselineUsed === undefined ? undefined : used - baselineUsed;
}

/** The area's own `max` limits. */
export function limitsOf(area: BankOrRegion, { checks }: MemoryReport): number[] {
  return checks.filter(({ name, rule }) => name === area.name && rule === "max").map(({ limit }) => limit);
}

export function verdictOf({ verdict, checks }: MemoryReport): {
  status: BudgetCheck["status"];
  words: string;
} {
  if (verdict === "fail")
    return {
      status: "error",
      words: checks.some(({ rule }) => rule === "length") ? "Does not fit" : "Over budget",
    };
  const warns = checks.some(({ status }) => status === "warning");
  return warns ? { status: "warning", words: "Fits, with warnings" } : { status: "ok", words: "Fits" };
}

export function describeCheck(
  { name, rule, limit, actual, status }: BudgetCheck,
  report: MemoryReport,
): string {
  if (actual === undefined) return `${name}: the growth limit was not checked, as there is no baseline.`;
  const isMet = status === "ok";
  const [figure, bound, margin] = [
    formatBytes(actual),
    formatBytes(limit),
    formatBytes(Math.abs(actual - limit)),
  ];
  const outcome = `${margin} ${isMet ? "under" : "over"}`;
  if (rule === "length") {
    const bank = areaNamer(report)(name);
    const image = report.regions.find((region) => region.name === name)?.loadImage ?? 0;
    const hidden =
      image >= actual - limit
        ? " Load images cause this, and ld does not check those placed with AT(address)."
        : "";
    return `${bank === name ? name : `${name} (${bank})`} overflows by ${margin}: it needs ${figure} and has ${bound}.${hidden}`;
  }
  if (rule === "max") return `${name} is ${outcome} its budget: it uses ${figure} of ${bound}.`;
  if (rule === "min-free") {
    const free = formatBytes(Math.max(0, actual));
    return `${name} has ${free} free, ${margin} ${isMet ? "more" : "less"} than the ${bound} to keep.`;
  }
  const change = actual > 0 ? `grew by ${figure}` : "did not grow";
  return `${name} ${change}, ${outcome} its growth limit of ${bound}.${status === "accepted" ? " The growth was accepted." : ""}`;
}

/** A long C++ name loses its parameters first. */
export function shortName(symbol: string): string {
  const parameters = symbol.length > 60 ? openingBracket(symbol.replace(/ const$/, "")) : -1;
  return clip(parameters > 0 ? `${symbol.slice(0, parameters)}(…)` : symbol, 120);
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
export function describeCause(check: BudgetCheck, report: MemoryReport): string {
  const area = [...report.banks, ...report.regions].find(({ name }) => name === check.name);
  const regions = new Set(area ? regionsOf(area) : []);
  const grown = report.changes
    .filter(({ region, before, after }) => regions.has(region) && after > before)
    .slice(0, 3);
  if (grown.length > 0)
    return `Grew most: ${grown.map((change) => `${describeOwner(change)} (${formatGrowth(change.after - change.before)})`).join("; ")}.`;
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

export interface GroupTotal {
  group: string;
  size: number;
  growth: number;
}

/** An area's groups, largest first. Those past `count` are summed in a last row. */
export function groupsOf(area: BankOrRegion, report: MemoryReport, count: number): GroupTotal[] {
  const regions = new Set(regionsOf(area));
  const isHere = ({ region }: { region: string }): boolean => regions.has(region);
  const growth = new Map(
    totalsBy(
      report.changes.filter(isHere),
      ({ group }) => group,
      ({ before, after }) => after - before,
    ),
  );
  const sizes = new Map(
    totalsBy(
      report.items.filter(isHere),
      ({ group }) => group,
      ({ size }) => size,
    ),
  );
  const groups = [...sizes].map(([group, size]) => ({ group, size, growth: growth.get(group) ?? 0 }));
  for (const [group, change] of growth)
    if (!sizes.has(group)) groups.push({ group, size: 0, growth: change });
  if (groups.length <= count + 1) return groups;
  const rest = groups.splice(count);
  const sum = (key: "size" | "growth"): number => rest.reduce((total, each) => total + each[key], 0);
  return [...groups, { group: `${groupDigits(rest.length)} more`, size: sum("size"), growth: sum("growth") }];
}

/** The references that enter a library from outside it: those that the user can do something about. */
export function mainReferences({ references }: MemoryReport, count: number): Reference[] {
  return references
    .filter(({ library, neededBy }) => neededBy !== "" && !neededBy.startsWith(`${library}(`))
    .slice(0, count);
}

export function describeReference(reference: Reference): string {
  const { neededBy, symbol, size } = reference;
  return `${clip(neededBy, 100)} needs ${shortName(symbol)}, which brings in ${formatBytes(size)} through ${clip(originLabel(reference), 100)}.`;
}
