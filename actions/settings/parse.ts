import { UserError } from "../formats/errors.ts";
import type { Input } from "./input.ts";

/** GitHub passes an input that nobody set as an empty string. */
export function isUnset(raw: unknown): boolean {
  return raw === undefined || raw === null || (typeof raw === "string" && raw.trim() === "");
}

/** `where` opens the error message: the input's name, or the place in a file. */
export function parseInput<Value>(input: Input<Value>, raw: unknown, base: string, where: string): Value {
  const result = input.schema(base).safeParse(raw);
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path, message }) => [...path.map(String), message].join(": "));
  throw new UserError(`${where}: ${problems.join(" ")}`);
}

/** Combines values, highest precedence first. */
export function combine<Value>(
  input: Input<Value>,
  values: readonly (Value | undefined)[],
): Value | undefined {
  const present = values.filter((value) => value !== undefined);
  return present.length === 0
    ? undefined
    : present.reduce((higher, lower) => input.merge?.(higher, lower) ?? higher);
}
