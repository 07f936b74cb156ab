// After link-time optimisation, GCC describes the code in units of its own making. Each of their entries
// points back to one in the unit of the source file that it came from.
import type { Elf } from "../elf.ts";
import { lastAtOrBelow, type Range } from "../ranges.ts";
import { type Entry, readUnits, type Unit } from "./units.ts";

const LTO_UNIT = "<artificial>";
const TAG = { inlined: 0x1d, function: 0x2e, variable: 0x34 };
const ADDRESS_OPERATION = 0x03;
const MOST_HOPS = 8;

/** A variable's size is 0: the symbol table has it. */
export interface SourceRange extends Range {
  source: string;
  /** The function whose code this is, where that was inlined into a function of another file. */
  inlined?: string;
}

interface Definition {
  unit: Unit;
  name: string | undefined;
  /** What a header defines has no one source file, and counts as its caller's. */
  isInHeader: boolean;
}

function fileOf(path: string): string {
  return path.slice(path.search(/[^\\/]*$/));
}

function definitionAt(offset: number, units: Unit[]): Definition | undefined {
  let [unit, name, linkageName, file]: [Unit?, Entry["name"]?, Entry["name"]?, string?] = [];
  for (let at: Entry["origin"] = offset, hops = 0; typeof at === "number" && hops < MOST_HOPS; hops++) {
    const holder: Unit | undefined = lastAtOrBelow(units, at, ({ start }) => start);
    const entry: Entry | undefined = holder?.entryAt(at);
    if (!holder || !entry) break;
    if (holder.name !== LTO_UNIT) unit ??= holder;
    if (typeof entry.file === "number") file ??= holder.fileName(entry.file);
    name ??= entry.name;
    linkageName ??= entry.linkageName;
    at = entry.origin ?? entry.specification;
  }
  const label = linkageName ?? name;
  return (
    unit && {
      unit,
      name: typeof label === "string" ? label : undefined,
      isInHeader: fileOf(file ?? "") !== fileOf(unit.name),
    }
  );
}

function readSources(units: Unit[]): SourceRange[] {
  const found: SourceRange[] = [];
  const definitions = new Map<number, Definition | undefined>();
  for (const unit of units.filter(({ name }) => name === LTO_UNIT)) {
    const owners: (Unit | undefined)[] = [];
    unit.walk((entry, depth) => {
      const { tag, origin, location } = entry;
      owners[depth] = tag === TAG.function ? undefined : owners[depth - 1];
      const isStatic =
        tag === TAG.variable &&
        location instanceof Buffer &&
        location.length === 5 &&
        location[0] === ADDRESS_OPERATION;
      if (typeof origin !== "number" || !(isStatic || tag === TAG.function || tag === TAG.inlined)) return;
      if (!definitions.has(origin)) definitions.set(origin, definitionAt(origin, units));
      const definition = definitions.get(origin);
      if (!definition) return;
      const isInlined = tag === TAG.inlined;
      if (isInlined && owners[depth] && (definition.isInHeader || definition.unit === owners[depth])) return;
      owners[depth] = definition.unit;
      for (const range of isStatic ? [{ address: location.readUInt32LE(1), size: 0 }] : unit.rangesOf(entry))
        found.push({
          ...range,
          source: definition.unit.name,
          inlined: isInlined ? definition.name : undefined,
        });
    });
  }
  // The linker gives what it discards the address 0 or 1.
  return found.filter(({ address, size }) => address > 1 && size >= 0);
}

/** A function comes before the calls inlined into it. Empty where the debug information cannot be read. */
export function readLtoSources(elf: Elf): SourceRange[] {
  try {
    return readSources(readUnits(elf));
  } catch (error) {
    if (error instanceof RangeError) return [];
    throw error;
  }
}
