import {
  branchIf,
  type Instruction,
  LR,
  NOTHING,
  PC,
  registersIn,
  signed,
  spoil,
  transfer,
  UNKNOWN,
} from "./instruction.ts";

const ARITHMETIC = { and: 0, clear: 1, or: 2, orNot: 3, add: 8, subtract: 13 };
const SECURE_GATEWAY = 0xe97f;

function multiple(first: number, second: number): Instruction {
  const registers = registersIn(second);
  const bytes = first & 0x100 ? -4 * registers.length : 4 * registers.length;
  return transfer((first & 0x10) !== 0, registers, first & 15, Math.min(bytes, 0), first & 0x20 ? bytes : 0);
}

/** Doublewords, exclusive accesses and table branches. */
function dual(first: number, second: number, skew: number): Instruction {
  const [base, one, two, isLoad] = [first & 15, second >> 12, (second >> 8) & 15, (first & 0x10) !== 0];
  if (first === SECURE_GATEWAY) return NOTHING;
  if (first & 0x120) {
    const offset = (second & 0xff) * (first & 0x80 ? 4 : -4) - (base === PC ? skew : 0);
    return transfer(isLoad, [one, two], base, first & 0x100 ? offset : 0, first & 0x20 ? offset : 0);
  }
  if (!isLoad) return spoil(first & 0x80 ? second & 15 : two);
  return first & 0x80 && (second & 0xe0) === 0
    ? { op: "switch", base, entryBytes: second & 0x10 ? 2 : 1 }
    : spoil(one);
}

function shiftedRegister(first: number, second: number): Instruction {
  const [kind, from, to, other] = [(first >> 5) & 15, first & 15, (second >> 8) & 15, second & 15];
  const [shift, isLeft] = [((second >> 10) & 0x1c) | ((second >> 6) & 3), (second & 0x30) === 0];
  if (to === PC) return NOTHING;
  if (kind === ARITHMETIC.or && from === PC && isLeft) return { op: "shift", to, from: other, value: shift };
  if (kind !== ARITHMETIC.add && kind !== ARITHMETIC.subtract) return spoil(to);
  return {
    op: kind === ARITHMETIC.add ? "sum" : "difference",
    to,
    from,
    other: isLeft ? other : UNKNOWN,
    shift,
  };
}

/** The FPU's instructions, Helium's, and those of other coprocessors. */
function coprocessor(first: number, second: number): Instruction {
  const [base, isLoad, unit] = [first & 15, (first & 0x10) !== 0, (second >> 8) & 15];
  const isFloat = unit >= 8;
  if ((first & 0xfe0) === 0xc40)
    return { op: "other", spoils: isLoad ? (1 << base) | (1 << (second >> 12)) : 0, isFloat };
  if ((first & 0xe00) === 0xc00) {
    const count = second & (unit >= 14 ? 0x7f : 0xff);
    // With neither of these two bits, it saves or restores the FPU's state and moves nothing.
    const step = first & 0x20 && first & 0x180 ? count * (first & 0x80 ? 4 : -4) : 0;
    return { ...transfer(isLoad, [], base, 0, step), isFloat };
  }
  const movesToCore = (first & 0xf10) === 0xe10 && second & 0x10 && second >> 12 !== PC;
  return { op: "other", spoils: movesToCore ? 1 << (second >> 12) : 0, isFloat };
}

function expand(twelve: number): number {
  const byte = twelve & 0xff;
  if (twelve < 0x400) return byte * ([1, 0x10001, 0x1000100, 0x1010101][twelve >> 8] ?? 1);
  return ((byte | 0x80) << (32 - (twelve >> 7))) >>> 0;
}

