// The call graph. A function that calls its arguments has a node for each set that it is given.
import { calleeOf, type Code, substitute } from "./code.ts";
import { Pointers } from "./pointers.ts";
import type { Call, Routine } from "./routine.ts";
import type { StackGap } from "./schema.ts";
import { functionsOf, type Value } from "./values.ts";

const MOST_NODES = 100_000;
/** These of newlib can reach themselves, but a flag or their arguments keep them from it. */
const NEVER_NESTED = [/^__sinit($|\.part)/, /^__sbprintf/, /^__assert_func$/];

export interface Edge {
  call: Call;
  to: Node;
  isSuperset: boolean;
}

export interface Node {
  routine: Routine;
  given: Value[];
  /** A mask of those in NEVER_NESTED that are running. */
  within: number;
  /** Filled in on first use. */
  edges?: Edge[];
  gaps: Map<number, StackGap["kind"]>;
}

/** By function, a mask of the arguments that it calls, or passes on to be called. */
function calledArguments(code: Code): Map<number, number> {
  const masks = new Map<number, number>();
  const bit = (value: Value): number => (value?.kind === "argument" ? 1 << value.n : 0);
  for (let changed = true; changed;) {
    changed = false;
    for (const { address, calls } of code.routines) {
      const known = masks.get(address) ?? 0;
      let mask = known;
      for (const call of calls.values()) {
        const wanted = masks.get(calleeOf(call) ?? -1) ?? 0;
        mask |= bit(call.target);
        if (wanted)
          for (const [n, value] of call.arguments.entries()) if ((wanted >> n) & 1) mask |= bit(value);
      }
      if (mask !== known) masks.set(address, mask);
      changed ||= mask !== known;
    }
  }
  return masks;
}

export class Graph {
  readonly #code: Code;
  readonly #pointers: Pointers;
  readonly #calledArguments: Map<number, number>;
  readonly #nodes = new Map<string, Node>();

  readonly #guards: Map<number, number>;

  constructor(code: Code) {
    this.#guards = new Map(
      NEVER_NESTED.flatMap((name, bit) =>
        code.image.functionsNamed(name).map((address) => [address, 1 << bit]),
      ),
    );
    this.#code = code;
    this.#pointers = new Pointers(code);
    this.#calledArguments = calledArguments(code);
  }

  nodeAt(address: number, values: readonly Value[] = [], within = 0): Node {
    const mask = this.#nodes.size < MOST_NODES ? (this.#calledArguments.get(address) ?? 0) : 0;
    const lists = mask
      ? values.map((value, n) => ((mask >> n) & 1 ? functionsOf(value, this.#code.image) : undefined))
      : [];
    const key = `${address} ${within} ${lists.map((list) => list?.join() ?? "?").join(" ")}`;
    let node = this.#nodes.get(key);
    if (!node) {
      const routine = this.#code.at(address);
      const given = lists.map((functions): Value => functions && { kind: "choice", n: 0, functions });
      this.#nodes.set(key, (node = { routine, given, within, gaps: new Map(routine.gaps) }));
    }
    return node;
  }

  edgesOf(node: Node): Edge[] {
    return (node.edges ??= [...node.routine.calls.values()].flatMap((call) => {
      const [pointer, ...values] = substitute([call.target, ...call.arguments], node.given);
      const callee = calleeOf(call);
      if (callee !== undefined) {
        const guard = this.#guards.get(callee) ?? 0;
        const isOwnPart = guard === this.#guards.get(node.routine.address);
        if (node.within & guard && !isOwnPart) return [];
        return { call, to: this.nodeAt(callee, values, node.within | guard), isSuperset: false };
      }
      const targets = this.#pointers.targetsOf(node.routine.address, pointer);
      if (!targets) node.gaps.set(call.at, "pointer");
      const isSuperset = targets?.isSuperset ?? false;
      return (targets?.functions ?? []).map((each) => ({
        call,
        to: this.nodeAt(each, values, node.within),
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
