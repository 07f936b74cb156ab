import * as z from "zod";
import { UserError } from "../formats/errors.ts";
import { unknownName } from "../formats/suggest.ts";
import { parseSize } from "../formats/units.ts";
import { FIGURES, findFigure } from "./figures.ts";
import { type Input, listItems, reporting } from "./input.ts";

export const RULES = ["max", "min-free", "max-growth", "min", "max-drop"] as const;
type Rule = (typeof RULES)[number];
const KEYS = [...RULES, ...RULES.map((rule) => `warn-${rule}`)];
const EXAMPLE = "Write it as ITCM=120KiB, m_data=90% or ITCM.max-growth=2KiB.";

export interface Budget {
  /** A bank, a region or a figure, as typed. */
  name: string;
  rule: Rule;
  severity: "error" | "warning";
  limit: { bytes: number } | { count: number } | { percent: number };
}

/** Whether a rule limits the change since the baseline. */
export function limitsChange({ rule }: { rule: string }): boolean {
  return rule === "max-growth" || rule === "max-drop";
}

/** `max_growth` and `maxGrowth` are `max-growth`. */
function findKey(word: string): string | undefined {
  const letters = (text: string): string => text.toLowerCase().replace(/[-_]/g, "");
  return KEYS.find((key) => letters(key) === letters(word));
}

/** Unlike a size's, a count's k, M and G are powers of 1,000. */
function parseCount(text: string): number {
  const [, digits, prefix = ""] =
    /^(\d{1,3}(?:,\d{3})+$|\d[\d_]*(?:\.\d+(?= ?[kmg]))?) ?([kmg])?$/i.exec(text) ?? [];
  const count = Math.round(
    Number(digits?.replace(/[_,]/g, "")) * 1000 ** ["", "k", "m", "g"].indexOf(prefix.toLowerCase()),
  );
  if (!Number.isSafeInteger(count))
    throw new UserError(`"${text}" is not a count. Write it as 250000, 250k or 2.5M.`);
  return count;
}

function parseLimit(text: string, isCount: boolean): Budget["limit"] {
  if (!text.endsWith("%")) return isCount ? { count: parseCount(text) } : { bytes: parseSize(text) };
  const digits = text.slice(0, -1).trim();
  if (!/^\d+(\.\d+)?$/.test(digits) || Number(digits) > 100)
    throw new UserError(`"${text}" is not a percentage from 0% to 100%. Write it as 90% or 92.5%.`);
  return { percent: Number(digits) };
}

/** Why a rule makes no sense for what it names, if it makes none. */
function misfit({ name, rule, limit }: Budget): string | undefined {
  const figure = findFigure(name);
  const isAccuracyRule = rule === "min" || rule === "max-drop";
  if (figure === "accuracy")
    return isAccuracyRule && "percent" in limit
      ? undefined
      : "Write its budget as accuracy.min=90% or accuracy.max-drop=1%.";
  if (isAccuracyRule) return `"${rule}" is for accuracy. Use max, min-free or max-growth.`;
  const needsSize = rule === "min-free" || (rule === "max" && "percent" in limit);
  return needsSize && figure && figure !== "stack"
    ? `It has no size to fill. Give max an amount, or use max-growth.`
    : undefined;
}

function makeBudget(name: string, word: string | undefined, limit: string): Budget {
  const figure = findFigure(name);
  const key = findKey(word ?? (figure === "accuracy" ? "min" : "max"));
  const rule = RULES.find((each) => key === each || key === `warn-${each}`);
  if (!rule) throw new UserError(`${name}: ${unknownName("rule", word ?? "", KEYS)}`);
  const budget: Budget = {
    name,
    rule,
    severity: key === rule ? "error" : "warning",
    limit: parseLimit(limit.trim(), figure !== undefined && FIGURES[figure].unit === "count"),
  };
  const problem = misfit(budget);
  if (problem) throw new UserError(`${name}: ${problem}`);
  return budget;
}

