// Rows of cells, whichever mark stands between them.
export interface Row {
  line: number;
  cells: string[];
  isComment: boolean;
}

/** Most telling first: with semicolons or tabs between cells, commas are decimal. */
const SEPARATORS = [";", "\t", "|", ","];
/** numpy writes the header as one. A lone # names a column, and #N/A is a spreadsheet's error. */
const COMMENT = /^\s*(#+(?![#,;|\t]|[A-Z/0]+[!?]|N\/A)|\/\/) */;
/** A quoted cell may hold line breaks. */
const LINE = /(?:[^\n"]+|(?<=^|[\n,;|\t])(?:"[^"]*")+(?=$|[\n,;|\t])|")*\n?/g;

function linesOf(text: string): { line: number; content: string }[] {
  let next = 1;
  return Array.from(text.replace(/\r\n?/g, "\n").matchAll(LINE), ([content]) => {
    const line = next;
    next += content.split("\n").length - 1;
    return { line, content: content.replace(/\n$/, "") };
  }).filter(({ content }) => /[^\s,;|"]|^""$/.test(content));
}

function separatorOf(contents: string[]): string {
  const unquoted = contents
    .filter((content) => /\d/.test(content) && !COMMENT.test(content))
    .map((content) => content.replace(/"[^"]*"/g, "").trim());
  const isCommon = (mark: string): boolean =>
    2 * unquoted.filter((content) => content.includes(mark)).length > unquoted.length;
  return SEPARATORS.find(isCommon) ?? " ";
}

/** Empty rows and trailing empty cells are left out. */
export function parseDelimited(text: string): { rows: Row[]; separator: string } {
  const lines = linesOf(text);
  const separator = separatorOf(lines.map(({ content }) => content));
  const cell = new RegExp(`(?:^|[${separator}])((?:"[^"]*"|[^"${separator}]+|")*)`, "g");
  const rows = lines.map(({ line, content }) => {
    const bare = content.replace(COMMENT, "");
    // The space makes an empty first cell a match of its own.
    const spaced = separator === " " ? bare.trim().replace(/\s+/g, " ") : ` ${bare}`;
    const cells = Array.from(spaced.matchAll(cell), ([, found = ""]) =>
      found
        .trim()
        .replace(/^"(.*)"$/s, "$1")
        .trim(),
    );
    while (cells.at(-1) === "") cells.pop();
    return { line, cells, isComment: bare !== content };
  });
  return { rows, separator };
}
