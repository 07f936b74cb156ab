import { demangle } from "../../formats/demangle/demangle.ts";
import { type Elf, MACHINE_ARM } from "../../formats/elf.ts";
import { formatAddress } from "../../formats/units.ts";
import { clip } from "../usage.ts";
import { calleeOf, Code } from "./code.ts";
import { type Path, Search } from "./deepest.ts";
import { Graph, IN_NO_TASK, type Node } from "./graph.ts";
import { Image } from "./image.ts";
import { priorityLevels } from "./priorities.ts";
import {
  MAX_FRAMES,
  MAX_GAPS,
  MAX_STACKS,
  type StackBound,
  type StackFrame,
  type StackGap,
} from "./schema.ts";
import { findTasks, type Task } from "./tasks.ts";
import {
  CORE_VECTORS,
  enabledExceptions,
  findVectors,
  mainStackSize,
  installedHandlers,
  type Vectors,
} from "./vectors.ts";

/** What the core pushes for an exception, with the word that may align it. */
const EXCEPTION_FRAME = { basic: 36, float: 108 };
/** What et_cm33_stop makes sure of on the main stack. */
const ROOM_TO_STOP = 768;
const LONGEST_NAME = 200;

/** A reset, task or handler, with all that it can call. */
interface Thread {
  path: Path;
  nodes: Node[];
  usesFloat: boolean;
}

function total(frames: readonly StackFrame[]): number {
  return frames.reduce((sum, { bytes }) => sum + bytes, 0);
}

/** Folds the end of a long path into one frame. */
function shorten(frames: StackFrame[]): StackFrame[] {
  if (frames.length <= MAX_FRAMES) return frames;
  const rest = frames.slice(MAX_FRAMES - 1);
  return [...frames.slice(0, MAX_FRAMES - 1), { name: `${rest.length} more frames`, bytes: total(rest) }];
}

function exceptionFrame(usesFloat: boolean): StackFrame {
  return usesFloat
    ? { name: "exception frame with the FPU's registers", bytes: EXCEPTION_FRAME.float, via: "exception" }
    : { name: "exception frame", bytes: EXCEPTION_FRAME.basic, via: "exception" };
}

/** The `count` handlers that return and add most to a stack, and all that never return. */
function costliest(handlers: readonly Thread[], count: number): Thread[] {
  const cost = ({ path, usesFloat }: Thread): number => path.bytes + exceptionFrame(usesFloat).bytes;
  const returning = handlers
    .filter(({ path }) => path.node.routine.returns)
    .sort((a, b) => cost(b) - cost(a));
  return [...returning.slice(0, count), ...handlers.filter(({ path }) => !path.node.routine.returns)];
}

class Stacks {
  readonly #code: Code;
  readonly #graph: Graph;
  readonly #all: Search;
  readonly #direct: Search;
  readonly #threads = new Map<Node, Thread>();

  constructor(code: Code) {
    this.#code = code;
    this.#graph = new Graph(code);
    this.#all = new Search(this.#graph, "all");
    this.#direct = new Search(this.#graph, "direct");
  }

