import { UserError } from "../formats/errors.ts";
import type { MemoryRegion } from "../formats/map/linker-map.ts";
import { parseSize } from "../formats/units.ts";
import { baselineInput } from "./baseline.ts";
import { boardSettings, outputSettings } from "./common.ts";
import { file, type Input, listOf, reporting, settings, type Values } from "./input.ts";
import { limitSettings } from "./limits.ts";

function parseRegion(text: string): MemoryRegion {
  const [, name, origin, length] = /^([\w$.-]+)\s*[=:]([^+]+)\+([^+]+)$/.exec(text) ?? [];
  if (!name || !origin || !length)
    throw new UserError(`"${text}" is not a region. Write it as FLASH=0x08000000+64K.`);
  return { name, origin: parseSize(origin.trim()), length: parseSize(length.trim()) };
}

function parseBank(text: string): { name: string; regions: string[] } {
  const [, name, members = ""] = /^([\w$.-]+)\s*[=:](.+)$/.exec(text) ?? [];
  const regions = members.split(/[\s+,]+/).filter(Boolean);
  if (!name || regions.length === 0)
    throw new UserError(`"${text}" is not a bank. Write it as RAM=SRAM1+SRAM2.`);
  return { name, regions };
}

/** A list in which no name has two meanings. */
function namedList<Item extends { name: string }>(
  kind: string,
  description: string,
  parse: (text: string) => Item,
): Input<Item[]> {
  const list = listOf(description, parse);
  const refuseTwins = (items: Item[]): Item[] => {
    const meanings = new Map<string, string>();
    for (const { name, ...rest } of items) {
      const meaning = JSON.stringify(rest);
      if ((meanings.get(name.toLowerCase()) ?? meaning) !== meaning)
        throw new UserError(`The ${kind} ${name} is declared twice, differently. Keep one.`);
      meanings.set(name.toLowerCase(), meaning);
    }
    return items;
  };
  return { ...list, schema: (base) => list.schema(base).transform(reporting(refuseTwins)) };
}

export const memorySettings = {
  ...limitSettings,
  ...settings({
    region: namedList(
      "region",
      "Memory regions, as `FLASH=0x08000000+64K`, for a map that lists none. One with the name of a listed region replaces it.",
      parseRegion,
    ),
    bank: namedList("bank", "Named groups of regions besides the board's, as `RAM=SRAM1+SRAM2`.", parseBank),
    linkerScript: file(
      "The link's script. It gives the regions of a map that lists none, as lld's, and shows whether a link failed where the map cannot.",
    ),
    baseline: baselineInput,
  }),
  ...boardSettings,
  ...outputSettings,
};

export type MemorySettings = Values<typeof memorySettings>;
