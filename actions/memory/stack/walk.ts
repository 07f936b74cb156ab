// Follows every path through a function's instructions, with the stack pointer and what it can of
// the other registers.
import { type Instruction, LR, PC, SP, type Transfer } from "../../formats/thumb/instruction.ts";
import { Body } from "./body.ts";
import { calculate, isCoreRegister } from "./calculate.ts";
import type { Image } from "./image.ts";
import { Routine } from "./routine.ts";
import { State } from "./state.ts";
import { constantOf, join, needOf, plus, type Value } from "./values.ts";

const SPECIAL = { mainStack: 8, processStack: 9, control: 20 };
const USES_PROCESS_STACK = 2;
const EXCEPTION_RETURN = 0xffffff00;
const LARGEST_FRAME = 2 ** 28;
/** A place that gets deeper this often is in a loop that pushes. */
const MOST_DEEPENINGS = 4;
const STEPS_PER_BYTE = 100;
/** Armv6-M's compilers call these with a table in place of the next instruction. */
const SWITCH_HELPER = /^__gnu_thumb1_case_|^__ARM_common_switch/;

export interface Surroundings {
  image: Image;
  /** Whether a value that this function gives the stack pointer is the initial one. */
  isStackTop(value: Value, address: number): boolean;
  /** Undefined while the callee is itself being walked. */
  calleeAt(address: number): Routine | undefined;
}

class Walk {
  readonly routine: Routine;
  readonly #around: Surroundings;
  readonly #image: Image;
  readonly #body: Body;
  readonly #states = new Map<number, State>();
  readonly #deepenings = new Map<number, number>();
  readonly #pending = new Set<number>();
  /** The state at jumps to a computed place in this function. */
  #computed: State | undefined;
  /** What had been reached when the search for other code began. */
  #settled: Set<number> | undefined;
  #compared: { value: Value; next: number } | undefined;
  #setsProcessStack = false;
  #steps: number;

  constructor(address: number, around: Surroundings) {
    this.routine = new Routine(address);
    this.#around = around;
    this.#image = around.image;
    this.#body = new Body(around.image, address);
    this.#steps = STEPS_PER_BYTE * (this.#body.end - this.#body.start);
  }

  run(): void {
    const { address, gaps } = this.routine;
    if (address % 2 === 1 || !this.#body.isCode(address)) {
      gaps.set(address, "code");
      this.routine.returns = true;
      return;
    }
    this.#goTo(address, State.atEntry());
    this.#drain();
    if (this.#body.isWhole || this.#computed) this.#walkUnreached();
  }

  /** Landing pads, longjmp's receivers and the targets of computed jumps have no branch to them. */
  #walkUnreached(): void {
    const entry =
      this.#computed ?? Object.assign(new State(), { depth: this.routine.frame, isCertain: false });
    if (!this.#computed) this.#settled = this.#body.reached;
    for (const at of this.#body.unreached()) {
      this.#goTo(at, entry);
      this.#drain();
    }
  }

  #drain(): void {
    for (const at of this.#pending) {
      this.#pending.delete(at);
      const state = this.#states.get(at);
      if (state) this.#follow(at, state.copy(), []);
    }
  }

