// The one gate. Each limit ends as met, broken, deferred to a named step, or unmeasurable.
import { stackPart } from "../figures/readings.ts";
import { FIGURE_NAMES, type FigureName, FIGURES, findFigure } from "../figures/table.ts";
import { findNamed } from "../memory/banks.ts";
import type { Region } from "../memory/usage.ts";
import { type Budget, limitsChange } from "../settings/budgets.ts";
import type { Deferrals } from "./deferrals.ts";
import type { BudgetCheck, FigureCheck, Figures, MemoryReport, Part } from "./document.ts";
import { type BankOrRegion, partsOf, regionsOf } from "./queries.ts";
import { type Verdict, worstOf } from "./verdict.ts";

export interface Circumstances {
  deferrals?: Deferrals;
  /** These hold only for limits in et-cm33.yml: no other step has a limit that was typed for this one. */
  sharedDeferrals?: Deferrals;
  /** The changes that a pull request's labels accept. */
  accepts?: { growth?: boolean; accuracyLoss?: boolean };
  /** Why a baseline that should exist cannot be had. */
  missingBaseline?: string;
}

/** What a step has measured. One that has no map has no regions. */
type Measured = Pick<MemoryReport, "figures" | "baseline" | "linkErrors" | "stacks"> &
  Partial<Pick<MemoryReport, "banks" | "regions">>;
type Judgement = Pick<FigureCheck, "limit" | "actual" | "status" | "deferredTo" | "cause">;

export interface Ruling {
  verdict: Exclude<Verdict, "flashed">;
  checks: BudgetCheck[];
  figureChecks: FigureCheck[];
}

/** Accuracies are fractions, and 92% less 91% must not come to more than 1. */
function exact(value: number): number {
  return Math.round(value * 1e9) / 1e9;
}

function limitOf(
  { name, rule, limit }: Budget,
  { value, of, baselineValue = value }: Part,
): number | undefined {
  if (!("percent" in limit))
    return "bytes" in limit ? limit.bytes : "count" in limit ? limit.count : limit.seconds;
  const figure = findFigure(name);
  const unit = figure ? FIGURES[figure].unit : "bytes";
  if (unit === "percent") return limit.percent;
  const whole = rule === "max-growth" ? baselineValue : of;
  const round = unit === "seconds" ? exact : rule === "min-free" ? Math.ceil : Math.floor;
  return whole === undefined ? undefined : round((whole * Math.round(limit.percent * 1e4)) / 1e6);
}

function actualOf({ rule }: Budget, { value, of, baselineValue }: Part): number | undefined {
  if (rule === "max" || rule === "min") return exact(value);
  if (rule === "min-free") return of === undefined ? undefined : of - value;
  if (baselineValue === undefined) return undefined;
  return exact(rule === "max-growth" ? value - baselineValue : baselineValue - value);
}

/** A limit that only warns when it is broken does no more when it cannot be measured. */
function unmeasurable({ severity }: Budget): Judgement["status"] {
  return severity === "error" ? "unmeasurable" : "warning";
}

/** A budget on an empty view of memory that is in use could never fail. */
function aliasOf(area: BankOrRegion, regions: readonly Region[]): string | undefined {
  if (area.used > 0 || !("origin" in area)) return undefined;
  const { origin, length } = area;
  const twin = regions.find(
    (other) => other.used > 0 && other.origin < origin + length && origin < other.origin + other.used,
  );
  return twin && `What lies there is counted in ${twin.name}. Give the budget that name.`;
}

class Gate {
  readonly #measured: Measured;
  readonly #circumstances: Circumstances;

  constructor(measured: Measured, circumstances: Circumstances) {
    this.#measured = measured;
    this.#circumstances = circumstances;
  }

