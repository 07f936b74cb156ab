import {
  branchIf,
  type Instruction,
  LR,
  NOTHING,
  PC,
  registersIn,
  signed,
  SP,
  spoil,
  transfer,
} from "./instruction.ts";

const COMPARISONS = [8, 10, 11];

function highRegisters(code: number): Instruction {
  const [to, from] = [(code & 7) | ((code >> 4) & 8), (code >> 3) & 15];
  switch ((code >> 8) & 3) {
    case 0:
      return { op: "sum", to, from: to, other: from, shift: 0 };
    case 1:
      return NOTHING;
    case 2:
      return { op: "add", to, from, value: 0 };
    default:
      return { op: code & 0x80 ? "callTo" : "jumpTo", register: from };
  }
}

function miscellaneous(code: number): Instruction {
  if ((code & 0x500) === 0x100) {
    const offset = ((code >> 2) & 0x3e) | ((code >> 3) & 0x40);
    return { op: "branchIf", offset, ifZero: (code & 0x800) === 0, register: code & 7 };
  }
  if ((code & 0x600) === 0x400) {
    const isPop = (code & 0x800) !== 0;
    const registers = registersIn((code & 0xff) | (code & 0x100 ? 1 << (isPop ? PC : LR) : 0));
    const bytes = 4 * registers.length;
    return isPop ? transfer(true, registers, SP, 0, bytes) : transfer(false, registers, SP, -bytes, -bytes);
  }
  const group = (code >> 8) & 15;
  if (group === 0) return { op: "add", to: SP, from: SP, value: (code & 0x7f) * (code & 0x80 ? -4 : 4) };
  if (group === 2 || group === 10) return spoil(code & 7);
  if (group !== 15 || (code & 15) === 0) return NOTHING;
  const senses = [true];
  for (let mask = code & 15; mask & 7; mask = (mask << 1) & 15) senses.push(mask >> 3 === ((code >> 4) & 1));
  return { op: "if", senses };
}

/** A 16-bit instruction. `skew` is its address modulo 4, since literals count from a whole word. */
export function decodeNarrow(code: number, skew: number): Instruction {
  const [low, middle, high, byte] = [code & 7, (code >> 3) & 7, (code >> 8) & 7, code & 0xff];
  const [third, small, isLoad] = [(code >> 6) & 7, (code >> 6) & 31, (code & 0x800) !== 0];
  switch (code >> 11) {
    case 0:
      return { op: "shift", to: low, from: middle, value: small };
    case 1:
    case 2:
    case 15:
    case 17:
      return spoil(low);
    case 3:
      return code & 0x400
        ? { op: "add", to: low, from: middle, value: code & 0x200 ? -third : third }
        : { op: code & 0x200 ? "difference" : "sum", to: low, from: middle, other: third, shift: 0 };
    case 4:
      return { op: "set", to: high, value: byte };
    case 5:
      return byte === 0 ? { op: "compareWithZero", register: high } : NOTHING;
    case 6:
    case 7:
      return { op: "add", to: high, from: high, value: isLoad ? -byte : byte };
    case 8:
      if (code & 0x400) return highRegisters(code);
      return COMPARISONS.includes(small & 15) ? NOTHING : spoil(low);
    case 9:
      return transfer(true, [high], PC, 4 * byte - skew);
    case 10:
    case 11:
      if (((code >> 9) & 7) > 2 && code & 0x600) return spoil(low);
      if (code & 0x600) return { ...transfer(false, [], middle, 0), index: third, part: low };
      return { ...transfer(isLoad, [low], middle, 0), index: third };
    case 12:
    case 13:
      return transfer(isLoad, [low], middle, 4 * small);
    case 14:
      return { ...transfer(false, [], middle, small), part: low };
    case 18:
    case 19:
      return transfer(isLoad, [high], SP, 4 * byte);
    case 20:
      return { op: "add", to: high, from: PC, value: 4 * byte - skew };
    case 21:
      return { op: "add", to: high, from: SP, value: 4 * byte };
    case 22:
    case 23:
      return miscellaneous(code);
    case 24:
    case 25: {
      const registers = registersIn(byte);
      return transfer(
        isLoad,
        registers,
        high,
        0,
        isLoad && registers.includes(high) ? 0 : 4 * registers.length,
      );
    }
    case 26:
    case 27:
      if (code >> 8 === 0xde) return { op: "trap" };
      // A supervisor call may return values.
      return code >> 8 === 0xdf ? spoil(0, 1, 2, 3) : branchIf((code >> 8) & 15, 2 * signed(byte, 8));
    case 28:
      return { op: "branch", offset: 2 * signed(code, 11) };
    default:
      return NOTHING;
  }
}
