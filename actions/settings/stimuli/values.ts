// The values that stimuli are made of. YAML gives every one as text.
import * as z from "zod";
import { UserError } from "../../formats/errors.ts";
import { unknownName } from "../../formats/suggest.ts";
import { parseSeconds } from "../../formats/units.ts";
import { reporting } from "../input.ts";

export const oneValue = z.string({
  error: ({ input }) => (input === undefined ? "Give it." : "Give one value."),
});

export function parsed<Value>(parse: (text: string) => Value): z.ZodType<Value> {
  return oneValue.transform(reporting((text) => parse(text.trim())));
}

export function parseWhole(text: string, least: number, most: number): number {
  const value = /^(0x[\da-f]+|0b[01]+|\d+)$/i.test(text) ? Number(text) : NaN;
  if (value >= least && value <= most) return value;
  const limit = most > 9 ? `0x${most.toString(16).toUpperCase()}` : most;
  throw new UserError(`"${text}" is not a whole number from ${least} to ${limit}.`);
}

export const whole = (least: number, most: number): z.ZodType<number> =>
  parsed((text) => parseWhole(text, least, most));

/** A pin changes faster than the other durations of et-cm33.yml can say. */
export function parseTime(text: string): number {
  const microseconds = /^(\d+(?:\.\d+)?)\s*[uµμ]s$/.exec(text)?.[1];
  return microseconds === undefined ? parseSeconds(text) : Number(microseconds) / 1e6;
}

/** GPIO2_IO4 is GPIO2_IO04. Undefined for a name that is no pin of GPIO. */
export function gpioPin(name: string): string | undefined {
  const [, port, number = ""] = /^(GPIO[1-4])_IO(\d\d?)$/i.exec(name) ?? [];
  return port && Number(number) < 32 ? `${port.toUpperCase()}_IO${number.padStart(2, "0")}` : undefined;
}

export const oneOrMore = z
  .union([z.string(), z.array(z.string())], {
    error: 'Give a list of plain values, with quotes around one that contains ": ".',
  })
  .transform((given) => [given].flat().filter((item) => item.trim() !== ""));

export const lostSamples = z
  .enum(["fail", "allow"], { error: 'Give "fail" or "allow".' })
  .default("fail")
  .transform((choice) => choice === "allow");

/** A map that names the nearest key for one that it does not know. */
export function keyed<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  const keys = Object.keys(shape);
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? unknownName("key", issue.keys[0] ?? "", keys)
        : `Give "key: value" lines, with keys from: ${keys.join(", ")}.`,
  });
}

/** `{ 0x0F: 0x6C }`, as pairs. */
export function registerMap(lastAddress: number, mostValue: number): z.ZodType<[number, number][]> {
  return z
    .record(z.string(), z.string(), { error: "Give addresses with their values, such as { 0x0F: 0x6C }." })
    .default({})
    .transform(
      reporting((map) =>
        Object.entries(map).map(([address, value]): [number, number] => [
          parseWhole(address, 0, lastAddress),
          parseWhole(value, 0, mostValue),
        ]),
      ),
    );
}

/** Throws the first problem, with the keys that lead to it. */
export function read<Value>(schema: z.ZodType<Value>, raw: unknown): Value {
  const result = schema.safeParse(raw);
  if (result.success) return result.data;
  // A misspelt key also shows as a missing one.
  const { issues } = result.error;
  const issue = issues.find(({ code }) => code === "unrecognized_keys") ?? issues[0];
  throw new UserError([...(issue?.path.map(String) ?? []), issue?.message].join(": "));
}

/** Opens the message of a UserError with the key that it belongs to. */
export function under<Value>(key: string, parse: () => Value): Value {
  try {
    return parse();
  } catch (error) {
    throw error instanceof UserError ? new UserError(`${key}: ${error.message}`) : error;
  }
}
