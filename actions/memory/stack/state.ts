import { LR, PC, SP, type Transfer } from "../../formats/thumb/instruction.ts";
import type { Image } from "./image.ts";
import { ARGUMENTS, constantOf, join, plus, sum, type Value, VECTOR_TABLE_OFFSET } from "./values.ts";

const REGISTER_ARGUMENTS = 4;

const FRAME_POINTER = 7;
const CALLER_SAVED = 0x500f;

/** The registers and the stack's words, at one place in a function. */
export class State {
  registers: Value[] = [];
  /** Bytes pushed since the function was entered. */
  depth = 0;
  /** Where the stack pointer got a value that is not known, until it is restored. */
  lostAt: number | undefined;
  /** False where the code may not run, or may run on another stack. */
  isCertain = true;
  /** The arguments that must be zero to get here, and above them those that must not be: see `needOf`. */
  needs = 0;
  /** By offset. States share it, so it is replaced and never changed. */
  #slots: ReadonlyMap<number, Value> = new Map();
  /** Other code may write to the frame from this offset up. */
  #sharedFrom = Infinity;

  static atEntry(): State {
    const state = new State();
    const slots = new Map<number, Value>();
    for (let n = 0; n < ARGUMENTS; n++) {
      if (n < REGISTER_ARGUMENTS) state.registers[n] = { kind: "argument", n };
      else slots.set(4 * (n - REGISTER_ARGUMENTS), { kind: "argument", n });
    }
    state.registers[LR] = { kind: "return", n: 0 };
    state.#slots = slots;
    return state;
  }

  copy(): State {
    const copy = new State();
    copy.registers = this.registers.slice();
    copy.depth = this.depth;
    copy.lostAt = this.lostAt;
    copy.isCertain = this.isCertain;
    copy.needs = this.needs;
    copy.#slots = this.#slots;
    copy.#sharedFrom = this.#sharedFrom;
    return copy;
  }

  /** `at` is the address of the instruction that reads it. */
  get(register: number, at: number): Value {
    if (register === PC) return { kind: "address", n: at + 4 };
    if (register !== SP) return this.registers[register];
    return this.lostAt === undefined ? { kind: "stack", n: -this.depth } : undefined;
  }

  set(register: number, value: Value): void {
    if (register !== FRAME_POINTER) this.#share(value);
    this.registers[register] = value;
  }

  spoil(mask: number): void {
    for (let register = 0; mask >> register; register++) {
      if ((mask >> register) & 1) this.registers[register] = undefined;
    }
  }

  afterCall(): void {
    this.spoil(CALLER_SAVED);
  }

  /** What a callee would get. */
  arguments(): Value[] {
    return Array.from({ length: ARGUMENTS }, (_, n) =>
      n < REGISTER_ARGUMENTS ? this.registers[n] : this.#slot(4 * (n - REGISTER_ARGUMENTS) - this.depth),
    );
  }

  /** The address of a transfer's first word. */
  addressOf({ base, index, offset }: Transfer, at: number): Value {
    const start = this.get(base, at);
    if (index === undefined) return plus(start, offset);
    this.#share(start);
    return sum(start, this.registers[index]);
  }

  /** `offset` is the instruction's own, for an address that is not known. */
  load(address: Value, offset: number | undefined, image: Image): Value {
    const place = constantOf(address);
    if (address?.kind === "stack") return this.#slot(address.n);
    if (address?.kind === "table") return { kind: "entry", n: address.n };
    if (place === undefined) return offset === undefined ? undefined : { kind: "field", n: offset };
    if (place === VECTOR_TABLE_OFFSET) return { kind: "vectors", n: 0 };
    // A small number is more often an index, or null, than an address.
    const word = address?.kind === "address" && image.isConstant(place) ? image.read(place) : undefined;
    return word === undefined ? { kind: "variable", n: place } : { kind: "address", n: word };
  }

  store(address: Value, values: Value[]): void {
    for (const value of values) if (address?.kind !== "stack" || value?.n !== 0) this.#share(value);
    if (address?.kind !== "stack") return;
    let slots: Map<number, Value> | undefined;
    for (const [index, value] of values.entries()) {
      const offset = address.n + 4 * index;
      // Counters would only make a loop take more rounds to settle.
      if (value && (value.kind !== "number" || this.depth + offset < 4 * REGISTER_ARGUMENTS))
        (slots ??= new Map(this.#slots)).set(offset, value);
      else if (this.#slots.has(offset)) (slots ??= new Map(this.#slots)).delete(offset);
    }
    this.#slots = slots ?? this.#slots;
  }

  /** Takes in another way to get here, and says whether that changed anything. */
  merge(other: State, image: Image): boolean {
    const before = [this.needs, this.depth, this.lostAt, this.isCertain, this.#slots, this.#sharedFrom];
    let changed = false;
    for (let register = 0; register <= LR; register++) {
      const known = this.registers[register];
      const joined = join(known, other.registers[register], image);
      if (joined === known) continue;
      this.#share(known);
      this.registers[register] = joined;
      changed = true;
    }
    let slots: Map<number, Value> | undefined;
    for (const [offset, known] of this.#slots === other.#slots ? [] : this.#slots) {
      const joined = join(known, other.#slots.get(offset), image);
      if (joined === known) continue;
      slots ??= new Map(this.#slots);
      if (joined) slots.set(offset, joined);
      else slots.delete(offset);
    }
    this.#slots = slots ?? this.#slots;
    this.#sharedFrom = Math.min(this.#sharedFrom, other.#sharedFrom);
    this.depth = Math.max(this.depth, other.depth);
    this.lostAt ??= other.lostAt;
    this.isCertain &&= other.isCertain;
    this.needs &= other.needs;
    const after = [this.needs, this.depth, this.lostAt, this.isCertain, this.#slots, this.#sharedFrom];
    return changed || before.some((each, index) => each !== after[index]);
  }

  #share(value: Value): void {
    if (value?.kind === "stack") this.#sharedFrom = Math.min(this.#sharedFrom, value.n);
  }

  #slot(offset: number): Value {
    const value = this.#slots.get(offset);
    const isSaved = value?.kind === "return" || (value?.kind === "stack" && value.n === 0);
    // Arguments lie above the frame, and so outside the locals whose addresses were shared.
    const isShared = offset >= this.#sharedFrom && (offset < 0 || this.#sharedFrom >= 0);
    return isSaved || !isShared ? value : undefined;
  }
}
