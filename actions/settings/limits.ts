// The inputs that are short ways to write budgets.
import { FIGURES, findFigure } from "../figures/table.ts";
import { parseSize } from "../formats/units.ts";
import { type Budget, budgetInput, limitsChange } from "./budgets.ts";
import { publicName, seconds, settings, single, type Values } from "./input.ts";
import { isUnset, parseInput } from "./parse.ts";
import { accuracySettings } from "./test-set.ts";

function parseUseLimit(limit: string): { bytes: number } | { percent: number } {
  const percent = /^(\d+(?:\.\d+)?)\s*%$/.exec(limit)?.[1];
  return percent === undefined ? { bytes: parseSize(limit) } : { percent: Number(percent) };
}

const { minAccuracy, maxAccuracyDrop } = accuracySettings;

export const limitSettings = settings({
  budget: budgetInput,
  minAccuracy,
  maxAccuracyDrop,
  maxInferenceTime: seconds("Short for the budget `inference-time`, such as `20ms`."),
  maxStackUse: single("Short for the budget `stack`: a size, or a percentage.", parseUseLimit),
  maxPoolUse: single("Short for the budget `pools`: a size, or a percentage.", parseUseLimit),
});

export type LimitSettings = Partial<Values<typeof limitSettings>> & {
  /** The limits that were given as inputs of this step, and not in et-cm33.yml. */
  typedLimits?: string[];
};

function shortForms(given: LimitSettings, hasBaseline: boolean): Budget[] {
  const short = (
    key: keyof LimitSettings,
    name: string,
    rule: Budget["rule"],
    limit?: Budget["limit"],
  ): Budget[] => (limit ? [{ name, rule, limit, severity: "error", input: publicName(key) }] : []);
  const percent = (value?: number): Budget["limit"] | undefined =>
    value === undefined ? value : { percent: value };
  const { budget = [], maxInferenceTime: time } = given;
  const limitsDrop = budget.some(({ rule, severity }) => rule === "max-drop" && severity === "error");
  const drop = percent(given.maxAccuracyDrop);
  return [
    ...short("minAccuracy", "accuracy", "min", percent(given.minAccuracy)),
    ...short("maxAccuracyDrop", "accuracy-loss", "max", drop),
    ...short("maxAccuracyDrop", "accuracy", "max-drop", hasBaseline && !limitsDrop ? drop : undefined),
    ...short("maxInferenceTime", "inference-time", "max", time === undefined ? time : { seconds: time }),
    ...short("maxStackUse", "stack", "max", given.maxStackUse),
    ...short("maxPoolUse", "pools", "max", given.maxPoolUse),
  ];
}

/** Every limit, however it was written. `max-accuracy-drop` also holds against a baseline, if there is one. */
export function budgetsOf(given: LimitSettings, hasBaseline = false): Budget[] {
  return [...(given.budget ?? []), ...shortForms(given, hasBaseline)].map((budget) => ({
    ...budget,
    isTyped: given.typedLimits?.includes(budget.input ?? `${budget.name}.${budget.rule}`),
  }));
}

/** Less the budgets that need a link or a baseline. */
export function limitsOnRuns(given: LimitSettings): LimitSettings {
  const isOnRun = (budget: Budget): boolean => {
    const figure = findFigure(budget.name);
    return (
      figure !== undefined && !["link", "model"].includes(FIGURES[figure].source) && !limitsChange(budget)
    );
  };
  return { ...given, budget: given.budget?.filter(isOnRun) };
}

export function typedLimits(typed: (name: string) => unknown): string[] {
  const budgets = isUnset(typed("budget")) ? [] : parseInput(budgetInput, typed("budget"), "", "budget");
  const inputs = Object.keys(limitSettings).map(publicName);
  return [
    ...inputs.filter((name) => !isUnset(typed(name))),
    ...budgets.map(({ name, rule }) => `${name}.${rule}`),
  ];
}
