// Questions that the gate and every form of the report ask of a report.
import { groupDigits } from "../formats/units.ts";
import { limitsChange } from "../settings/budgets.ts";
import { FIGURE_NAMES, type FigureKind, type FigureName, FIGURES } from "../figures/table.ts";
import { totalsBy } from "../memory/items.ts";
import { type Bank, isFullByDesign, type Reference, type Region } from "../memory/usage.ts";
import type { BudgetCheck, Figure, FigureCheck, MemoryReport, Part } from "./document.ts";
import type { Deferred } from "./verdict.ts";

export type AnyBudgetCheck = BudgetCheck | FigureCheck;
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

const NEARLY_FULL = 0.95;

export function isNearlyFull({ used, length }: BankOrRegion): boolean {
  return used > 0 && used <= length && used >= NEARLY_FULL * length;
}

export function isFullByDesignIn(area: BankOrRegion, { sections }: MemoryReport): boolean {
  const last = sections.findLast(({ region }) => regionsOf(area).includes(region));
  return isNearlyFull(area) && isFullByDesign(area.length, last?.name);
}

/** Finds the bank that a region is shown under. */
export function areaNamer(report: MemoryReport): (region: string) => string {
  const names = new Map(report.banks.flatMap((bank) => bank.regions.map((region) => [region, bank.name])));
  return (region) => names.get(region) ?? region;
}

export function growthOf({ used, baselineUsed }: BankOrRegion): number | undefined {
  return baselineUsed === undefined ? undefined : used - baselineUsed;
}

/** The area's own `max` limits. */
export function limitsOf(area: BankOrRegion, { checks }: MemoryReport): number[] {
  return checks
    .filter(({ name, rule }) => name === area.name && rule === "max")
    .flatMap(({ limit }) => limit ?? []);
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

export type Checked = Pick<MemoryReport, "checks" | "figureChecks">;

export function allChecks({ checks, figureChecks = [] }: Checked): AnyBudgetCheck[] {
  return [...checks, ...figureChecks];
}

export function isFigureCheck(check: AnyBudgetCheck): check is FigureCheck {
  return "unit" in check;
}

/** Broken or unmeasurable. */
export function isFailing({ status }: AnyBudgetCheck): boolean {
  return status === "error" || status === "unmeasurable";
}

/** Each limit under the name that the user wrote. */
export function deferredIn(report: Checked): Deferred[] {
  return allChecks(report).flatMap((check) => {
    const input = isFigureCheck(check) ? check.input : undefined;
    const what =
      input ?? (check.rule === "max" || check.rule === "min" ? check.name : `${check.name}.${check.rule}`);
    return check.deferredTo === undefined ? [] : { what, to: check.deferredTo };
  });
}

/** Whether the label that accepts this kind of change would lift a failure. */
export function awaitsLabel(report: MemoryReport, change: FigureKind["change"]): boolean {
  return allChecks(report).some(
    (check) =>
      limitsChange(check) &&
      check.status === "error" &&
      (isFigureCheck(check) ? FIGURES[check.name].change : "growth") === change,
  );
}

export function partsOf(figure: Figure): Part[] {
  return figure.parts ?? [figure];
}

/** The figures that were measured, in their usual order. */
export function figuresOf({ figures }: MemoryReport): (Figure & { name: FigureName })[] {
  return FIGURE_NAMES.flatMap((name) => (figures?.[name] ? { name, ...figures[name] } : []));
}

/** Less those that a model has no use for, such as the NPU's in a model for the CPU. */
export function figuresInUse(report: MemoryReport): ReturnType<typeof figuresOf> {
  return figuresOf(report).filter(({ value, of, baselineValue }) => value > 0 || of || baselineValue);
}
