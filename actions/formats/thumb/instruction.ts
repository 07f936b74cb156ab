// What a Thumb instruction does to addresses and to the flow of control. Other arithmetic is only
// the set of registers that it spoils.

export const SP = 13;
export const LR = 14;
export const PC = 15;
/** In place of a register: an operand that is not followed. */
export const UNKNOWN = 16;

export interface Transfer {
  op: "load" | "store";
  /** Whole words, from the lowest address up. Empty for bytes, halves and the FPU's registers. */
  registers: number[];
  /** A mask of the registers that get less than a word. */
  spoils: number;
  /** The register whose lowest byte or half is stored. */
  part?: number;
  base: number;
  offset: number;
  index: number | undefined;
  /** What is added to `base` afterwards. */
  step: number;
  isFloat: boolean;
}

/** An `offset` or a `value` that goes with PC counts from the instruction's address plus 4. */
export type Instruction =
  | Transfer
  | { op: "other"; spoils: number; isFloat: boolean }
  | { op: "set" | "setTop"; to: number; value: number }
  | { op: "add" | "shift" | "clear" | "or"; to: number; from: number; value: number }
  | { op: "sum" | "difference"; to: number; from: number; other: number; shift: number }
  | { op: "branch" | "call"; offset: number }
  /** With `ifZero`, it depends only on whether `register`, or else the last result, is zero. */
  | { op: "branchIf"; offset: number; ifZero?: boolean | undefined; register?: number }
  | { op: "compareWithZero"; register: number }
  | { op: "jumpTo" | "callTo"; register: number }
  | { op: "switch"; base: number; entryBytes: number }
  /** For each instruction of an IT block, whether it has the first one's condition. */
  | { op: "if"; senses: boolean[] }
  | { op: "setSpecial"; special: number; from: number }
  | { op: "trap" };

export const NOTHING: Instruction = { op: "other", spoils: 0, isFloat: false };

export function spoil(...registers: number[]): Instruction {
  const spoils = registers.reduce((mask, register) => (register === PC ? mask : mask | (1 << register)), 0);
  return { op: "other", spoils, isFloat: false };
}

export function transfer(
  isLoad: boolean,
  registers: number[],
  base: number,
  offset: number,
  step = 0,
): Transfer {
  const op = isLoad ? "load" : "store";
  return { op, registers, spoils: 0, base, offset, index: undefined, step, isFloat: false };
}

export function registersIn(mask: number): number[] {
  const registers = [];
  for (let register = 0; mask >> register; register++) if ((mask >> register) & 1) registers.push(register);
  return registers;
}

export function branchIf(condition: number, offset: number): Instruction {
  return { op: "branchIf", offset, ifZero: condition < 2 ? condition === 0 : undefined };
}

export function signed(value: number, bits: number): number {
  return (value << (32 - bits)) >> (32 - bits);
}