  #goTo(at: number, state: State): void {
    if (this.#settled?.has(at)) return;
    const known = this.#states.get(at);
    if (known && known.depth !== state.depth) {
      this.routine.slack = Math.max(this.routine.slack, Math.abs(known.depth - state.depth));
      const count = (this.#deepenings.get(at) ?? 0) + Number(state.depth > known.depth);
      this.#deepenings.set(at, count);
      if (count > MOST_DEEPENINGS) {
        this.routine.gaps.set(at, "dynamic");
        this.routine.slack = Infinity;
        return;
      }
    }
    if (!known) this.#states.set(at, state.copy());
    if (!known || known.merge(state, this.#image)) this.#pending.add(at);
  }

  /** `runs` says which of the next instructions, those of an IT block, take effect on this path. */
  #follow(start: number, state: State, runs: boolean[]): void {
    for (let at = start, isAfterCall = false; ;) {
      if (!this.#body.isCode(at)) {
        // Assembly may run on into the next function. A compiler ends with a call that never returns.
        const runsOn = !isAfterCall && at === this.#body.end && state.isCertain && state.lostAt === undefined;
        if (runsOn) this.#call(at, { kind: "address", n: at + 1 }, state, true);
        return;
      }
      if (this.#steps-- < 0) {
        this.routine.gaps.set(this.routine.address, "code");
        return;
      }
      const instruction = this.#body.instructionAt(at);
      const next = this.#body.after(at);
      const isInBlock = runs.length > 0;
      if (instruction.op === "if" && !isInBlock) {
        this.#follow(next, state.copy(), instruction.senses.slice());
        runs = instruction.senses.map((sense) => !sense);
      } else if (runs.shift() !== false && !this.#execute(instruction, at, state)) return;
      if (!this.#body.isPadding(at)) isAfterCall = instruction.op === "call" || instruction.op === "callTo";
      at = next;
      const joins = isInBlock || this.#states.has(at) || this.#settled?.has(at);
      if (joins && runs.length === 0 && this.#body.isCode(at)) {
        this.#goTo(at, state);
        return;
      }
    }
  }

  /** Says whether the next instruction follows. */
  #execute(instruction: Instruction, at: number, state: State): boolean {
    switch (instruction.op) {
      case "other":
        this.routine.usesFloat ||= instruction.isFloat;
        state.spoil(instruction.spoils);
        return instruction.spoils & (1 << SP) ? this.#write(SP, undefined, at, state) : true;
      case "load":
      case "store":
        return this.#transfer(instruction, at, state);
      case "branch":
        this.#jump(at, { kind: "address", n: at + 5 + instruction.offset }, state);
        return false;
      case "branchIf":
        this.#branchIf(instruction, at, state);
        return true;
      case "compareWithZero":
        this.#compared = { value: state.get(instruction.register, at), next: this.#body.after(at) };
        return true;
      case "call":
        return this.#branchWithLink(at, at + 4 + instruction.offset, state);
      case "callTo":
        return this.#call(at, state.get(instruction.register, at), state, false);
      case "jumpTo": {
        const target = state.get(instruction.register, at);
        const returns = instruction.register === LR && constantOf(target) === undefined;
        if (returns) this.routine.returns ||= state.lostAt === undefined || target?.kind === "return";
        else this.#jump(at, target, state);
        return false;
      }
      case "switch":
        if (instruction.base === PC) this.#switch(at + 4, instruction.entryBytes, state);
        else this.#jumpAnywhere(state);
        return false;
      case "setSpecial":
        this.#setSpecial(instruction.special, state.get(instruction.from, at), at, state);
        return true;
      case "if":
      case "trap":
        return false;
      default: {
        const value = calculate(instruction, state, at);
        if (instruction.op === "clear" && value?.kind === "stack")
          this.routine.slack += instruction.value & ~3;
        if (instruction.op === "setTop" && value) this.routine.constants.add(value.n);
        if (instruction.to === SP && !value && "from" in instruction && instruction.from === SP)
          this.routine.gaps.set(state.lostAt ?? at, "dynamic");
        return this.#write(instruction.to, value, at, state);
      }
    }
  }

  #branchIf({ offset, ifZero, register }: Instruction & { op: "branchIf" }, at: number, state: State): void {
    const compared = this.#compared?.next === at ? this.#compared.value : undefined;
    const tested = register === undefined ? compared : state.get(register, at);
    const need = (isTaken: boolean): number =>
      tested?.kind === "argument" && ifZero !== undefined ? needOf(tested.n, ifZero === isTaken) : 0;
    const { needs } = state;
    state.needs = needs | need(true);
    this.#jump(at, { kind: "address", n: at + 5 + offset }, state);
    state.needs = needs | need(false);
  }

  #write(register: number, value: Value, at: number, state: State): boolean {
    if (register === PC) this.#jump(at, value, state);
    else if (register === SP) this.#moveStack(value, at, state);
    else state.set(register, value);
    return register !== PC;
  }

  /** A stack pointer that is lost does no harm until it is used: longjmp only loads it and leaves. */
  #useStack(state: State): void {
    if (state.lostAt !== undefined) this.routine.gaps.set(state.lostAt, "dynamic");
  }

  #moveStack(value: Value, at: number, state: State): void {
    // Code that nothing branches to may restore it from a frame pointer that is not known here.
    if (this.#settled && !value && state.lostAt === undefined) return;
    this.#useStack(state);
    if (value?.kind === "stack" && -value.n < LARGEST_FRAME) {
      state.depth = -value.n;
      state.lostAt = undefined;
      this.routine.frame = Math.max(this.routine.frame, state.depth);
      if (state.isCertain) this.routine.certainFrame = Math.max(this.routine.certainFrame, state.depth);
    } else if (this.#around.isStackTop(value, this.routine.address)) {
      this.routine.restartsStack = true;
      this.routine.slack += state.depth;
      state.lostAt = undefined;
    } else {
      state.lostAt ??= at;
      state.isCertain = false;
    }
  }

