import { groupDigits } from "../formats/units.ts";
import type { Attribution } from "./attribution.ts";
import { GROUP } from "./groups.ts";
import { originLabel, shortName } from "./items.ts";
import { LTO_OBJECT } from "./origins.ts";
import { type Advice, clip, type Item, type Reference } from "./usage.ts";

const WORTH_SAYING = 512;
/** A Kernel is a name, a key and a function pointer. */
const REGISTRY_ENTRY_BYTES = 12;

interface Waste {
  id: string;
  what: string;
  cure: string;
  /** The cure is an edit of the code that needs it, so it is no advice where that code is someone else's. */
  needsEdit?: true;
  /** The runtime libraries' members that are this waste. */
  members: RegExp;
  /** What must be linked for the members to count as waste. */
  trigger?: RegExp;
  symbol?: string;
}

const WASTES: Waste[] = [
  {
    id: "iostream",
    what: "C++ streams and locales are linked",
    cure: "Remove the use of <iostream> and <sstream>. Before GCC 13, including <iostream> is enough to link them.",
    needsEdit: true,
    members: /ios|locale|stream|-inst\.o|facets|ctype|codecvt|_members|globals_io|basic_file/,
    trigger: /^(ios_init|locale_init|locale|ios|iostream\.cpp|locale\.cpp)\.o/,
  },
  {
    id: "float-printf",
    what: "printf can format floating-point numbers",
    cure: "Link with --specs=nano.specs and without -u _printf_float, or call iprintf. Print scaled integers.",
    members:
      /(?<!nano)-s?vfprintf\.o|printf_float|[-_](l?dtoa|mprec|gdtoa-\w+|dtoa_ryu|dtoa_engine)\.(c\.)?o/,
    trigger: /dtoa/,
  },
  {
    id: "soft-double",
    what: "Double-precision arithmetic runs in software",
    cure: "Use float constants (1.0f) and functions (sinf). -Wdouble-promotion finds the places.",
    needsEdit: true,
    members: /^(_arm_)?_?(add|sub|mul|div|neg|cmp|compare|unord|fix|float|trunc|extend)\w*df\w*\.([cS]\.)?o/,
  },
  {
    id: "exceptions",
    what: "C++ exception handling is linked",
    cure: "Compile with -fno-exceptions -fno-unwind-tables, and link with --specs=nano.specs, whose C++ library does not throw.",
    members:
      /^(eh_\w+|unwind-\w+|libunwind|pr-support|cp-demangle|vterminate|cxa_\w+\.cpp|Unwind[\w-]*\.\w+)\.o/,
    symbol: "(exception tables)",
  },
];

const RUNTIME_GROUPS = [GROUP.cLibrary, GROUP.cppLibrary, GROUP.compilerRuntime];

function total(items: Item[]): number {
  return items.reduce((sum, { size }) => sum + size, 0);
}

/** Follows the reference chain up from a member, to the first that comes from outside the runtime libraries. */
function blame(
  member: Reference | undefined,
  references: Map<string, Reference>,
  runtime: Set<string>,
): Reference | undefined {
  for (let at = member, hops = 0; at && hops < 100; at = references.get(at.neededBy), hops++) {
    const library = references.get(at.neededBy)?.library;
    if (library === undefined || !runtime.has(library)) return at;
  }
  return undefined;
}

function describeBlame({ neededBy, symbol }: Reference): string {
  return neededBy === ""
    ? ` The command line asks for ${clip(symbol, 200)}.`
    : ` ${clip(neededBy, 200)} needs ${shortName(symbol)}.`;
}

/** Whether the user can edit a file. Of one that is not known, whether any code is theirs. */
function isEditable(label: string | undefined, items: Item[]): boolean {
  const own = items.filter((item) => item.object !== LTO_OBJECT && originLabel(item) === label);
  const groups = (own.length > 0 && label ? own : items).map(({ group }) => group);
  const isOpaque = !groups.includes(GROUP.runner) && groups.includes(GROUP.unattributed);
  return isOpaque || groups.includes(GROUP.application);
}

function libraryWaste(items: Item[], references: Reference[]): Advice[] {
  const runtimeItems = items.filter(({ group }) => RUNTIME_GROUPS.includes(group));
  const runtime = new Set(runtimeItems.map(({ library }) => library));
  const byLabel = new Map(references.map((reference) => [originLabel(reference), reference]));
  return WASTES.flatMap(({ id, what, cure, needsEdit, members, trigger = members, symbol }) => {
    const isMember = ({ library, object }: Item | Reference): boolean =>
      runtime.has(library) && (id !== "iostream" || library.includes("++")) && members.test(object);
    const found = runtimeItems.filter((item) => item.symbol !== symbol && isMember(item));
    const tables = items.filter((item) => item.symbol === symbol);
    if (tables.length === 0 && !found.some(({ object }) => trigger.test(object))) return [];
    const cause = blame(references.find(isMember), byLabel, runtime);
    if (needsEdit && !isEditable(cause?.neededBy, items)) return [];
    return {
      id,
      size: total(found) + total(tables),
      message: `${what}.${cause ? describeBlame(cause) : ""}`,
      cure,
    };
  });
}

function registryWaste(items: Item[]): Advice[] {
  const size = total(items.filter(({ symbol }) => /::registered_kernels(_data)?$/.test(symbol)));
  const files = new Set(items.map(({ group }) => group).filter((group) => group.startsWith(GROUP.kernel)))
    .size;
  const slots = Math.floor(size / REGISTRY_ENTRY_BYTES);
  // One file can hold several operators, and the primitive ones take some 30 slots.
  if (slots <= 64 + 4 * files) return [];
  return [
    {
      id: "kernel-registry",
      size,
      message: `ExecuTorch's kernel registry has room for about ${groupDigits(slots)} kernels, far more than are linked.`,
      cure: "Build ExecuTorch with MAX_KERNEL_NUM set to the number of operators, as build-executorch does.",
    },
  ];
}

function zeroedWaste({ items, zeroed }: Attribution, hasElf: boolean): Advice[] {
  const found = items.filter((item) =>
    hasElf ? zeroed.has(item) : item.loadImage && item.group === GROUP.pools,
  );
  if (found.length === 0) return [];
  const names = found.slice(0, 3).map(({ symbol }) => clip(symbol, 200));
  return [
    {
      id: "zeroed-load-image",
      size: total(found),
      message: `The load image in ${clip(found[0]?.region ?? "", 200)} stores ${hasElf ? "nothing but zeros for" : "a copy of"} ${names.join(", ")}.`,
      cure: "Put such buffers in a section named .bss.*, or in a NOLOAD section.",
    },
  ];
}

/** The usual waste, largest first. */
export function findAdvice(attribution: Attribution, references: Reference[], hasElf: boolean): Advice[] {
  return [
    ...libraryWaste(attribution.items, references),
    ...registryWaste(attribution.items),
    ...zeroedWaste(attribution, hasElf),
  ]
    .filter(({ size }) => size >= WORTH_SAYING)
    .sort((a, b) => b.size - a.size);
}