function immediate(first: number, second: number, skew: number): Instruction {
  const [from, to] = [first & 15, (second >> 8) & 15];
  const twelve = ((first & 0x400) << 1) | ((second >> 4) & 0x700) | (second & 0xff);
  if (to === PC)
    return first >> 4 === 0xf1b && twelve === 0 ? { op: "compareWithZero", register: from } : NOTHING;
  if (first & 0x200) {
    const kind = (first >> 4) & 31;
    if (kind === 0 || kind === 10)
      return { op: "add", to, from, value: (kind ? -twelve : twelve) - (from === PC ? skew : 0) };
    if (kind === 4 || kind === 12)
      return { op: kind === 4 ? "set" : "setTop", to, value: (from << 12) | twelve };
    const clearsLowBits = kind === 22 && from === PC && (second & 0x70c0) === 0;
    return clearsLowBits ? { op: "clear", to, from: to, value: 2 ** ((second & 31) + 1) - 1 } : spoil(to);
  }
  const value = expand(twelve);
  switch ((first >> 5) & 15) {
    case ARITHMETIC.and:
      return { op: "clear", to, from, value: ~value >>> 0 };
    case ARITHMETIC.clear:
      return { op: "clear", to, from, value };
    case ARITHMETIC.or:
      return from === PC ? { op: "set", to, value } : { op: "or", to, from, value };
    case ARITHMETIC.orNot:
      return from === PC ? { op: "set", to, value: ~value >>> 0 } : spoil(to);
    case ARITHMETIC.add:
      return { op: "add", to, from, value: value | 0 };
    case ARITHMETIC.subtract:
      return { op: "add", to, from, value: -value | 0 };
    default:
      return spoil(to);
  }
}

/** Armv8.1-M's loops, which count in LR. */
function loop(first: number, second: number): Instruction {
  const offset = 2 * ((second & 0x7fe) | ((second >> 11) & 1));
  if (first & 0x780 || second & 0x2000) return spoil(LR);
  return { op: "branchIf", offset: (first & 0x4f) === 0x0f ? -offset : offset };
}

function control(first: number, second: number): Instruction {
  const [sign, j1, j2] = [(first >> 10) & 1, (second >> 13) & 1, (second >> 11) & 1];
  const low = (second & 0x7ff) << 1;
  if (second & 0x1000) {
    const top = (sign << 2) | ((j1 ^ sign ^ 1) << 1) | (j2 ^ sign ^ 1);
    const offset = signed((top << 22) | ((first & 0x3ff) << 12) | low, 25);
    return { op: second & 0x4000 ? "call" : "branch", offset };
  }
  if (second & 0x4000) return loop(first, second);
  if ((first & 0x380) !== 0x380) {
    const top = (sign << 2) | (j2 << 1) | j1;
    return branchIf((first >> 6) & 15, signed((top << 18) | ((first & 0x3f) << 12) | low, 21));
  }
  if (sign) return { op: "trap" };
  if ((first & 0x60) === 0) return { op: "setSpecial", special: second & 0xff, from: first & 15 };
  return (first & 0x60) === 0x60 ? spoil((second >> 8) & 15) : NOTHING;
}

function single(first: number, second: number, skew: number): Instruction {
  const [base, register, isLoad] = [first & 15, second >> 12, (first & 0x10) !== 0];
  const isWord = (first & 0x60) === 0x40;
  const access = transfer(isLoad, isWord ? [register] : [], base, second & 0xfff);
  if (isLoad && !isWord && register !== PC) access.spoils = 1 << register;
  if (!isLoad && !isWord) access.part = register;
  if (base === PC) {
    access.offset = (first & 0x80 ? access.offset : -access.offset) - skew;
  } else if (!(first & 0x80)) {
    const offset = second & 0x200 ? second & 0xff : -(second & 0xff);
    access.offset = second & 0x400 ? offset : 0;
    if (second & 0x100) access.step = offset;
    if (!(second & 0x800)) access.index = second & 0x30 ? UNKNOWN : second & 15;
  }
  return access;
}

function multiply(first: number, second: number): Instruction {
  const [to, addend] = [(second >> 8) & 15, second >> 12];
  if (first & 0x80) return spoil(to, addend);
  const accumulates = (first & 0x70) === 0 && addend !== PC;
  return accumulates ? { op: "sum", to, from: addend, other: UNKNOWN, shift: 0 } : spoil(to);
}

export function isWide(first: number): boolean {
  return first >= 0xe800;
}

/** A 32-bit instruction, from its two halves. `skew` is its address modulo 4. */
export function decodeWide(first: number, second: number, skew: number): Instruction {
  if ((first & 0xec00) === 0xec00) return coprocessor(first, second);
  if (first < 0xea00) return first & 0x40 ? dual(first, second, skew) : multiple(first, second);
  if (first < 0xf000) return shiftedRegister(first, second);
  if (first < 0xf800) return second & 0x8000 ? control(first, second) : immediate(first, second, skew);
  if (first < 0xfa00) return single(first, second, skew);
  return first < 0xfb00 ? spoil((second >> 8) & 15) : multiply(first, second);
}
