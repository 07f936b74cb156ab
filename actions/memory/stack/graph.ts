// The call graph. A function that calls or tests its arguments has a node for each set that it is given.
import { calleeOf, type Code, substitute } from "./code.ts";
import { Pointers } from "./pointers.ts";
import type { Call, Routine } from "./routine.ts";
import type { StackGap } from "./schema.ts";
import { ARGUMENTS, constantOf, functionsOf, needOf, type Value } from "./values.ts";

const MOST_NODES = 100_000;
/** In firmware/freertos/hooks.cpp. It leaves the caller's stack for good. */
const STOP = /^et_cm33_stop$/;
/** While the first runs, a flag or an argument keeps the second from being called. The code alone shows a cycle. */
const EXCLUSIONS: [running: RegExp, excluded: RegExp][] = [
  // Our code blocks only in a task, and not while interrupts are masked or the scheduler is suspended.
  [STOP, /^_ZN7et_cm336kernel(4lock|6unlock|4wait|5sleep)E/],
  [/^_ZN7et_cm336kernel4lockE/, /^_ZN7et_cm336kernel(4|6un)lockE/],
  [/^__sinit($|\.part)/, /^__sinit($|\.part)/],
  [/^__sbprintf/, /^__sbprintf/],
  [/^__assert_func$/, /^__assert_func$/],
];
/** The first of them also holds for all that runs on the main stack. */
export const IN_NO_TASK = 1;

/** The firmware has already failed when it gets to one of these that never returns. */
const FATAL = /abort|assert|panic|fail/i;
/** printf takes this detour, of over 1 KiB, only for a stream with no buffer. */
const UNBUFFERED = /^__sbprintf/;

export interface Edge {
  call: Call;
  to: Node;
  isSuperset: boolean;
  /** A direct call that sound firmware may well make. Only these can fail a build. */
  isPlain: boolean;
}

export interface Node {
  routine: Routine;
  given: Value[];
  /** A mask of those in EXCLUSIONS that are running. */
  within: number;
  /** Filled in on first use. */
  edges?: Edge[];
  gaps: Map<number, StackGap["kind"]>;
}

/** By function, a mask of the EXCLUSIONS that name it in this column. */
function masksOf({ image }: Code, column: 0 | 1): Map<number, number> {
  const masks = new Map<number, number>();
  for (const [index, row] of EXCLUSIONS.entries()) {
    for (const address of image.functionsNamed(row[column]))
      masks.set(address, (masks.get(address) ?? 0) | (1 << index));
  }
  return masks;
}

function bit(value: Value): number {
  return value?.kind === "argument" ? 1 << value.n : 0;
}

/** By function, a mask of the arguments that `uses` finds in its calls, or in those that it passes them on to. */
function argumentsUsed(code: Code, uses: (call: Call) => number): Map<number, number> {
  const masks = new Map<number, number>();

  for (let changed = true; changed;) {
    changed = false;
    for (const { address, calls } of code.routines) {
      const known = masks.get(address) ?? 0;
      let mask = known;
      for (const call of calls.values()) {
        const wanted = masks.get(calleeOf(call) ?? -1) ?? 0;
        mask |= uses(call);
        if (wanted)
          for (const [n, value] of call.arguments.entries()) if ((wanted >> n) & 1) mask |= bit(value);
      }
      if (mask !== known) masks.set(address, mask);
      changed ||= mask !== known;
    }
  }
  return masks;
}

/** Whether the constants that a function was given keep it from a call. */
function isRuledOut({ needs }: Call, given: readonly Value[]): boolean {
  return given.some((value, n) => value?.kind === "number" && needs & needOf(n, value.n !== 0));
}

export class Graph {
  /** The calls of STOP that have been met. No edge leads to them. */
  readonly stops = new Set<Node>();
  readonly #code: Code;
  readonly #pointers: Pointers;
  readonly #calledArguments: Map<number, number>;
  readonly #testedArguments: Map<number, number>;
  readonly #nodes = new Map<string, Node>();

  readonly #running: Map<number, number>;
  readonly #excluded: Map<number, number>;

  constructor(code: Code) {
    this.#running = masksOf(code, 0);
    this.#excluded = masksOf(code, 1);
    this.#code = code;
    this.#pointers = new Pointers(code);
    this.#calledArguments = argumentsUsed(code, ({ target }) => bit(target));
    this.#testedArguments = argumentsUsed(
      code,
      ({ needs }) => (needs | (needs >> ARGUMENTS)) % 2 ** ARGUMENTS,
    );
  }

  nodeAt(address: number, values: readonly Value[] = [], within = 0): Node {
    const [called = 0, tested = 0] =
      this.#nodes.size < MOST_NODES
        ? [this.#calledArguments.get(address), this.#testedArguments.get(address)]
        : [];
    const given = (called | tested ? values : []).map((value, n): Value => {
      const [word, functions] = [
        constantOf(value),
        (called >> n) & 1 ? functionsOf(value, this.#code.image) : undefined,
      ];
      if (functions && word !== 0) return { kind: "choice", n: 0, functions };
      const isWanted = word === 0 ? called | tested : tested & ~called;
      return word !== undefined && (isWanted >> n) & 1 ? { kind: "number", n: Math.min(word, 1) } : undefined;
    });
    const key = given.reduce(
      (text, value, n) => (value ? `${text} ${n}=${value.functions?.join() ?? value.n}` : text),
      `${address} ${within}`,
    );
    let node = this.#nodes.get(key);
    if (!node) {
      const routine = this.#code.at(address);
      this.#nodes.set(key, (node = { routine, given, within, gaps: new Map(routine.gaps) }));
    }
    return node;
  }

  edgesOf(node: Node): Edge[] {
    return (node.edges ??= [...node.routine.calls.values()].flatMap((call): Edge | Edge[] => {
      const [pointer, ...values] = substitute([call.target, ...call.arguments], node.given);
      const callee = calleeOf(call);
      if (callee !== undefined) {
        const guard = this.#running.get(callee) ?? 0;
        const isOwnPart = guard === this.#running.get(node.routine.address);
        if (node.within & (this.#excluded.get(callee) ?? 0) && !isOwnPart) return [];
        const to = this.nodeAt(callee, values, node.within | guard);
        if (this.#code.image.isNamed(callee, STOP)) {
          this.stops.add(to);
          return [];
        }
        const isRare = this.#code.image.isNamed(callee, to.routine.returns ? UNBUFFERED : FATAL);
        return {
          call,
          to,
          isSuperset: false,
          isPlain: call.isCertain && !isRare && !isRuledOut(call, node.given),
        };
      }
      const targets = this.#pointers.targetsOf(node.routine.address, pointer);
      if (!targets) node.gaps.set(call.at, "pointer");
      const isSuperset = targets?.isSuperset ?? false;
      return (targets?.functions ?? []).map((each) => ({
        call,
        to: this.nodeAt(each, values, node.within),
        isPlain: false,
        isSuperset,
      }));
    }));
  }

  reachedFrom(roots: readonly Node[]): Node[] {
    const reached = new Set(roots);
    for (const node of reached) for (const { to } of this.edgesOf(node)) reached.add(to);
    return [...reached];
  }
}
