// The call graph. A function that calls its arguments has a node for each set that it is given.
import { calleeOf, type Code, substitute } from "./code.ts";
import { Pointers } from "./pointers.ts";
import type { Call, Routine } from "./routine.ts";
import type { StackGap } from "./schema.ts";
import { functionsOf, type Value } from "./values.ts";

const MOST_NODES = 100_000;

export interface Edge {
  call: Call;
  to: Node;
  isSuperset: boolean;
}

export interface Node {
  routine: Routine;
  given: Value[];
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

  constructor(code: Code) {
    this.#code = code;
    this.#pointers = new Pointers(code);
    this.#calledArguments = calledArguments(code);
  }

  nodeAt(address: number, values: readonly Value[] = []): Node {
    const mask = this.#nodes.size < MOST_NODES ? (this.#calledArguments.get(address) ?? 0) : 0;
    const lists = mask
      ? values.map((value, n) => ((mask >> n) & 1 ? functionsOf(value, this.#code.image) : undefined))
      : [];
    const key = `${address} ${lists.map((list) => list?.join() ?? "?").join(" ")}`;
    let node = this.#nodes.get(key);
    if (!node) {
      const routine = this.#code.at(address);
      const given = lists.map((functions): Value => functions && { kind: "choice", n: 0, functions });
      this.#nodes.set(key, (node = { routine, given, gaps: new Map(routine.gaps) }));
    }
    return node;
  }

  edgesOf(node: Node): Edge[] {
    return (node.edges ??= [...node.routine.calls.values()].flatMap((call) => {
      const [pointer, ...values] = substitute([call.target, ...call.arguments], node.given);
      const callee = calleeOf(call);
      if (callee !== undefined) return { call, to: this.nodeAt(callee, values), isSuperset: false };
      const targets = this.#pointers.targetsOf(node.routine.address, pointer);
      if (!targets) node.gaps.set(call.at, "pointer");
      const isSuperset = targets?.isSuperset ?? false;
      return (targets?.functions ?? []).map((each) => ({ call, to: this.nodeAt(each, values), isSuperset }));
    }));
  }

  reachedFrom(roots: readonly Node[]): Node[] {
    const reached = new Set(roots);
    for (const node of reached) for (const { to } of this.edgesOf(node)) reached.add(to);
    return [...reached];
  }
}
