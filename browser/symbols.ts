import { formatBytes } from "../actions/formats/units.ts";
import type { PageData, SymbolPath } from "../actions/report/render/page.ts";
import { byId } from "./dom.ts";

export const data = JSON.parse(byId("data").textContent) as PageData;

export interface Sized {
  /** From the bank down to its own name. */
  path: string[];
  /** `library(object)`, or empty outside a library. */
  member: string;
  size: number;
  growth: number;
}

export interface PageSymbol extends Sized {
  /** What a search looks through. */
  text: string;
}

function readSymbols(): PageSymbol[] {
  const symbols = new Map<string, PageSymbol>();
  const find = (row: [...SymbolPath, ...number[]]): PageSymbol => {
    const key = row.slice(0, 5).join();
    const known = symbols.get(key);
    if (known) return known;
    const owners = [row[0], row[1], row[2], row[3]].map((index) => data.names[index] ?? "");
    const [, , library = "", object = ""] = owners;
    const path = [...owners, row[4]].filter(Boolean);
    const member = library && `${library}(${object})`;
    const symbol = { path, member, text: path.join("\n").toLowerCase(), size: 0, growth: 0 };
    symbols.set(key, symbol);
    return symbol;
  };
  for (const row of data.items) find(row).size += row[5];
  for (const row of data.changes) find(row).growth += row[6] - row[5];
  return [...symbols.values()];
}

export const symbols = readSymbols();

const reasons = new Map(data.references.map((reason) => [`${reason.library}(${reason.object})`, reason]));

/** Why a library member is linked. Empty when the map does not say. */
export function explain(member: string): string {
  const last = reasons.get(member);
  if (!last) return "";
  const chain: string[] = [];
  for (let at = reasons.get(member); at && chain.length < 12; at = reasons.get(at.neededBy))
    chain.unshift(`${at.neededBy || "the command line"} needs ${at.symbol}`);
  return `Linked because ${chain.join(" → ")}. That brings in ${formatBytes(last.size)}.`;
}
