import { type Budget, limitsChange } from "../settings/budgets.ts";
import { FIGURE_NAMES, type FigureName, FIGURES, findFigure } from "../settings/figures.ts";
import { findNamed } from "../memory/banks.ts";
import { cautions } from "./cautions.ts";
import type { BudgetCheck, Figure, FigureCheck, MemoryReport } from "./document.ts";

type Judgement = Pick<BudgetCheck, "limit" | "actual" | "status">;

/** Accuracies are fractions, and 92% less 91% must not come to more than 1. */
function exact(value: number): number {
  return Math.round(value * 1e6) / 1e6;
}

function limitOf({ rule, limit }: Budget, { value, of = 0, baselineValue = value }: Figure): number {
  if (!("percent" in limit)) return "bytes" in limit ? limit.bytes : limit.count;
  if (rule === "min" || rule === "max-drop") return limit.percent;
  const round = rule === "min-free" ? Math.ceil : Math.floor;
  return round(((rule === "max-growth" ? baselineValue : of) * Math.round(limit.percent * 1e4)) / 1e6);
}

function judge(budget: Budget, figure: Figure, acceptGrowth: boolean): Judgement {
  const { value, of = 0, baselineValue } = figure;
  const limit = limitOf(budget, figure);
  if (limitsChange(budget) && baselineValue === undefined) return { limit, status: "unchecked" };
  const before = baselineValue ?? value;
  const actual = {
    max: value,
    min: exact(value),
    "min-free": of - value,
    "max-growth": value - before,
    "max-drop": exact(before - value),
  }[budget.rule];
  const isMet = budget.rule.startsWith("min") ? actual >= limit : actual <= limit;
  const status = isMet ? "ok" : limitsChange(budget) && acceptGrowth ? "accepted" : budget.severity;
  return { limit, actual, status };
}

function judgeFigure(
  budget: Budget,
  name: FigureName,
  report: MemoryReport,
  acceptGrowth: boolean,
): FigureCheck {
  const figure = report.figures?.[name];
  const judgement = figure ? judge(budget, figure, acceptGrowth) : { status: "unchecked" as const };
  return { name, unit: FIGURES[name].unit, rule: budget.rule, ...judgement };
}

/** Adds the checks and the verdict. Accepting growth lifts only the limits on change. */
export function applyBudgets(report: MemoryReport, budgets: Budget[], acceptGrowth: boolean): MemoryReport {
  const areas = [...report.banks, ...report.regions];
  const checks = report.regions
    .filter(({ used, length }) => used > length)
    .map(({ name, used, length }): BudgetCheck => ({
      name,
      rule: "length",
      limit: length,
      actual: used,
      status: "error",
    }));
  const figureChecks: FigureCheck[] = [];
  for (const budget of budgets) {
    const { rule } = budget;
    // Some linker scripts have a region called STACK, and a budget of that name is the region's.
    const isArea = areas.some(({ name }) => name.toLowerCase() === budget.name.toLowerCase());
    const figure = isArea ? undefined : findFigure(budget.name);
    if (figure || rule === "min" || rule === "max-drop") {
      figureChecks.push(judgeFigure(budget, figure ?? "accuracy", report, acceptGrowth));
      continue;
    }
    const { name, used, length, baselineUsed } = findNamed(
      areas,
      budget.name,
      "bank or region",
      FIGURE_NAMES,
    );
    const usage = { value: used, of: length, baselineValue: baselineUsed };
    checks.push({ name, rule, ...judge(budget, usage, acceptGrowth) });
  }
  const isOver = [...checks, ...figureChecks].some(({ status }) => status === "error");
  return {
    ...report,
    verdict: isOver || report.linkErrors ? "fail" : "pass",
    checks,
    ...(figureChecks.length > 0 && { figureChecks }),
    warnings: [...report.warnings, ...cautions(report, checks)],
  };
}