/** A word or an amount, after any punctuation. A unit that "=" follows is the next name. */
const TOKEN =
  /(?:[\s=:,;.{}"'≤]|<=?)*?(?:([a-z_][\w$-]*)|(\d(?:\w|[.,](?=\d))*(?: ?%| +(?:[kmg]i?b?|b|bytes?)\b(?! *[=:.]))?)|$)/iy;

/** Reads `ITCM=120K`, `ITCM.min-free=4K`, several on a line, and the file's own form pasted as text. */
function parseBudgetText(lines: string[]): Budget[] {
  const budgets: Budget[] = [];
  let name: string | undefined;
  let rule: string | undefined;
  let isWaiting = false;
  for (const line of lines.map((each) => each.replace(/\s+/g, " ").replace(/ #.*/, ""))) {
    for (TOKEN.lastIndex = 0; TOKEN.lastIndex < line.length;) {
      const isFirst = TOKEN.lastIndex === 0;
      const match = line.length < 2000 ? TOKEN.exec(line) : null;
      const [token = "", word, amount] = match ?? [];
      if (!match || (amount && (!name || !isWaiting || token.endsWith(`.${amount}`))))
        throw new UserError(`"${line}" is not a budget. ${EXAMPLE}`);
      if (amount && name) {
        budgets.push(makeBudget(name, rule, amount));
        [rule, isWaiting] = [undefined, false];
      } else if (word) {
        const isRule = findKey(word) !== undefined || (isWaiting && !isFirst);
        if ((isRule && (!name || rule)) || (!isRule && isWaiting))
          throw new UserError(`"${isRule ? line : (name ?? "")}" needs both a name and a limit. ${EXAMPLE}`);
        if (isRule) rule = word;
        else name = word;
        isWaiting = true;
      }
    }
  }
  if (isWaiting) throw new UserError(`"${lines.at(-1) ?? ""}" does not end in a limit. ${EXAMPLE}`);
  return budgets;
}

function isSameRule(a: Budget, b: Budget): boolean {
  const subject = ({ name }: Budget): string => findFigure(name) ?? name.toLowerCase();
  return subject(a) === subject(b) && a.rule === b.rule && a.severity === b.severity;
}

const rawBudgets = z.union(
  [
    z.string(),
    z.array(z.string()),
    z.record(z.string(), z.union([z.string(), z.record(z.string(), z.string())])),
  ],
  { error: 'Give "NAME: limit" lines, or "NAME: { max: 90%, max-growth: 2KiB }".' },
);

function parseBudgets(raw: z.output<typeof rawBudgets>): Budget[] {
  const budgets =
    typeof raw === "string" || Array.isArray(raw)
      ? parseBudgetText(listItems(raw))
      : Object.entries(raw).flatMap(([name, rules]) =>
          typeof rules === "string"
            ? parseBudgetText([`${name}: ${rules}`])
            : Object.entries(rules).map(([word, limit]) =>
                makeBudget(name, word, limit.replace(/,\s*$/, "")),
              ),
        );
  if (budgets.length > 1000) throw new UserError("There are more than 1,000 budgets.");
  return budgets.filter((budget) => {
    const first = budgets.find((other) => isSameRule(budget, other));
    if (JSON.stringify(first?.limit) !== JSON.stringify(budget.limit))
      throw new UserError(`${budget.name} has two different "${budget.rule}" limits. Keep one.`);
    return first === budget;
  });
}

export const budgetInput: Input<Budget[]> = {
  description:
    "Limits for a bank or a region, such as `ITCM=120KiB`, `m_data=90%`, `DTCM.min-free=4KiB` or `ITCM.max-growth=2KiB`, or for a figure: `accuracy`, `instructions`, `npu-cycles`, `model-bytes`, `npu-scratch`, `planned-buffers` or `stack`. A rule that starts with `warn-` only warns.",
  shape: "list",
  fallback: [],
  fileKey: "budgets",
  schema: () => rawBudgets.transform(reporting(parseBudgets)),
  merge: (higher, lower) => [
    ...higher,
    ...lower.filter((low) => !higher.some((high) => isSameRule(high, low))),
  ],
};
