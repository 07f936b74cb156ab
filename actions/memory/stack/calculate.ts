import type { Instruction } from "../../formats/thumb/instruction.ts";
import type { State } from "./state.ts";
import { constantOf, plus, sum, type Value } from "./values.ts";

const LARGEST_ALIGNMENT = 4096;

/** Compilers build these addresses from immediates, with no literal. */
export function isCoreRegister(word: number): boolean {
  return word >>> 16 === 0xe000;
}

/** The result of the arithmetic instruction at `at`. */
export function calculate(
  instruction: Extract<Instruction, { to: number }>,
  state: State,
  at: number,
): Value {
  if (!("from" in instruction)) {
    if (instruction.op === "set")
      return { kind: isCoreRegister(instruction.value) ? "address" : "number", n: instruction.value };
    const low = constantOf(state.get(instruction.to, at));
    return low === undefined
      ? undefined
      : { kind: "address", n: instruction.value * 0x10000 + (low & 0xffff) };
  }
  const from = state.get(instruction.from, at);
  const shifted = (value: Value, bits: number): Value =>
    bits === 0
      ? value
      : value?.kind === "number"
        ? { kind: "number", n: (value.n << bits) >>> 0 }
        : undefined;
  if ("other" in instruction) {
    const other = shifted(state.get(instruction.other, at), instruction.shift);
    return sum(from, other, instruction.op === "sum" ? 1 : -1);
  }
  const { op, value } = instruction;
  if (op === "add")
    return plus(from, value) ?? (isCoreRegister(value >>> 0) ? { kind: "table", n: value >>> 0 } : undefined);
  if (op === "shift") return shifted(from, value);
  if (from?.kind === "table") return value === 1 ? from : undefined;
  // The stack pointer is always a whole word, so aligning it takes at most this much.
  if (from?.kind === "stack")
    return op === "clear" && value < LARGEST_ALIGNMENT ? plus(from, -(value & ~3)) : undefined;
  if (!from || constantOf(from) === undefined) return undefined;
  return { kind: from.kind, n: (op === "or" ? from.n | value : from.n & ~value) >>> 0 };
}
