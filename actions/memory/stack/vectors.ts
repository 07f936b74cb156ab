// The vector table, the main stack, and which handlers can run.
import type { Code } from "./code.ts";
import type { Image } from "./image.ts";
import { constantOf, functionsOf, type Value, VECTOR_TABLE_OFFSET } from "./values.ts";

export const CORE_VECTORS = 16;
const MOST_VECTORS = 512;
const TABLE_NAME = /^(_*(isr_)?vector(s|_table)?|g_pfnVectors)$/i;
const SYSTEM_CONTROL = 0xe000e000;
const SET_ENABLE = { start: 0xe000e100, end: 0xe000e140 };

/** What linker scripts and start-up files call the main stack's lowest address. */
const STACK_LIMIT =
  /^(__StackLimit|__stack_limit|_vStackBase|_+sstack|_+stack_(start|bottom|end)_*|Stack_Mem|(Image\$\$ARM_LIB_STACK\$\$ZI|C?STACK)\$\$Base)$/;

export interface Vectors {
  address: number;
  stackTop: number;
  reset: number;
  /** By exception number. */
  handlers: Map<number, number>;
}

export function findVectors(image: Image): Vectors | undefined {
  const { entry, sections, symbols } = image.elf;
  const named = symbols.filter(({ name, defined }) => defined && TABLE_NAME.test(name));
  const isTable = (address: number): boolean => {
    const [top = 0, reset = 0] = [image.read(address), image.read(address + 4)];
    const isEntry = reset > 0 && reset >>> 1 === entry >>> 1;
    return top > 0 && (isEntry || (top % 4 === 0 && image.isPointer(reset)));
  };
  const tables = [...named, ...sections.filter(({ allocated }) => allocated)].filter(({ address }) =>
    isTable(address),
  );
  const table =
    tables.find(({ address }) => (image.read(address + 4) ?? 0) >>> 1 === entry >>> 1) ?? tables[0];
  if (!table) return undefined;
  const { address } = table;
  const object = image.objectAround(address);
  const size = object && object.end - address >= 4 * CORE_VECTORS ? object.end - address : 4 * MOST_VECTORS;
  const handlers = new Map<number, number>();
  for (let number = 2; number < Math.min(size / 4, MOST_VECTORS); number++) {
    const at = address + 4 * number;
    const word = image.read(at);
    if (word === undefined || image.namesAt(at).length > 0) break;
    if (word % 2 === 1 && image.sectionAt(word)?.executable) handlers.set(number, word - 1);
    // Vendors keep checksums and lengths in the reserved ones.
    else if (word !== 0 && number >= CORE_VECTORS && !image.sectionAt(at)?.name.match(/vec|isr|interrupts/i))
      break;
  }
  const reset = image.read(address + 4) ?? 0;
  return { address, stackTop: image.read(address) ?? 0, reset: reset - (reset % 2), handlers };
}

/** The room below the initial stack pointer that is meant for the stack. */
export function mainStackSize({ elf }: Image, top: number): number | undefined {
  const reserved = [...elf.symbols.filter(({ kind }) => kind === "object"), ...elf.sections].filter(
    ({ name, address, size }) => address + size === top && /stack/i.test(name) && !/heap|seal/i.test(name),
  );
  const limits = [
    ...elf.symbols.filter(({ name, defined }) => defined && STACK_LIMIT.test(name)),
    ...reserved,
  ];
  const below = elf.sections.filter(({ allocated, address, size }) => allocated && size > 0 && address < top);
  const sizes = limits
    .map(({ address }) => top - address)
    // A limit with variables above it belongs to another stack.
    .filter(
      (size) => size > 0 && !below.some(({ name, address }) => address > top - size && /bss|data/.test(name)),
    );
  if (sizes.length > 0) return Math.max(...sizes);
  // ST's scripts reserve only a minimum, and the stack may take all that the variables leave.
  const end = elf.symbol("_estack")?.address === top ? elf.symbol("_ebss")?.address : undefined;
  const sharesMemory = end !== undefined && end < top && end >>> 24 === (top - 1) >>> 24;
  return sharesMemory ? top - end : undefined;
}

/** Whether any code may enable the interrupt with this exception number. */
export function enabledExceptions(code: Code): (number: number) => boolean {
  const isRegister = (word = 0): boolean => word >= SET_ENABLE.start && word < SET_ENABLE.end;
  const isHandedOn = (value: Value): boolean =>
    isRegister(value?.kind === "table" ? value.n : constantOf(value));
  const masks = new Map<number, number>();
  let isAny = code.image.elf.sections.some(({ allocated, hasContents, writable, address, size }) => {
    for (let at = address; allocated && hasContents && writable && at < address + size; at += 4)
      if (isRegister(code.image.read(at))) return true;
    return false;
  });
  for (const { stores, indexedStores, calls, constants } of code.routines) {
    isAny ||= [...indexedStores].some((base) => base >= SYSTEM_CONTROL && base < SET_ENABLE.end);
    isAny ||= [...stores.values()].some(isHandedOn);
    const writesThere = [...stores.keys()].some((at) => at >= SET_ENABLE.start && at < VECTOR_TABLE_OFFSET);
    // It has the address, and what it does with it was not followed.
    isAny ||=
      !writesThere &&
      [...constants].some(isRegister) &&
      [...calls.values()].some((call) => call.arguments.some(isHandedOn));
    for (const [at, value] of stores)
      if (isRegister(at)) masks.set(at, (masks.get(at) ?? 0) | (constantOf(value) ?? -1));
  }
  return (number) => {
    const line = number - CORE_VECTORS;
    return (
      isAny || line < 0 || (((masks.get(SET_ENABLE.start + 4 * (line >> 5)) ?? 0) >> (line % 32)) & 1) === 1
    );
  };
}

/** The handlers that code puts in the table, and the places where it may put others or move the table. */
export function installedHandlers(
  code: Code,
  { address, handlers }: Vectors,
): { found: number[]; unknownAt: number[] } {
  // A table has aliases, as for the secure state, and the core may boot from one at address 0.
  const isSame = (value: Value): boolean =>
    [0, address % 2 ** 28].includes((constantOf(value) ?? 1) % 2 ** 28);
  const last = address + 4 * Math.max(0, ...handlers.keys());
  const [found, unknownAt]: [number[], number[]] = [[], []];
  for (const { address: routine, stores, installs } of code.routines) {
    if (stores.has(VECTOR_TABLE_OFFSET) && !isSame(stores.get(VECTOR_TABLE_OFFSET))) unknownAt.push(routine);
    // At address 0, such a store is one through a null pointer.
    const direct = address > 0 ? [...stores].filter(([at]) => at > address && at <= last) : [];
    for (const [, value] of [...installs, ...direct]) {
      const given =
        value?.kind === "argument"
          ? code.callsTo(routine, value.n).map((site) => site.arguments[value.n])
          : [value];
      const lists = given.map((each) => functionsOf(each, code.image));
      if (lists.includes(undefined)) unknownAt.push(routine);
      found.push(...lists.flatMap((list) => list ?? []));
    }
  }
  return { found, unknownAt };
}