  #setSpecial(special: number, value: Value, at: number, state: State): void {
    if (special === SPECIAL.mainStack) this.#moveStack(value, at, state);
    if (special === SPECIAL.processStack) this.#setsProcessStack = true;
    if (special === SPECIAL.control && (constantOf(value) ?? USES_PROCESS_STACK) & USES_PROCESS_STACK) {
      this.routine.switchesStack = true;
      state.isCertain = false;
    }
  }

  #transfer(transfer: Transfer, at: number, state: State): boolean {
    const { registers, base, index, offset, step } = transfer;
    const address = state.addressOf(transfer, at);
    const place = constantOf(address);
    this.routine.usesFloat ||= transfer.isFloat;
    const values = registers.map((register, word): Value => {
      if (transfer.op === "store") return state.get(register, at);
      const literal = base === PC ? this.#image.read((place ?? 0) + 4 * word) : undefined;
      if (literal === undefined)
        return state.load(
          plus(address, 4 * word),
          index === undefined ? offset + 4 * word : undefined,
          this.#image,
        );
      this.routine.constants.add(literal);
      return { kind: "address", n: literal };
    });
    if (step !== 0) this.#write(base, plus(state.get(base, at), step), at, state);
    state.spoil(transfer.spoils);
    if (transfer.op === "store") {
      state.store(address, values);
      if (place !== undefined)
        for (const [word, value] of values.entries())
          this.#note(this.routine.stores, place + 4 * word, value);
      const target = address?.kind === "table" ? address.n : place;
      if (transfer.part !== undefined && target !== undefined && isCoreRegister(target))
        this.#note(this.routine.partStores, target, state.get(transfer.part, at));
      if (address?.kind === "vectors") this.#note(this.routine.installs, at, values[0]);
      if (address?.kind === "table") this.routine.indexedStores.add(address.n);
      return true;
    }
    return registers.every((register, word) => {
      const isReturn = register === PC && base === SP;
      return this.#write(register, isReturn ? { kind: "return", n: 0 } : values[word], at, state);
    });
  }

  #note(known: Map<number, Value>, key: number, value: Value): void {
    known.set(key, known.has(key) ? join(known.get(key), value, this.#image) : value);
  }

  #jump(at: number, target: Value, state: State): void {
    const place = constantOf(target);
    const isLocal = (word: number | undefined): boolean =>
      word !== undefined && word !== this.#body.start + 1 && this.#body.holds(word);
    if (target?.kind === "return" || (place ?? 0) >= EXCEPTION_RETURN) this.routine.returns = true;
    else if (place !== undefined && this.#body.holds(place)) this.#goTo(place - (place % 2), state);
    else if (target?.kind === "entry" && this.#body.holds(target.n)) this.#switch(target.n, 4, state);
    else if (target?.kind === "entry" && isLocal(this.#image.read(target.n))) this.#jumpAnywhere(state);
    else if (target?.kind === "table" && isLocal(target.n)) this.#jumpAnywhere(state);
    // A context switch returns from its exception through a value that it loaded from the task.
    else if (place === undefined && this.#setsProcessStack) this.routine.returns = true;
    else if (place !== undefined || state.lostAt === undefined) this.#call(at, target, state, true);
  }

  #jumpAnywhere(state: State): void {
    if (this.#computed) this.#computed.merge(state, this.#image);
    else this.#computed = state.copy();
  }

  #switch(table: number, entryBytes: number, state: State): void {
    let at = table;
    for (; this.#body.holds(at) && !this.#body.isCode(at); at += entryBytes) {
      const entry = this.#image.read(at, entryBytes) ?? 0;
      const target = entryBytes === 4 ? entry - 1 : table + 2 * entry;
      // Padding and literals may follow the entries.
      if (target % 2 === 0 && this.#body.isCode(target)) this.#goTo(target, state);
      else if (entryBytes === 4 && this.#image.isPointer(entry))
        this.#call(at, { kind: "address", n: entry }, state, true);
    }
    if (at === table) this.#jumpAnywhere(state);
  }

  #branchWithLink(at: number, target: number, state: State): boolean {
    if (this.#body.holds(target) && this.#image.namesAt(target).length === 0) {
      // A far jump on Armv6-M, or a subroutine in assembly.
      state.set(LR, { kind: "address", n: at + 5 });
      this.#goTo(target, state);
      state.afterCall();
      return true;
    }
    const goesOn = this.#call(at, { kind: "address", n: target + 1 }, state, false);
    if (!this.#image.isNamed(target, SWITCH_HELPER)) return goesOn;
    this.#jumpAnywhere(state);
    return false;
  }

  /** Says whether the callee may return. */
  #call(at: number, target: Value, state: State, isTail: boolean): boolean {
    this.#useStack(state);
    const known = this.routine.calls.get(at);
    const values = state.arguments();
    const joined = known ? join(known.target, target, this.#image) : target;
    const place = constantOf(target);
    this.routine.calls.set(at, {
      at,
      depth: Math.max(state.depth, known?.depth ?? 0),
      target: joined,
      needs: state.needs & (known?.needs ?? -1),
      isCertain: state.isCertain && (known?.isCertain ?? true),
      arguments: known?.arguments.map((value, n) => join(value, values[n], this.#image)) ?? values,
    });
    const callee = place ? this.#around.calleeAt(place - (place % 2)) : undefined;
    const returns = callee?.returns ?? true;
    this.routine.switchesStack ||= callee?.switchesStack ?? false;
    this.routine.returns ||= isTail && returns;
    if (isTail) return returns;
    if (callee?.switchesStack) state.isCertain = false;
    state.afterCall();
    return returns;
  }
}

export function walk(address: number, around: Surroundings): Routine {
  const walker = new Walk(address, around);
  walker.run();
  return walker.routine;
}
