import { printable } from "./text.ts";

/** Text for HTML or XML, in an element or a quoted attribute. */
export function escapeXml(text: string): string {
  return printable(text).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** One line of text that Markdown shows as it is: no markup, link or mention. Safe in a table cell. */
export function escapeMarkdown(text: string): string {
  return printable(text)
    .replaceAll("\n", " ")
    .replace(/[\\`*_[\]|~$<>&!#]/g, "\\$&")
    .replace(/@|:(?=\/\/)|(?<=www)(?=\.)/gi, "$&\u200b");
}

function fenceFor(text: string, shortest: number): string {
  const longestRun = (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0);
  return "`".repeat(Math.max(shortest, longestRun + 1));
}

export function inlineCode(text: string): string {
  const line = printable(text).replaceAll("\n", " ");
  const fence = fenceFor(line, 1);
  return fence.length === 1 ? `\`${line}\`` : `${fence} ${line} ${fence}`;
}

export function codeBlock(text: string): string {
  const fence = fenceFor(text, 3);
  return `${fence}text\n${printable(text).trimEnd()}\n${fence}`;
}

/** Both parts are markup already. Empty when the body is. */
export function folded(title: string, body: string): string {
  return body && `<details><summary>${title}</summary>\n\n${body}\n\n</details>`;
}

/** Cells are Markdown already. A heading that ends in ":" aligns its column to the right. */
export function markdownTable(headings: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]): string =>
    `| ${cells.map((cell) => cell.replace(/(?<!\\)\|/g, "\\|")).join(" | ")} |`;
  return [
    line(headings.map((heading) => heading.replace(/:$/, ""))),
    line(headings.map((heading) => (heading.endsWith(":") ? "--:" : "---"))),
    ...rows.map(line),
  ].join("\n");
}
