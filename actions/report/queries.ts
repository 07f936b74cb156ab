// Questions that the gate and every form of the report ask of a report.
import { groupDigits } from "../formats/units.ts";
import { limitsChange } from "../settings/budgets.ts";
import { FIGURE_NAMES, type FigureName } from "../settings/figures.ts";
import { totalsBy } from "../memory/items.ts";
import type { Bank, Reference, Region } from "../memory/usage.ts";
import type { BudgetCheck, Figure, FigureCheck, MemoryReport } from "./document.ts";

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
  return checks.filter(({ name, rule }) => name === area.name && rule === "max").map(({ limit }) => limit);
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

export function allChecks({ checks, figureChecks = [] }: MemoryReport): AnyBudgetCheck[] {
  return [...checks, ...figureChecks];
}

/** A budget on a figure that this build has no value for. */
export function isUnmeasured(check: AnyBudgetCheck): check is FigureCheck {
  return check.limit === undefined;
}

/** Whether the label that accepts growth would lift a failure. */
export function awaitsGrowthLabel(report: MemoryReport): boolean {
  return allChecks(report).some((check) => limitsChange(check) && check.status === "error");
}

/** The figures that were measured, in their usual order. */
export function figuresOf({ figures }: MemoryReport): (Figure & { name: FigureName })[] {
  return FIGURE_NAMES.flatMap((name) => (figures?.[name] ? { name, ...figures[name] } : []));
}

/** Less those that a model has no use for, such as the NPU's in a model for the CPU. */
export function figuresInUse(report: MemoryReport): ReturnType<typeof figuresOf> {
  return figuresOf(report).filter(({ value, of, baselineValue }) => value > 0 || of || baselineValue);
}
