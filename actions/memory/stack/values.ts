// What is known of a register's value at one place, over every way to get there.
import type { Image } from "./image.ts";

/** How many words of a function's arguments are followed. */
export const ARGUMENTS = 8;

export const VECTOR_TABLE_OFFSET = 0xe000ed08;

export type Kind =
  /** `n` itself. An address is a constant that the linker may have filled in. */
  | "number"
  | "address"
  /** An unknown distance from the address `n`, and a word that was loaded from there. */
  | "table"
  | "entry"
  /** `n` bytes from the stack pointer that the function was entered with. */
  | "stack"
  /** The function's argument `n`, and where it returns to. */
  | "argument"
  | "return"
  /** Loaded from the variable at `n`, or from `n` bytes into something unknown. */
  | "variable"
  | "field"
  /** Somewhere in the vector table that the core is using. */
  | "vectors"
  /** Null, or one of `functions`. */
  | "choice";

/** Undefined when nothing is known. */
export type Value = { kind: Kind; n: number; functions?: number[] } | undefined;

export function constantOf(value: Value): number | undefined {
  return value?.kind === "number" || value?.kind === "address" ? value.n : undefined;
}

/** The functions that a pointer can hold, when its value says so. */
export function functionsOf(value: Value, image: Image): number[] | undefined {
  const word = constantOf(value);
  if (word === undefined) return value?.functions;
  return word === 0 ? [] : image.isPointer(word) ? [word - 1] : undefined;
}

/** The bit that says that a path is taken only if argument `n` is zero, or only if it is not. */
export function needOf(n: number, isZero: boolean): number {
  return 1 << (isZero ? n : n + ARGUMENTS);
}

export function plus(value: Value, amount: number): Value {
  if (amount === 0 || !value || value.kind === "vectors") return value;
  const { kind, n } = value;
  if (kind === "stack") return { kind, n: n + (amount | 0) };
  return kind === "number" || kind === "address" || kind === "table"
    ? { kind, n: (n + amount) >>> 0 }
    : undefined;
}

function isPlace(value: Value): value is NonNullable<Value> & { kind: "address" | "table" } {
  return value?.kind === "address" || value?.kind === "table";
}

export function sum(left: Value, right: Value, sign = 1): Value {
  if (left?.kind === "vectors" || right?.kind === "vectors") return { kind: "vectors", n: 0 };
  const amount = constantOf(right);
  if (sign > 0 && (right?.kind === "stack" || (isPlace(right) && !isPlace(left) && left?.kind !== "stack"))) {
    if (left?.kind === "number") return plus(right, left.n);
    return right.kind === "stack" ? undefined : { kind: "table", n: right.n };
  }
  if (amount !== undefined) return plus(left, sign * amount);
  return isPlace(left) && !isPlace(right) ? { kind: "table", n: left.n } : undefined;
}

function isAmong(functions: number[] | undefined, entry: number, image: Image): boolean {
  const table = functions && image.objectAround(entry);
  return table !== undefined && (functions ?? []).every((each) => image.pointersIn(table).includes(each));
}

/** Returns `known` itself when `other` adds nothing to it. */
export function join(known: Value, other: Value, image: Image): Value {
  if (known === other || !known) return known;
  if (!other) return undefined;
  if (known.kind === other.kind && known.n === other.n && !known.functions) return known;
  const [some, more] = [functionsOf(known, image), functionsOf(other, image)];
  if (some && more) {
    const functions = [...new Set([...some, ...more])];
    return known.functions?.length === functions.length ? known : { kind: "choice", n: 0, functions };
  }
  // A loop's first round reads one entry of a table, and the later ones any.
  if (known.kind === "entry" && isAmong(more, known.n, image)) return known;
  if (other.kind === "entry" && isAmong(some, other.n, image)) return other;
  if (!isPlace(known) || !isPlace(other)) return undefined;
  // A pointer that walks along a table.
  const table = image.objectAround(known.n);
  if (!table || other.n < table.start || other.n > table.end) return undefined;
  return known.kind === "table" ? known : { kind: "table", n: known.n };
}
