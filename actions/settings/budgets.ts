import { parseDocument } from "yaml";
import * as z from "zod";
import { FIGURE_NAMES, FIGURES, findFigure, type Rule, RULES, type Unit } from "../figures/table.ts";
import { UserError } from "../formats/errors.ts";
import { unknownName } from "../formats/suggest.ts";
import { parseSeconds, parseSize } from "../formats/units.ts";
import { type Input, listItems, reporting } from "./input.ts";

const KEYS = [...RULES, ...RULES.map((rule) => `warn-${rule}`)];
const EXAMPLE = "Write it as ITCM=120KiB, m_data=90% or ITCM.max-growth=2KiB.";

export interface Budget {
  /** A bank, a region or a figure, as typed. */
  name: string;
  rule: Rule;
  severity: "error" | "warning";
  limit: { bytes: number } | { count: number } | { seconds: number } | { percent: number };
  /** The model that it holds for, when it is one script's own. */
  part?: string;
  /** The input that it is short for, such as `min-accuracy`. */
  input?: string;
  /** Given to this step alone, and not in et-cm33.yml. */
  isTyped?: boolean;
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

function parseAmount(text: string, unit: Unit): Budget["limit"] {
  if (unit === "seconds") return { seconds: parseSeconds(text) };
  return unit === "count" || unit === "percent" ? { count: parseCount(text) } : { bytes: parseSize(text) };
}

function parseLimit(text: string, unit: Unit): Budget["limit"] {
  if (!text.endsWith("%")) return parseAmount(text, unit);
  const digits = text.slice(0, -1).trim();
  if (!/^\d+(\.\d+)?$/.test(digits) || Number(digits) > 100)
    throw new UserError(`"${text}" is not a percentage from 0% to 100%. Write it as 90% or 92.5%.`);
  return { percent: Number(digits) };
}

const AREA: { unit: Unit; rules: readonly Rule[] } = {
  unit: "bytes",
  rules: ["max", "min-free", "max-growth"],
};

/** Why a rule makes no sense for what it names, if it makes none. */
function misfit({ name, rule, limit }: Budget, { unit, rules }: typeof AREA): string | undefined {
  if (unit === "percent" && !(rules.includes(rule) && "percent" in limit))
    return `Write its budget as ${rules.map((each) => `${name}.${each}=${each === "min" ? 90 : 1}%`).join(" or ")}.`;
  if (unit === "percent") return undefined;
  if (rule === "min" || rule === "max-drop") return `"${rule}" is for accuracy. Use ${rules.join(", ")}.`;
  const needsSize = rule === "min-free" || (rule === "max" && "percent" in limit);
  return needsSize && !rules.includes("min-free")
    ? `It has no size to fill. Give max an amount, or use max-growth.`
    : undefined;
}

function makeBudget(name: string, word: string | undefined, limit: string): Budget {
  const figure = findFigure(name);
  const kind = figure ? FIGURES[figure] : AREA;
  const key = findKey(word ?? kind.rules[0] ?? "");
  const rule = RULES.find((each) => key === each || key === `warn-${each}`);
  if (!rule) throw new UserError(`${name}: ${unknownName("rule", word ?? "", KEYS)}`);
  const severity = key === rule ? "error" : "warning";
  const budget: Budget = { name, rule, severity, limit: parseLimit(limit.trim(), kind.unit) };
  const problem = misfit(budget, kind);
  if (problem) throw new UserError(`${name}: ${problem}`);
  return budget;
}

/** A name, perhaps a rule, and an amount. A unit that "=" follows is the next name. */
const ITEM =
  /["']?([a-z_][\w$-]*)(?:(?:\.|:? )([a-z_][\w-]*))? ?(?:<=|[=:≤ ]) ?(\d(?:\w|[.,](?=\d))*(?: ?%| (?:[kmg]i?b?|b|bytes?|m?s)\b(?! ?[=:.]))?)["',; ]*/giy;

/** Reads `ITCM=120K` or `ITCM.min-free=4K`, and several on a line. A rule alone belongs to the name before it. */
function parseBudgetLine(text: string): Budget[] {
  const line = text.replace(/\s+/g, " ").replace(/ #.*/, "");
  const items = line.length < 2000 ? [...line.matchAll(ITEM)] : [];
  if (items.map(([item]) => item).join("") !== line || findKey(items[0]?.[1] ?? ""))
    throw new UserError(`"${line}" is not a budget, which needs both a name and a limit. ${EXAMPLE}`);
  let name = "";
  return items.map(([, first = "", rule, amount = ""]) =>
    findKey(first) ? makeBudget(name, first, amount) : makeBudget((name = first), rule, amount),
  );
}

function isSameRule(a: Budget, b: Budget): boolean {
  const subject = ({ name }: Budget): string => findFigure(name) ?? name.toLowerCase();
  return subject(a) === subject(b) && a.rule === b.rule && a.severity === b.severity && a.part === b.part;
}

const budgetMap = z.record(z.string(), z.union([z.string(), z.record(z.string(), z.string())]));
const rawBudgets = z.union([z.string(), z.array(z.string()), budgetMap], {
  error: 'Give "NAME: limit" lines, or "NAME: { max: 90%, max-growth: 2KiB }".',
});

/** Lines, or the file's own form pasted as text. */
function parseBudgetText(text: string): Budget[] {
  if (!/\{|:\s*$/m.test(text.replace(/#.*/g, ""))) return listItems(text).flatMap(parseBudgetLine);
  const document = parseDocument(text, { schema: "failsafe" });
  const pasted = document.errors.length > 0 ? undefined : budgetMap.safeParse(document.toJS()).data;
  if (!pasted)
    throw new UserError(`"${text.trim()}" is not a budget. ${EXAMPLE} Do not mix that form with YAML.`);
  return parseBudgetMap(pasted);
}

function parseBudgetMap(map: z.output<typeof budgetMap>): Budget[] {
  return Object.entries(map).flatMap(([name, rules]) =>
    typeof rules === "string"
      ? parseBudgetLine(`${name}: ${rules}`.trim())
      : Object.entries(rules).map(([word, limit]) => makeBudget(name, word, limit.replace(/,\s*$/, ""))),
  );
}

function parseBudgets(raw: z.output<typeof rawBudgets>): Budget[] {
  const isText = typeof raw === "string" || Array.isArray(raw);
  const budgets = isText ? [raw].flat().flatMap(parseBudgetText) : parseBudgetMap(raw);
  if (budgets.length > 1000) throw new UserError("There are more than 1,000 budgets.");
  return budgets.filter((budget) => {
    const first = budgets.find((other) => isSameRule(budget, other));
    if (JSON.stringify(first?.limit) !== JSON.stringify(budget.limit))
      throw new UserError(`${budget.name} has two different "${budget.rule}" limits. Keep one.`);
    return first === budget;
  });
}

export const budgetInput: Input<Budget[]> = {
  description: `Limits for a bank or a region, such as \`ITCM=120KiB\`, \`m_data=90%\`, \`DTCM.min-free=4KiB\` or \`ITCM.max-growth=2KiB\`, or for a figure: ${FIGURE_NAMES.map((name) => `\`${name}\``).join(", ")}. A rule that starts with \`warn-\` only warns.`,
  shape: "list",
  fallback: [],
  fileKey: "budgets",
  schema: () => rawBudgets.transform(reporting(parseBudgets)),
  merge: (higher, lower) => [
    ...higher,
    ...lower.filter((low) => !higher.some((high) => isSameRule(high, low))),
  ],
};
