// A table of numbers in text, as loggers and spreadsheets save it.
import { parseDelimited, type Row } from "./delimited-text.ts";
import { UserError } from "./errors.ts";
import { unknownName } from "./suggest.ts";

const NUMBER = /^[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i;
/** What stands in for a number, and so is no column's name. */
const FAILED_NUMBER = /^(|[-+]?(nan|inf(inity)?)|n\/?a|null|none|#.+[!?]|#N\/A|[\p{Nd}\p{P}]*\p{Nd})$/iu;
const MAY_BE_THOUSANDS = /^[-+]?[1-9]\d{0,2}[.,]\d{3}$/;
/** Such a column counts the rows or the time, and is no measurement. */
const COUNTS_ROWS =
  /^(|t|ts|n|no|id|#|idx|index|sample|row|(time|sec|milli|micro|elapsed|epoch|date|unnamed).*|ms|us)$/i;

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

/** Above the samples come titles, settings such as "Rate,104", the names, and their units. */
function splitHead(all: Row[]): { head: Row[]; rows: Row[] } {
  const width = all.findLast((row) => !row.isComment)?.cells.length ?? 0;
  const isNames = ({ cells }: Row): boolean =>
    !cells.some((cell) => NUMBER.test(cell)) && !cells.every((cell) => FAILED_NUMBER.test(cell));
  const isSetting = ({ cells }: Row): boolean => cells.length < width && /^\p{L}/u.test(cells[0] ?? "");
  const first = all.findIndex((row) => !row.isComment && !isNames(row) && !isSetting(row));
  const start = all.slice(0, first < 0 ? undefined : first).findLastIndex(isNames) + 1;
  return { head: all.slice(0, start), rows: all.slice(start).filter((row) => !row.isComment) };
}

function checkMarks(rows: Row[], separator: string, label: string): void {
  const cells = rows.flatMap((row) => row.cells);
  const [commas = [], points = []] = [",", "."].map((mark) => cells.filter((cell) => cell.includes(mark)));
  const mayGroup = (some: string[]): boolean => some.every((cell) => MAY_BE_THOUSANDS.test(cell));
  // Where semicolons are the custom, points group thousands, and smaller numbers have no mark.
  const pointsMayGroup = separator === ";" && points.length < cells.length && mayGroup(points);
  const [doubt] = commas.length > 0 ? commas : points;
  if (doubt === undefined || !(commas.length > 0 ? mayGroup(commas) || points.length > 0 : pointsMayGroup))
    return;
  const line = rows.find((row) => row.cells.includes(doubt))?.line ?? 0;
  throw new UserError(
    `${label}: the mark of "${doubt}" in line ${line} may be decimal, or may group thousands. Save the numbers with commas between them, a decimal point and no grouping.`,
  );
}

/** Refuses rows that look like samples and may be none. */
function checkEnds(head: Row[], rows: Row[], separator: string, label: string): void {
  const [above, first, second, last] = [head.at(-1), rows[0]?.cells ?? [], rows[1]?.cells, rows.at(-1)];
  if (last?.cells.some((cell) => /^(grand )?(total|sum|mean|average)s?:?$/i.test(cell)))
    throw new UserError(`${label}:${last.line} sums up the rows above it. Remove that line.`);
  const isNumbered = first.length > 1 && first.every((cell, index) => cell === String(index));
  if (!above && isNumbered && second?.some((cell) => /[-.]|\d{3}/.test(cell)))
    throw new UserError(
      `${label} opens with ${first.join(", ")}, which may be a sample or pandas' names for the columns. Give it a header of words.`,
    );
  const mayBeDecimal = ({ cells }: Row): boolean => /^-?\d+(,\d+)?$/.test(cells.join());
  const hasOneName = above?.cells.length === 1 && above.line + 1 === rows[0]?.line && !above.isComment;
  if (separator === "," && hasOneName && rows.every(mayBeDecimal))
    throw new UserError(
      `${label} names one column, so its commas may be decimal. Save it with decimal points, or name both columns.`,
    );
}

/** The rows of the `columns`, or of all when none is named. `label` opens messages. */
export function parseNumberTable(text: string, columns: readonly string[], label: string): number[][] {
  const { rows: all, separator } = parseDelimited(text);
  const { head, rows } = splitHead(all);
  if (rows.length === 0) throw new UserError(`${label} has no row of numbers.`);
  checkEnds(head, rows, separator, label);
  const filled = rows.reduce((most, { cells }) => Math.max(most, cells.length), 1);
  const headers = head.filter(({ cells }) => cells.length >= filled);
  // Words with spaces between them may be a title.
  const named = separator === " " ? undefined : headers.findLast((row) => !row.isComment);
  const width = named?.cells.length ?? filled;
  // pandas numbers the columns of an array from 0, and leaves the index without a name.
  const names = headers[0]?.cells ?? (rows[0]?.cells.slice(0, 2).join() === ",0" ? [""] : []);
  const counter = columns.length === 0 ? names.find((name) => COUNTS_ROWS.test(name)) : undefined;
  if (counter !== undefined && width > 1)
    throw new UserError(
      `${label} has a column ${counter ? `"${counter}"` : "with no name"}, which seems to be no measurement. Name those that are in "columns".`,
    );
  const titles = headers.map(({ cells }) => cells);
  const indices =
    columns.length > 0
      ? columns.map((column) => findColumn(column, titles, width, label))
      : Array.from({ length: width }, (_, index) => index);
  const isNumbered = headers.length === 0 && names.length > 0;
  const chosen = rows
    .slice(isNumbered ? 1 : 0)
    .map((row) => ({ ...row, cells: indices.map((index) => row.cells[index] ?? "") }));
  for (const { line, cells } of chosen) {
    const bad = cells.findIndex((cell) => !NUMBER.test(cell));
    if (bad >= 0)
      throw new UserError(
        `${label}:${line} has ${cells[bad] ? `"${cells[bad].slice(0, 40)}"` : "nothing"} in column ${(indices[bad] ?? 0) + 1}, where a number belongs. Correct that line, or choose other "columns".`,
      );
  }
  checkMarks(chosen, separator, label);
  return chosen.map(({ cells }) =>
    cells.map((cell) => Number(cell.replace(",", ".").replace("\u2212", "-"))),
  );
}
