// A table of numbers in text, as loggers and spreadsheets save it.
import { UserError } from "./errors.ts";
import { unknownName } from "./suggest.ts";

interface Row {
  line: number;
  cells: string[];
  isComment?: boolean;
}

const NUMBER = /^[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i;
/** numpy writes the header as one. A lone # names a column. */
const COMMENT = /^\s*(#+(?![,;|\t])|\/\/) */;
const MAY_BE_THOUSANDS = /^[-+]?[1-9]\d{0,2},\d{3}$/;
/** Such a column counts the rows or the time, and is no measurement. */
const COUNTS_ROWS =
  /^(|t|ts|n|no|id|#|idx|index|sample|row|(time|sec|milli|micro|elapsed|epoch|date|unnamed).*|ms|us)$/i;
/** Most telling first: with semicolons or tabs between cells, commas are decimal. */
const SEPARATORS = [";", "\t", "|", ","];

function rowsOf(text: string): Row[] {
  const lines = text
    .split(/\r\n?|\n/)
    .map((content, index) => ({ line: index + 1, content }))
    .filter(({ content }) => /[^\s,;|"]/.test(content));
  const unquoted = lines
    .filter(({ content }) => /\d/.test(content) && !COMMENT.test(content))
    .map(({ content }) => content.replace(/"[^"]*"/g, "").trim());
  const isCommon = (mark: string): boolean =>
    2 * unquoted.filter((content) => content.includes(mark)).length > unquoted.length;
  const separator = SEPARATORS.find(isCommon) ?? " +";
  const outsideQuotes = new RegExp(`${separator.replace("|", "\\|")}(?=(?:[^"]*"[^"]*")*[^"]*$)`);
  return lines.map(({ line, content }) => {
    const bare = content.replace(COMMENT, "");
    const cells = (separator === " +" ? bare.trim() : bare).split(outsideQuotes).map((cell) =>
      cell
        .trim()
        .replace(/^"(.*)"$/, "$1")
        .trim()
        .replace("\u2212", "-"),
    );
    while (cells.at(-1) === "") cells.pop();
    return { line, cells, isComment: bare !== content };
  });
}

/** A column's index, by its name in a header or by its number from 1. */
export function findColumn(wanted: string, headers: string[][], width: number, label: string): number {
  const same = (name: string): boolean => name.toLowerCase() === wanted.toLowerCase();
  const header = headers.find((names) => names.some(same));
  if (header && header.filter(same).length > 1)
    throw new UserError(`${label} has two columns called "${wanted}". Give the column's number.`);
  if (header) return header.findIndex(same);
  if (/^[1-9]\d*$/.test(wanted) && Number(wanted) <= width) return Number(wanted) - 1;
  const [names] = headers;
  throw new UserError(
    names
      ? `${label}: ${unknownName("column", wanted, names)}`
      : `${label} has no header, so give "columns" as numbers from 1 to ${width}, not "${wanted}".`,
  );
}

function checkDecimalMarks(rows: Row[], label: string): void {
  const first = (test: RegExp): string | undefined => {
    const row = rows.find(({ cells }) => cells.some((cell) => test.test(cell)));
    return row && `"${row.cells.find((cell) => test.test(cell)) ?? ""}" in line ${row.line}`;
  };
  const comma = first(/,/);
  const isDecimal = rows.some(({ cells }) =>
    cells.some((cell) => cell.includes(",") && !MAY_BE_THOUSANDS.test(cell)),
  );
  if (comma !== undefined && (!isDecimal || first(/\./) !== undefined))
    throw new UserError(
      `${label}: the comma of ${comma} may be decimal, or may group thousands. Save the numbers with a decimal point and no grouping.`,
    );
}

/** The rows of the `columns`, or of all when none is named. `label` opens messages. */
export function parseNumberTable(text: string, columns: readonly string[], label: string): number[][] {
  const all = rowsOf(text);
  const start = all.findIndex((row) => !row.isComment && row.cells.some((cell) => NUMBER.test(cell)));
  const rows = start < 0 ? [] : all.slice(start).filter((row) => !row.isComment);
  if (rows.length === 0) throw new UserError(`${label} has no row of numbers.`);
  const width = rows.reduce((most, { cells }) => Math.max(most, cells.length), 0);
  const headers = all
    .slice(0, start)
    .map(({ cells }) => cells)
    .filter((cells) => cells.length >= width);
  // pandas numbers the columns of an array from 0, and leaves the index without a name.
  const names = headers[0] ?? rows[0]?.cells.slice(0, 1).filter((cell) => cell === "") ?? [];
  const counter = columns.length === 0 ? names.find((name) => COUNTS_ROWS.test(name)) : undefined;
  if (counter !== undefined)
    throw new UserError(
      `${label} has a column ${counter ? `"${counter}"` : "with no name"}, which seems to be no measurement. Name those that are in "columns".`,
    );
  const indices =
    columns.length > 0
      ? columns.map((column) => findColumn(column, headers, width, label))
      : Array.from({ length: width }, (_, index) => index);
  const chosen = rows.map(({ line, cells }) => ({ line, cells: indices.map((index) => cells[index] ?? "") }));
  for (const { line, cells } of chosen) {
    const bad = cells.findIndex((cell) => !NUMBER.test(cell));
    if (bad >= 0)
      throw new UserError(
        `${label}:${line} has ${cells[bad] ? `"${cells[bad].slice(0, 40)}"` : "nothing"} in column ${(indices[bad] ?? 0) + 1}, where a number belongs. Correct that line, or choose other "columns".`,
      );
  }
  checkDecimalMarks(chosen, label);
  return chosen.map(({ cells }) => cells.map((cell) => Number(cell.replace(",", "."))));
}
