import type { Edge, Graph, Node } from "./graph.ts";

const LONGEST_PATH = 1000;
/** Visits that the search may repeat, to keep a function from appearing twice on a path. */
const MOST_REPEATS = 100_000;

/** The deepest path from a function, which holds `own` of its `bytes`. */
export interface Path {
  node: Node;
  bytes: number;
  own: number;
  next?: { edge: Edge; path: Path };
}

/** Finds deepest paths, and records recursion as a gap of the node that it is found in. */
export class Search {
  readonly #graph: Graph;
  readonly #isDirect: boolean;
  readonly #found = new Map<Node, Path>();
  /** The place of each node on the current path. */
  readonly #open = new Map<Node, number>();
  #repeats = 0;

  /** A `direct` search takes only what is certain: no pointers, and the least that each frame may be. */
  constructor(graph: Graph, kind: "direct" | "all") {
    this.#graph = graph;
    this.#isDirect = kind === "direct";
  }

  from(root: Node): Path {
    return this.#visit(root, -1).path;
  }

  /**
   * `supersetAt` is the place on the current path of the last node that a superset led to. The
   * result holds only while the nodes from `needs` on are on the path.
   */
  #visit(node: Node, supersetAt: number): { path: Path; needs: number } {
    const found = this.#found.get(node);
    if (found) return { path: found, needs: Infinity };
    const place = this.#open.size;
    const held = (bytes: number): number => Math.max(0, bytes - (this.#isDirect ? node.routine.slack : 0));
    const frame = held(this.#isDirect ? node.routine.certainFrame : node.routine.frame);
    let path: Path = { node, bytes: frame, own: frame };
    let needs = Infinity;
    this.#open.set(node, place);
    for (const edge of this.#graph.edgesOf(node)) {
      if (this.#isDirect && !edge.isPlain) continue;
      const earlier = this.#open.get(edge.to);
      if (earlier !== undefined || place >= LONGEST_PATH) {
        const isReal = earlier === undefined || (!edge.isSuperset && supersetAt <= earlier);
        if (!isReal && this.#repeats++ < MOST_REPEATS) needs = Math.min(needs, earlier);
        else if (!this.#isDirect) node.gaps.set(edge.call.at, earlier === undefined ? "code" : "recursion");
        continue;
      }
      const below = this.#visit(edge.to, edge.isSuperset ? place + 1 : supersetAt);
      const own = this.#isDirect && edge.to.routine.restartsStack ? 0 : held(edge.call.depth);
      needs = Math.min(needs, below.needs);
      if (own + below.path.bytes > path.bytes)
        path = { node, bytes: own + below.path.bytes, own, next: { edge, path: below.path } };
    }
    this.#open.delete(node);
    if (needs < place) return { path, needs };
    this.#found.set(node, path);
    return { path, needs: Infinity };
  }
}
