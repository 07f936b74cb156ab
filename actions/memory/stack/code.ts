import type { Image } from "./image.ts";
import type { Call, Routine } from "./routine.ts";
import { constantOf, type Value } from "./values.ts";
import { walk } from "./walk.ts";

/** Keeps a chain of calls within our own stack. */
const MOST_NESTED_WALKS = 200;
const MOST_WRAPPERS = 4;

export interface CallSite {
  caller: Routine;
  at: number;
  arguments: Value[];
}

/** The address that a call names, without the Thumb bit. */
export function calleeOf({ target }: Call): number | undefined {
  const word = constantOf(target);
  return word ? word - (word % 2) : undefined;
}

/** A callee's view of values that may be its caller's own arguments. */
export function substitute(values: readonly Value[], given: readonly Value[]): Value[] {
  return values.map((value) => (value?.kind === "argument" ? given[value.n] : value));
}

/** Every function of an image, walked once. */
export class Code {
  readonly image: Image;
  readonly #stackTop: number | undefined;
  readonly #routines = new Map<number, Routine>();
  readonly #walking = new Set<number>();
  readonly #sites = new Map<number, CallSite[]>();

  constructor(image: Image, stackTop: number | undefined) {
    this.image = image;
    this.#stackTop = stackTop;
    for (const { address } of image.functions) this.at(address);
  }

  get routines(): Routine[] {
    return [...this.#routines.values()];
  }

  at(address: number): Routine {
    let routine = this.#routines.get(address);
    if (routine) return routine;
    this.#walking.add(address);
    this.#routines.set(address, (routine = walk(address, this)));
    this.#walking.delete(address);
    for (const call of routine.calls.values()) {
      const [callee, site] = [calleeOf(call), { caller: routine, at: call.at, arguments: call.arguments }];
      if (callee !== undefined && !this.#sites.get(callee)?.push(site)) this.#sites.set(callee, [site]);
    }
    return routine;
  }

  isStackTop(value: Value, address: number): boolean {
    // newlib's start-up code chooses between two constants, and takes __stack where there is one.
    const isStart = this.image.isNamed(address, /^(_start|_mainCRTStartup)$/);
    const word = constantOf(value) ?? (isStart ? this.image.elf.symbol("__stack")?.address : undefined);
    return word !== undefined && word === this.#stackTop;
  }

  calleeAt(address: number): Routine | undefined {
    if (this.#walking.has(address)) return undefined;
    return this.#walking.size < MOST_NESTED_WALKS ? this.at(address) : this.#routines.get(address);
  }

  /** The direct calls of a function. Where a wrapper only passes on argument `wanted`, those of the wrapper. */
  callsTo(address: number, wanted: number, wrappers = 0): CallSite[] {
    return (this.#sites.get(address) ?? []).flatMap((site) => {
      const value = site.arguments[wanted];
      const isPassedOn = value?.kind === "argument" && wrappers < MOST_WRAPPERS;
      const outer = isPassedOn ? this.callsTo(site.caller.address, value.n, wrappers + 1) : [];
      if (outer.length === 0) return site;
      return outer.map((each) => ({ ...each, arguments: substitute(site.arguments, each.arguments) }));
    });
  }
}
