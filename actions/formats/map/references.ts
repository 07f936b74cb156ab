import { Lines, type MemberReference } from "./linker-map.ts";

/** Where the bracket opens that closes at the end of `text`, or -1. Paths and C++ names hold others. */
export function openingBracket(text: string): number {
  if (!text.endsWith(")")) return -1;
  for (let at = text.length - 1, depth = 0; at >= 0; at--) {
    if (text[at] === ")") depth++;
    else if (text[at] === "(" && --depth === 0) return at;
  }
  return -1;
}

/** GNU ld's list of members, which opens the map: a member, then `file (symbol)` from column 30. */
export function readArchiveReferences(text: string, end: number): MemberReference[] {
  const references: MemberReference[] = [];
  const lines = new Lines(text);
  let member = "";
  for (let line; lines.offset < end && (line = lines.next()) !== undefined;) {
    // Discarded sections and common symbols come later, and are most of the text.
    if (/^ \S/.test(line) || (line === "" && references.length > 0)) break;
    const gap = line.slice(0, 30).search(/ {2}$/);
    if (gap < 0) member = line;
    else member = line.slice(0, gap).trim() || member;
    const cause = gap < 0 ? "" : line.slice(30).trim();
    const bracket = openingBracket(cause);
    if (bracket < 0 || (bracket > 0 && cause[bracket - 1] !== " ")) continue;
    const neededBy = cause.slice(0, bracket).replace(" (symbol from plugin)", "").trim();
    references.push({ member, neededBy, symbol: cause.slice(bracket + 1, -1) });
  }
  return references;
}

/** For each file, the files that define what it refers to, with one such symbol. */
function readCrossReferences(lines: Lines): Map<string, Map<string, string>> {
  const needs = new Map<string, Map<string, string>>();
  let symbol = "";
  let definer = "";
  for (let line; (line = lines.next()) !== undefined;) {
    if (/^\S/.test(line)) {
      // A long name leaves one space before its file, and a C++ name has spaces of its own.
      const split = line[49] === " " && line[48] === " " ? 49 : line.lastIndexOf(" ");
      [symbol, definer] = [line.slice(0, split).trimEnd(), line.slice(split + 1)];
    } else if (line !== "") {
      const user = line.trim();
      const needed = needs.get(user) ?? new Map<string, string>();
      if (!needed.has(definer)) needs.set(user, needed.set(definer, symbol));
    }
  }
  return needs;
}

/** lld lists no members, but its --cref table gives each one's shortest chain from a plain object. */
export function referencesFromCrossReferences(lines: Lines): MemberReference[] {
  const needs = readCrossReferences(lines);
  const reached = new Set([...needs.keys()].filter((file) => !file.endsWith(")")));
  const references: MemberReference[] = [];
  for (const neededBy of reached) {
    for (const [member, symbol] of needs.get(neededBy) ?? []) {
      if (reached.has(member) || !member.endsWith(")")) continue;
      reached.add(member);
      references.push({ member, neededBy, symbol });
    }
  }
  return references;
}
