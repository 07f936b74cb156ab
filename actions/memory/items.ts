import { openingBracket } from "../formats/map/references.ts";
import { clip, type Item } from "./usage.ts";

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** `libc.a(memcpy.o)`, or `main.o`. */
export function originLabel({ library, object }: { library: string; object: string }): string {
  return library ? `${library}(${object})` : object;
}

export function itemKey({ region, library, object, symbol, loadImage }: Omit<Item, "size">): string {
  return `${region}\0${library}\0${object}\0${symbol}${loadImage ? "\0" : ""}`;
}

/** Sums by a key, largest first. */
export function totalsBy<Entry>(
  entries: readonly Entry[],
  keyOf: (entry: Entry) => string,
  sizeOf: (entry: Entry) => number,
): [string, number][] {
  const totals = new Map<string, number>();
  for (const entry of entries) {
    const key = keyOf(entry);
    totals.set(key, (totals.get(key) ?? 0) + sizeOf(entry));
  }
  return [...totals].sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
}

export function listSome(names: Iterable<string>): string {
  const all = [...new Set(names)];
  return all.length > 5 ? `${all.slice(0, 5).join(", ")} and ${all.length - 5} more` : all.join(", ");
}

/** A long C++ name loses its parameters first. */
export function shortName(symbol: string): string {
  const parameters = symbol.length > 60 ? openingBracket(symbol.replace(/ const$/, "")) : -1;
  return clip(parameters > 0 ? `${symbol.slice(0, parameters)}(…)` : symbol, 120);
}
