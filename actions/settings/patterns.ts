import * as z from "zod";
import { messageOf, UserError } from "../formats/errors.ts";
import { type Input, listOf, reporting } from "./input.ts";

export interface Pattern {
  /** As the user wrote it. */
  source: string;
  /** Absent for plain text. */
  expression?: RegExp;
}

/** Such as /dev/null, whose last word could not be meant as flags. */
const FILE_PATH = /^(\/[\w.-]+)+\/(?![dgimsuvxy]+$)[a-z]{3,}$/i;

/** Plain text, or a regular expression between slashes. */
export function parsePattern(source: string): Pattern {
  const [, body, flags = ""] = /^\/(.+)\/([a-z]*)$/i.exec(source) ?? [];
  if (body === undefined || FILE_PATH.test(source)) return { source };
  const unusable = /[^gimuv]/.exec(flags)?.[0];
  if (unusable !== undefined) {
    throw new UserError(
      `${source} has the flag "${unusable}". A pattern is matched against one line at a time, and takes the flags g, i, m, u and v. For text with slashes, escape them, as in /\\/a\\/b/.`,
    );
  }
  let expression: RegExp;
  try {
    // With "g", a match would go on from the place of the last one.
    expression = new RegExp(body, flags.replace("g", ""));
  } catch (error) {
    throw new UserError(`${messageOf(error)}. Leave out the slashes to match plain text.`);
  }
  if (expression.test("")) throw new UserError(`${source} matches an empty line, so it proves nothing.`);
  return { source, expression };
}

/** Unlike other lists it keeps bullets, commas and "#": firmware prints those too. */
export function verbatimList<Item>(
  description: string,
  parse: (line: string, base: string) => Item,
): Input<Item[]> {
  const linesOf = (raw: string | string[]): string[] =>
    [raw]
      .flat()
      .flatMap((item) => item.split(/[\r\n]/))
      .map((line) => line.trim())
      .filter(Boolean);
  const error = 'Give a list of plain values, with quotes around one that contains ": ".';
  return {
    ...listOf(description, parse),
    schema: (base) =>
      z
        .union([z.string(), z.array(z.string())], { error })
        .transform(reporting((raw) => linesOf(raw).map((line) => parse(line, base)))),
  };
}

export function patterns(description: string): Input<Pattern[]> {
  return verbatimList(`${description} Plain text, or a \`/regular expression/\`.`, parsePattern);
}