  #unmeasured(budget: Budget, source: keyof Deferrals): Judgement {
    const { deferrals, sharedDeferrals } = this.#circumstances;
    const deferredTo = deferrals?.[source] ?? (budget.isTyped ? undefined : sharedDeferrals?.[source]);
    if (deferredTo !== undefined) return { status: "unchecked", deferredTo };
    return { status: unmeasurable(budget) };
  }

  #uncompared(budget: Budget, isAccepted: boolean): Judgement {
    const { missingBaseline: cause } = this.#circumstances;
    if (cause === undefined && this.#measured.baseline)
      return { status: "unchecked", deferredTo: "later changes" };
    const judgement = this.#unmeasured(budget, "baseline");
    return { ...judgement, cause, ...(isAccepted && !judgement.deferredTo && { status: "accepted" }) };
  }

  #judge(budget: Budget, part: Part | undefined, figure?: FigureName): Judgement {
    const { source = "link", change = "growth" } = figure ? FIGURES[figure] : {};
    if (!part) return this.#unmeasured(budget, source);
    const isAccepted = limitsChange(budget) && this.#circumstances.accepts?.[change] === true;
    const [limit, actual] = [limitOf(budget, part), actualOf(budget, part)];
    // The growth of a floor says nothing of the true value's.
    if (limitsChange(budget) && part.atLeast) return this.#unmeasured(budget, source);
    if (limitsChange(budget) && actual === undefined)
      return { limit, ...this.#uncompared(budget, isAccepted) };
    if (limit === undefined || actual === undefined) return this.#unmeasured(budget, source);
    const isMet = budget.rule.startsWith("min") ? actual >= limit : actual <= limit;
    if (isMet && part.atLeast) return { limit, ...this.#unmeasured(budget, source) };
    return { limit, actual, status: isMet ? "ok" : isAccepted ? "accepted" : budget.severity };
  }

  figureChecks(budget: Budget, name: FigureName): FigureCheck[] {
    const { unit, total, parts: kind } = FIGURES[name];
    const figure = this.#measured.figures?.[name];
    const only = kind === "models" && figure?.parts ? budget.part : undefined;
    const check = (part: Part | undefined, partName = part?.part): FigureCheck => ({
      name,
      unit,
      rule: budget.rule,
      input: budget.input,
      part: figure?.parts && partName,
      ...this.#judge(budget, part, name),
    });
    if (!figure || (total === "sum" && only === undefined)) return [check(figure)];
    if (only !== undefined)
      return [
        check(
          partsOf(figure).find(({ part }) => part === only),
          only,
        ),
      ];
    return [
      ...partsOf(figure).map((part) => check(part)),
      ...(figure.lacking ?? []).map((part) => check(undefined, part)),
    ];
  }

  areaCheck(budget: Budget): BudgetCheck {
    const { banks = [], regions = [] } = this.#measured;
    const rule = budget.rule as BudgetCheck["rule"];
    if (regions.length === 0) return { name: budget.name, rule, ...this.#unmeasured(budget, "link") };
    const area = findNamed([...banks, ...regions], budget.name, "bank or region", FIGURE_NAMES);
    const { name, used: value, length: of, baselineUsed: baselineValue } = area;
    const judgement = this.#judge(budget, { value, of, baselineValue });
    const doubt = regions.reduce(
      (sum, each) => sum + (regionsOf(area).includes(each.name) ? (each.doubt ?? 0) : 0),
      0,
    );
    const isInDoubt =
      !limitsChange(budget) && this.#judge(budget, { value: value + doubt, of }).status !== "ok";
    const cause = isInDoubt
      ? 'The map leaves its use open. Give "elf" to settle it.'
      : aliasOf(area, regions);
    if (judgement.status !== "ok" || cause === undefined) return { name, rule, ...judgement };
    return { name, rule, limit: judgement.limit, status: unmeasurable(budget), cause };
  }
}

/** What holds with no budget: nothing takes more room than it has. */
function overflows({ regions = [], figures = {}, stacks = [] }: Measured): Omit<Ruling, "verdict"> {
  const over = (
    actual: number,
    limit = Infinity,
  ): [] | [{ rule: "length"; limit: number; actual: number; status: "error" }] =>
    actual > limit ? [{ rule: "length", limit, actual, status: "error" }] : [];
  const used = (name: "stack" | "pools", figure: Figures["stack"]): FigureCheck[] =>
    (figure ? partsOf(figure) : []).flatMap(({ part, value, of }) =>
      over(value, of).map((check) => ({ name, unit: "bytes" as const, part, ...check })),
    );
  return {
    checks: regions.flatMap(({ name, used, length }) =>
      over(used, length).map((check) => ({ name, ...check })),
    ),
    figureChecks: [
      ...used("stack", figures.stack),
      // Only a path of direct calls is sure to exist.
      ...stacks.flatMap((stack) =>
        over(stack.direct, stack.size).map((check) => ({
          name: "stack-bound" as const,
          unit: "bytes" as const,
          part: stackPart(stack),
          ...check,
        })),
      ),
      ...used("pools", figures.pools),
    ],
  };
}

export function gate(
  measured: Measured,
  budgets: readonly Budget[],
  circumstances: Circumstances = {},
): Ruling {
  const judge = new Gate(measured, circumstances);
  const { checks, figureChecks } = overflows(measured);
  const areas = [...(measured.banks ?? []), ...(measured.regions ?? [])];
  for (const budget of budgets) {
    // Some linker scripts have a region called STACK, and a budget of that name is the region's.
    const isArea =
      !budget.input && areas.some(({ name }) => name.toLowerCase() === budget.name.toLowerCase());
    const figure = isArea ? undefined : findFigure(budget.name);
    if (figure) figureChecks.push(...judge.figureChecks(budget, figure));
    else checks.push(judge.areaCheck(budget));
  }
  const verdict = measured.linkErrors ? "fail" : verdictOfChecks([...checks, ...figureChecks]);
  return { verdict, checks, figureChecks };
}

export function verdictOfChecks(checks: readonly { status: string }[]): Ruling["verdict"] {
  const verdicts = checks.map(({ status }) => ({ error: "fail", unmeasurable: "error" })[status] ?? "pass");
  return worstOf(verdicts) as Ruling["verdict"];
}