  /** After the tasks, whose failures are reported on this stack. */
  main(reset: number, vectors: Vectors | undefined): StackBound {
    const { image } = this.#code;
    const thread = this.#threadAt(reset);
    const isEnabled = enabledExceptions(this.#code);
    const entries = [...(vectors?.handlers ?? [])].filter(
      ([number, address]) => address !== reset && (isEnabled(number) || !this.#isDriver(address)),
    );
    const handlersOf = (isDevice: boolean): Thread[] =>
      entries
        .filter(([number]) => number >= CORE_VECTORS === isDevice)
        .map(([, address]) => this.#threadAt(address));
    const [handlers, devices] = [handlersOf(false), handlersOf(true)];
    const installed = vectors ? installedHandlers(this.#code, vectors) : { found: [], unknownAt: [] };
    handlers.push(...installed.found.map((address) => this.#threadAt(address)));
    const stops: Thread[] = [];
    // The set grows meanwhile.
    for (const node of this.#graph.stops) stops.push(this.#threadFrom(node));
    const gaps = this.#gapsIn([thread, ...handlers, ...devices, ...stops]);
    // Without the table, handlers are missed. Without the marks, code cannot be told from data.
    if (!vectors || image.elf.marks.length === 0) gaps.push(this.#gap("code", reset));
    gaps.push(...installed.unknownAt.map((address) => this.#gap("pointer", address)));

    const [stop] = stops.sort((a, b) => b.path.bytes - a.path.bytes);
    const base = stop && stop.path.bytes > thread.path.bytes ? stop : thread;
    const frames = this.#framesOf(base.path);
    let usesFloat = [thread, ...stops].some((each) => each.usesFloat);
    handlers.push(...costliest(devices, priorityLevels(this.#code)));
    for (const handler of this.#nesting(handlers, gaps.length === 0)) {
      frames.push(exceptionFrame(usesFloat), ...this.#framesOf(handler.path));
      usesFloat = handler.usesFloat;
    }
    if (stop && stop.path.bytes > ROOM_TO_STOP) frames.push(...this.#framesOf(stop.path));
    const size = vectors && mainStackSize(image, vectors.stackTop);
    return this.#stack("main", size, frames, thread.path.node, gaps);
  }

  task({ name, entry, size, context, at }: Task): StackBound {
    if (entry === undefined)
      return this.#stack(name ?? "other tasks", size, [], undefined, [this.#gap("task", at)]);
    const thread = this.#threadFrom(this.#graph.nodeAt(entry));
    // Handlers run on the main stack, but the first one's frame lands here.
    const frames = [...this.#framesOf(thread.path), exceptionFrame(thread.usesFloat)];
    if (context)
      frames.push({
        name: "saved context",
        bytes: context.core + (thread.usesFloat ? context.float : 0),
        via: "exception",
      });
    const gaps = [...this.#gapsIn([thread]), ...(context ? [] : [this.#gap("task", at)])];
    return this.#stack(name ?? this.#nameAt(entry), size, frames, thread.path.node, gaps);
  }

  /** The worst order in which handlers can interrupt each other. Whose priority is which is not followed. */
  #nesting(handlers: Thread[], isComplete: boolean): Thread[] {
    // For "at least", a dispatcher or a driver that fills the table would add hundreds of frames that mean nothing.
    const drivers = handlers.filter(({ path }) => this.#isDriver(path.node.routine.address));
    const [, ...shallower] = drivers
      .filter(({ path }) => path.node.routine.returns)
      .sort((a, b) => b.path.bytes - a.path.bytes);
    const each = isComplete
      ? handlers
      : [...new Set(handlers)].filter((handler) => !shallower.includes(handler));
    const returning = each.filter(({ path }) => path.node.routine.returns);
    // One that never returns is the last. One that starts the stack again needs no room on it.
    const last = each
      .filter(
        ({ path, nodes }) =>
          !path.node.routine.returns && !nodes.some(({ routine }) => routine.restartsStack),
      )
      .sort((a, b) => b.path.bytes - a.path.bytes);
    return [...returning.sort((a, b) => Number(b.usesFloat) - Number(a.usesFloat)), ...last.slice(0, 1)];
  }

  /** NXP's drivers bring a handler for every instance of their device, whether it is used or not. */
  #isDriver(address: number): boolean {
    const callees = [...this.#code.at(address).calls.values()].map(calleeOf);
    return [address, ...(callees.length === 1 ? callees : [])].some(
      (each) => each && this.#code.image.isNamed(each, /_DriverIRQHandler$/),
    );
  }

  /** On the main stack. */
  #threadAt(address: number): Thread {
    return this.#threadFrom(this.#graph.nodeAt(address, [], IN_NO_TASK));
  }

  #threadFrom(root: Node): Thread {
    let thread = this.#threads.get(root);
    if (!thread) {
      const nodes = this.#graph.reachedFrom([root]);
      thread = {
        path: this.#all.from(root),
        nodes,
        usesFloat: nodes.some(({ routine }) => routine.usesFloat),
      };
      this.#threads.set(root, thread);
    }
    return thread;
  }

  #gapsIn(threads: Thread[]): StackGap[] {
    const nodes = new Set([...new Set(threads)].flatMap((thread) => thread.nodes));
    const places = new Map([...nodes].flatMap(({ gaps }) => [...gaps]));
    return [...places].map(([address, kind]) => this.#gap(kind, address));
  }

  #gap(kind: StackGap["kind"], address: number): StackGap {
    return { kind, name: this.#nameAt(address), address };
  }

  #nameAt(address: number): string {
    const { image } = this.#code;
    const symbol =
      image.functionAround(address).symbol ?? image.elf.symbols.find((each) => each.address === address);
    return symbol ? clip(demangle(symbol.name), LONGEST_NAME) : formatAddress(address);
  }

  #framesOf(start: Path): StackFrame[] {
    const frames: StackFrame[] = [{ name: this.#nameAt(start.node.routine.address), bytes: start.own }];
    for (let step = start.next; step; step = step.path.next) {
      const frame = { name: this.#nameAt(step.path.node.routine.address), bytes: step.path.own };
      frames.push(calleeOf(step.edge.call) !== undefined ? frame : { ...frame, via: "pointer" });
    }
    return frames;
  }

  #stack(
    name: string,
    size: number | undefined,
    frames: StackFrame[],
    root: Node | undefined,
    gaps: StackGap[],
  ): StackBound {
    const direct = root ? this.#framesOf(this.#direct.from(root)) : [];
    return {
      name,
      ...(size !== undefined && { size }),
      bound: total(frames),
      complete: gaps.length === 0,
      path: shorten(frames),
      direct: total(direct),
      directPath: shorten(direct),
      gaps: gaps.slice(0, MAX_GAPS),
      gapCount: gaps.length,
    };
  }
}

/** How deep the main stack and each task's can get. Empty for an ELF with no symbols, or for another core. */
export function boundStacks(elf: Elf): StackBound[] {
  if (elf.machine !== MACHINE_ARM || ["A", "R"].includes(elf.attributes?.profile ?? "M")) return [];
  const image = new Image(elf);
  if (image.functions.length === 0) return [];
  const vectors = findVectors(image);
  const code = new Code(image, vectors?.stackTop);
  const stacks = new Stacks(code);
  const tasks = new Map(findTasks(code).map((task) => [`${task.name} ${task.entry} ${task.size}`, task]));
  const bounds = [...tasks.values()].map((task) => stacks.task(task));
  const main = stacks.main(vectors?.reset ?? elf.entry - (elf.entry % 2), vectors);
  // Past the limit, those with the least room stay.
  const room = ({ size = Infinity, direct }: StackBound): number =>
    Math.min(size - direct, Number.MAX_SAFE_INTEGER);
  if (bounds.length >= MAX_STACKS) bounds.sort((a, b) => room(a) - room(b));
  return [main, ...bounds.slice(0, MAX_STACKS - 1)];
}
