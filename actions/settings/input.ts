import path from "node:path";
import * as z from "zod";
import { messageOf, UserError } from "../formats/errors.ts";
import { unknownName } from "../formats/suggest.ts";
import { parseSeconds, parseSize } from "../formats/units.ts";

/**
 * The one description of an input. Manifests, CLI flags, the keys of et-cm33.yml and the reference
 * docs all come from it.
 */
export interface Input<Value> {
  description: string;
  /** A list is one item a line, or a repeated flag. A switch is a flag that needs no value. */
  shape: "single" | "list" | "switch";
  /** Parses text, a list of texts, or YAML whose scalars are all text. Paths are relative to `base`. */
  schema(base: string): z.ZodType<Value>;
  /** The value when nothing sets one. */
  fallback?: Value;
  required?: boolean;
  /** Whether et-cm33.yml can set it, and under which key if not its own name. */
  inFile?: boolean;
  fileKey?: string;
  /** Masked in logs, and refused in et-cm33.yml. */
  secret?: boolean;
  /** A variable to read when the input is not given: flags show in a process listing. */
  variable?: string;
  /** An expression for the manifest's default, such as the job's token. */
  actionDefault?: string;
  /** Combines a value with one of lower precedence. Without it, the lower one is dropped. */
  merge?(higher: Value, lower: Value): Value;
}

export type Inputs = Record<string, Input<unknown>>;
export type Values<Of extends Inputs> = {
  [Key in keyof Of]: Of[Key] extends Input<infer Value> ? Value : never;
};
type Parser<Value> = (text: string, base: string) => Value;

/** `sdkVersion` is `sdk-version` to users. */
export function publicName(key: string): string {
  return key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

/** Makes a parser that throws UserError usable as a zod transform. */
export function reporting<Raw, Value>(
  parse: (raw: Raw) => Value,
): (raw: Raw, context: z.RefinementCtx) => Value {
  return (raw, context) => {
    try {
      return parse(raw);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      context.addIssue({ code: "custom", message: messageOf(error) });
      return z.NEVER;
    }
  };
}

export function single<Value>(description: string, parse: Parser<Value>): Input<Value | undefined> {
  return {
    description,
    shape: "single",
    schema: (base) =>
      z.string({ error: "Give one value." }).transform(reporting((raw) => parse(raw.trim(), base))),
  };
}

/** The items of a list as people type them: blank lines, comments, bullets and trailing commas are dropped. */
export function listItems(raw: string | readonly string[]): string[] {
  return [raw]
    .flat()
    .flatMap((text) => text.split(/\r\n?|\n/))
    .map((line) => line.trim().replace(/^- +/, "").replace(/,$/, "").trim())
    .filter((line) => line !== "" && !line.startsWith("#"));
}

export function listOf<Item>(description: string, parse: Parser<Item>): Input<Item[]> {
  return {
    description,
    shape: "list",
    fallback: [],
    schema: (base) =>
      z
        .union([z.string(), z.array(z.string())], { error: "Give a list of plain values." })
        .transform(reporting((raw) => listItems(raw).map((item) => parse(item, base)))),
  };
}

export function parsePath(text: string, base: string): string {
  return path.resolve(base, text);
}

/** A URL stays as it is; anything else is a path. */
function parseLocation(text: string, base: string): string {
  return /^([a-z][a-z\d+.-]+:\/\/|[\w.-]+@[\w.-]+:)/i.test(text) ? text : parsePath(text, base);
}

/** A bare name is looked up on PATH later; anything else is a path. */
function parseProgram(text: string, base: string): string {
  return /[\\/]/.test(text) ? parsePath(text, base) : text;
}

function parseNumber(text: string): number {
  const value = Number(text);
  if (text === "" || !Number.isFinite(value) || value < 0)
    throw new UserError(`"${text}" is not a number of 0 or more.`);
  return value;
}

function parseCount(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new UserError(`"${text}" is not a whole number.`);
  return Number(text);
}

function parseSwitch(text: string): boolean {
  if (/^(true|yes|on|1)$/i.test(text)) return true;
  if (/^(false|no|off|0)$/i.test(text)) return false;
  throw new UserError(`"${text}" is neither true nor false.`);
}

export const text = (description: string): Input<string | undefined> => single(description, (value) => value);
export const file = (description: string): Input<string | undefined> => single(description, parsePath);
export const location = (description: string): Input<string | undefined> =>
  single(description, parseLocation);
export const program = (description: string): Input<string | undefined> => single(description, parseProgram);
export const size = (description: string): Input<number | undefined> => single(description, parseSize);
export const seconds = (description: string): Input<number | undefined> => single(description, parseSeconds);
export const decimal = (description: string): Input<number | undefined> => single(description, parseNumber);
export const count = (description: string): Input<number | undefined> => single(description, parseCount);
export const texts = (description: string): Input<string[]> => listOf(description, (item) => item);
export const files = (description: string): Input<string[]> => listOf(description, parsePath);

export function secret(description: string, variable: string): Input<string | undefined> {
  return { ...text(description), secret: true, variable };
}

export function toggle(description: string, fallback: boolean): Input<boolean> {
  return { ...withDefault(single(description, parseSwitch), fallback), shape: "switch" };
}

export function choice<const Option extends string>(
  description: string,
  options: readonly Option[],
): Input<Option | undefined> {
  return single(`${description} One of ${options.map((option) => `\`${option}\``).join(", ")}.`, (value) => {
    const match = options.find((option) => option.toLowerCase() === value.toLowerCase());
    if (match === undefined) throw new UserError(unknownName("value", value, options));
    return match;
  });
}

export function withDefault<Value>(input: Input<Value | undefined>, fallback: NoInfer<Value>): Input<Value> {
  return { ...(input as Input<Value>), fallback };
}

export function required<Value>(input: Input<Value | undefined>): Input<Value> {
  return { ...(input as Input<Value>), required: true };
}

/** Inputs that describe a project: et-cm33.yml can set them, and the pipeline takes them too. */
export function settings<Of extends Inputs>(inputs: Of): Of {
  return Object.fromEntries(
    Object.entries(inputs).map(([key, input]) => [key, { ...input, inFile: !input.secret }]),
  ) as Of;
}
