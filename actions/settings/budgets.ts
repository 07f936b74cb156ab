import * as z from "zod";
import { UserError } from "../formats/errors.ts";
import { unknownName } from "../formats/suggest.ts";
import { parseSize } from "../formats/units.ts";
import { type Input, listItems, reporting } from "./input.ts";

const RULES = ["max", "min-free", "max-growth"] as const;
const KEYS = [...RULES, ...RULES.map((rule) => `warn-${rule}`)];
const EXAMPLE = "Write it as ITCM=120KiB, m_data=90% or ITCM.max-growth=2KiB.";

export interface Budget {
  /** A bank or a region, as typed. */
  name: string;
  rule: (typeof RULES)[number];
  severity: "error" | "warning";
  limit: { bytes: number } | { percent: number };
}

/** `max_growth` and `maxGrowth` are `max-growth`. */
function findKey(word: string): string | undefined {
  const letters = (text: string): string => text.toLowerCase().replace(/[-_]/g, "");
  return KEYS.find((key) => letters(key) === letters(word));
}

function parseLimit(text: string): Budget["limit"] {
  if (!text.endsWith("%")) return { bytes: parseSize(text) };
  const digits = text.slice(0, -1).trim();
  if (!/^\d+(\.\d+)?$/.test(digits) || Number(digits) > 100)
    throw new UserError(`"${text}" is not a percentage from 0% to 100%. Write it as 90% or 92.5%.`);
  return { percent: Number(digits) };
}

function makeBudget(name: string, word: string, limit: string): Budget {
  const key = findKey(word);
  const rule = RULES.find((each) => key === each || key === `warn-${each}`);
  if (!rule) throw new UserError(`${name}: ${unknownName("rule", word, KEYS)}`);
  return { name, rule, severity: key === rule ? "error" : "warning", limit: parseLimit(limit.trim()) };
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
        budgets.push(makeBudget(name, rule ?? "max", amount));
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
  return a.name.toLowerCase() === b.name.toLowerCase() && a.rule === b.rule && a.severity === b.severity;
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
    "Limits for a bank or a region, such as `ITCM=120KiB`, `m_data=90%`, `DTCM.min-free=4KiB` or `ITCM.max-growth=2KiB`. A rule that starts with `warn-` only warns.",
  shape: "list",
  fallback: [],
  fileKey: "budgets",
  schema: () => rawBudgets.transform(reporting(parseBudgets)),
  merge: (higher, lower) => [
    ...higher,
    ...lower.filter((low) => !higher.some((high) => isSameRule(high, low))),
  ],
};
