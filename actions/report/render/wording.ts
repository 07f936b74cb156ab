// What the terminal, Markdown and HTML forms all say. Everything here is plain text from a report alone.
import { formatBytes, formatGrowth } from "../../formats/units.ts";
import { FIGURES } from "../../figures/table.ts";
import { describeFigureCause, describeLayers, formatAmount, formatDifference } from "./figures.ts";
import { limitsChange } from "../../settings/budgets.ts";
import { stackPart } from "../../figures/readings.ts";
import { describeGaps, describeOverflow as describeStackOverflow } from "../../memory/stack/wording.ts";
import { GROUP } from "../../memory/groups.ts";
import { originLabel, shortName } from "../../memory/items.ts";
import {
  allChecks,
  type AnyBudgetCheck,
  areaNamer,
  type BankOrRegion,
  deferredIn,
  isFailing,
  isFigureCheck,
  partsOf,
  regionsOf,
} from "../queries.ts";
import { clip, type Reference } from "../../memory/usage.ts";
import type { BudgetCheck, Change, FigureCheck, MemoryReport, Part } from "../document.ts";
import { MARKS } from "../verdict.ts";

/** Worst first. */
export const STATUS_MARKS: Record<BudgetCheck["status"], string> = {
  error: MARKS.fail,
  unmeasurable: MARKS.error,
  warning: MARKS.warning,
  accepted: MARKS.accepted,
  unchecked: MARKS.deferred,
  ok: MARKS.pass,
};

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
  if (report.checks.some(({ rule }) => rule === "length")) return { status: "error", words: "Does not fit" };
  if (report.verdict === "fail")
    return { status: "error", words: report.linkErrors ? "Does not link" : "Over budget" };
  if (report.verdict === "error") return { status: "unmeasurable", words: "Cannot be checked" };
  if (checks.some(({ status }) => status === "warning"))
    return { status: "warning", words: "Fits, with warnings" };
  return deferredIn(report).length > 0
    ? { status: "unchecked", words: "Fits so far" }
    : { status: "ok", words: "Fits" };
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

function subjectOf(check: AnyBudgetCheck): string {
  if (!isFigureCheck(check) || check.part === undefined) return check.name;
  return FIGURES[check.name].parts === "models"
    ? `${check.name} of ${check.part}`
    : `${check.name} (${check.part})`;
}

function partOf(check: FigureCheck, { figures }: MemoryReport): Part | undefined {
  const figure = figures?.[check.name];
  return figure && (partsOf(figure).find(({ part }) => part === check.part) ?? figure);
}

function describeUnchecked(check: AnyBudgetCheck, report: MemoryReport): string {
  const { rule, limit, deferredTo, cause } = check;
  const name = subjectOf(check);
  const change = { "max-drop": "limit on its drop", "max-growth": "growth limit" }[rule as string];
  if (cause !== undefined) return `${name}: the ${change ?? "budget"} cannot be checked. ${cause}`;
  if (change && limit !== undefined)
    return `${name}: the ${change} was not checked, as ${report.baseline ? "the baseline lacks it" : "there is no baseline"}.`;
  const budget = isFigureCheck(check) && check.input ? `"${check.input}"` : "its budget";
  const floor = isFigureCheck(check) && partOf(check, report)?.atLeast;
  const opening = `${name} ${floor ? "has only a floor" : "was not measured"}, so ${budget}`;
  if (deferredTo !== undefined) return `${opening} is left to ${deferredTo}.`;
  const needs = isFigureCheck(check) ? FIGURES[check.name].needs : "a linker map, from -Wl,-Map=<file>";
  return `${opening} cannot be checked. That takes ${needs}.`;
}

/** For a limit that an input or a size gives: the figure's own sentence, then the limit. */
function describeStated(check: FigureCheck, report: MemoryReport): string | undefined {
  const { rule, input, limit = 0, unit, name } = check;
  const stack =
    name === "stack-bound" &&
    rule === "length" &&
    report.stacks?.find((each) => stackPart(each) === check.part);
  if (stack) return describeStackOverflow(stack);
  const { statement, atLeast } = partOf(check, report) ?? {};
  const bound = formatAmount(limit, unit);
  if (statement === undefined || limitsChange(check)) return undefined;
  const said =
    check.part !== undefined && FIGURES[name].parts === "models" ? `${check.part}: ${statement}` : statement;
  if (rule === "length") return `${said}, and the board's has ${bound}. Give it more with "layout".`;
  if (input) return `${said}, and "${input}" ${rule === "min" ? "is" : "allows"} ${bound}.`;
  return atLeast ? `${said}, and the budget for ${name} allows ${bound}.` : undefined;
}

export function describeCheck(check: AnyBudgetCheck, report: MemoryReport): string {
  const { rule, limit = 0, actual, status } = check;
  if (actual === undefined) return describeUnchecked(check, report);
  const stated = isFigureCheck(check) && describeStated(check, report);
  if (stated) return stated;
  const [name, unit] = [subjectOf(check), isFigureCheck(check) ? check.unit : "bytes"];
  const isMet = status === "ok";
  const [figure, bound] = [formatAmount(actual, unit), formatAmount(limit, unit)];
  const margin = formatDifference(actual - limit, unit);
  const outcome = `${margin} ${isMet ? "under" : "over"}`;
  const accepted = (what: string): string => (status === "accepted" ? ` The ${what} was accepted.` : "");
  switch (rule) {
    case "length":
      return describeOverflow(name, actual, limit, report);
    case "max":
      return `${name} is ${outcome} its budget: it ${unit === "bytes" || unit === "count" ? "uses" : "is"} ${figure} of ${bound}.`;
    case "min-free":
      return `${name} has ${formatBytes(Math.max(0, actual))} free, ${margin} ${isMet ? "more" : "less"} than the ${bound} to keep.`;
    case "max-growth":
      return `${name} ${actual > 0 ? `grew by ${formatDifference(actual, unit)}` : "did not grow"}, ${outcome} its growth limit of ${formatDifference(limit, unit)}.${accepted("growth")}`;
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
  if (check.name === "stack-bound" && check.status === "unmeasurable") {
    const gaps = report.stacks?.flatMap(describeGaps).slice(0, 5) ?? [];
    return gaps.length > 0 ? `These have no bound: ${gaps.join("; ")}.` : "";
  }
  if (check.actual === undefined) return "";
  if (isFigureCheck(check)) return describeFigureCause(check.name, report);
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

/** Those of `checks` that are broken or unmeasurable, and then their causes. */
export function describeFailures(checks: AnyBudgetCheck[], report: MemoryReport): string {
  const failing = checks.filter(isFailing);
  const causes = new Set(failing.slice(0, 10).map((check) => describeCause(check, report)));
  return [...new Set(failing.map((check) => describeCheck(check, report))), ...causes]
    .filter(Boolean)
    .join("\n");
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
