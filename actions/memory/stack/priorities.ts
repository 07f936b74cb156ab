// An interrupt never preempts one of its own priority, so no more nest than there are levels in use.
import type { Code } from "./code.ts";
import type { Routine } from "./routine.ts";
import { constantOf, type Value } from "./values.ts";

const PRIORITIES = { start: 0xe000e400, end: 0xe000e5f0 };
const SETTER = /^_*NVIC_SetPriority$/;
/** Baseline cores have so many, and set them by words, which looks like any other write to the NVIC. */
const BASELINE_LEVELS = 4;
const MAINLINE = /^v7|mainline$/;

function isPriority(address = 0): boolean {
  return address >= PRIORITIES.start && address < PRIORITIES.end;
}

function valuesWritten({ stores, indexedStores, partStores }: Routine): Value[] {
  const words = [...stores].filter(([at]) => isPriority(at)).map(([, value]) => value);
  const parts = [...partStores].filter(([at]) => at < PRIORITIES.end);
  const unknown = [...indexedStores].filter((base) => isPriority(base) && !partStores.has(base));
  return [...words, ...parts.map(([, value]) => value), ...unknown.map(() => undefined)];
}

/** The most priorities that devices' interrupts can have. Infinity when one is not a constant. */
export function priorityLevels(code: Code): number {
  const levels = new Set(["0"]);
  for (const routine of code.routines) {
    const isHandedOn = [...routine.calls.values()].some((call) =>
      call.arguments.some((value) => isPriority(value?.kind === "table" ? value.n : constantOf(value))),
    );
    const sites = code.image.isNamed(routine.address, SETTER) ? code.callsTo(routine.address, 1) : [];
    const values = sites.length > 0 ? sites.map((site) => site.arguments[1]) : valuesWritten(routine);
    for (const value of values) {
      const word = constantOf(value);
      if (word === undefined) return Infinity;
      // The setter shifts its argument, so its levels cannot be matched with others.
      if (sites.length > 0) levels.add(`given ${word}`);
      else for (const shift of [0, 8, 16, 24]) levels.add(String((word >>> shift) & 0xff));
    }
    // After a write of its own, the address is only left over in a register.
    if (isHandedOn && values.length === 0) return Infinity;
  }
  const isMainline = MAINLINE.test(code.image.elf.attributes?.architecture ?? "");
  return Math.max(isMainline ? 0 : BASELINE_LEVELS, levels.size);
}
