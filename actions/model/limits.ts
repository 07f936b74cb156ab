import { findFigure } from "../figures/table.ts";
import { budgetsOf, type LimitSettings } from "../settings/limits.ts";

/** The user's budgets that take the place of the export's own limits. In percent, and in points. */
export interface ExportLimits {
  maxError?: number;
  minAccuracy?: number;
  maxAccuracyDrop?: number;
}

export function exportLimits(settings: LimitSettings, model: string): ExportLimits {
  const strictest = (figure: string, rule: "min" | "max"): number | undefined => {
    const limits = budgetsOf(settings).flatMap(({ name, part = model, limit, ...budget }) =>
      findFigure(name) === figure &&
      budget.rule === rule &&
      budget.severity === "error" &&
      part === model &&
      "percent" in limit
        ? limit.percent
        : [],
    );
    return limits.length === 0 ? undefined : Math[rule === "min" ? "max" : "min"](...limits);
  };
  return {
    maxError: strictest("error", "max"),
    minAccuracy: strictest("accuracy", "min"),
    maxAccuracyDrop: strictest("accuracy-loss", "max"),
  };
}
