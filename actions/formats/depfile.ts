/** The files that a compiler read, from the Make rule that `-MD` writes. */
export function readDepfile(text: string): string[] {
  const rule = text
    .replace(/\\\r?\n/g, " ")
    .split(/\r?\n/, 1)
    .join("");
  const words = rule.match(/(?:\\[ #]|\S)+/g) ?? [];
  return words
    .slice(words.findIndex((word) => word.endsWith(":")) + 1)
    .map((word) => word.replace(/\\([ #:])/g, "$1").replaceAll("$$", "$"));
}
