import path from "node:path";
import { UserError } from "../formats/errors.ts";
import type { MemoryRegion } from "../formats/map/linker-map.ts";
import { readScriptRegions } from "../formats/map/linker-script.ts";
import { displayPath } from "../host/files.ts";
import type { MemorySettings } from "../settings/memory.ts";
import { findAdvice } from "./advice.ts";
import { attribute } from "./attribution.ts";
import { findBanks } from "./banks.ts";
import type { Build } from "./build.ts";
import { layOut } from "./layout.ts";
import { findLinkProblems } from "./link-errors.ts";
import { findOrigins } from "./origins.ts";
import { findReasons } from "./reasons.ts";
import { clip, MAX_REGIONS, type Usage } from "./usage.ts";
import { linkedSymbols } from "./script.ts";

export type RegionSettings = Partial<Pick<MemorySettings, "board" | "region" | "bank" | "linkerScript">>;

/** The map's own regions, or else the script's, or else the board's. Declared ones replace or add to them. */
function chooseRegions(
  { region: declared = [], board }: RegionSettings,
  { map, mapFile, elf, script }: Build,
  warnings: string[],
): MemoryRegion[] {
  let listed = map.regions;
  if (listed.length === 0 && script) {
    const { regions, assumedUnset } = readScriptRegions(script.source, script.label, linkedSymbols(elf));
    listed = regions;
    if (assumedUnset.length > 0)
      warnings.push(
        `The linker script's regions were worked out as if --defsym set none of ${assumedUnset.join(", ")}. Give "elf" to settle it.`,
      );
  }
  if (listed.length === 0 && board) listed = board.regions;
  const spelling = (name: string): string =>
    listed.find((each) => each.name.toLowerCase() === name.toLowerCase())?.name ?? name;
  const all = [...listed, ...declared.map((region) => ({ ...region, name: spelling(region.name) }))];
  const regions = [
    ...new Map(all.map((region) => [clip(region.name), { ...region, name: clip(region.name) }])).values(),
  ];
  if (regions.length === 0) {
    const why = map.linker === "lld" ? "lld's maps never do" : "its linker script has no MEMORY command";
    throw new UserError(
      `${displayPath(mapFile)} lists no memory regions: ${why}. Give "region" (as in FLASH=0x08000000+64K), "linker-script" or "board".`,
    );
  }
  if (regions.length > MAX_REGIONS)
    throw new UserError(`There are more than ${MAX_REGIONS} regions. Check that it is the right map.`);
  return regions;
}

/** The report of one build, before any baseline or budget. */
export function measure(settings: RegionSettings, build: Build): Usage {
  const { map, mapFile, elf, elfFile, traits, script } = build;
  const warnings: string[] = [];
  const layout = layOut(chooseRegions(settings, build, warnings), traits, script?.rules);
  if (layout.regions.every(({ used }) => used === 0)) {
    throw new UserError(
      `Nothing in ${displayPath(mapFile)} lies in its regions (${clip(layout.regions.map(({ name }) => name).join(", "), 200)}). ${layout.warnings.at(-1) ?? "The link put no section on the target."}`,
    );
  }
  const regions = layout.regions.map(({ name, origin, length, used, loadImage, doubt }) => ({
    name,
    origin,
    length,
    used,
    loadImage,
    ...(doubt > 0 && { doubt }),
  }));
  const banks = findBanks(settings, regions, elf, warnings);
  const link = findLinkProblems(build, regions);
  if (settings.board && banks.length === 0)
    warnings.push(
      `No region of this map lies in the memory of ${settings.board.id}. Check the board and the map.`,
    );
  const originOf = findOrigins(map);
  const attribution = attribute(layout.regions, originOf, elf);
  const references = findReasons(map.references, originOf, attribution.fileSizes);
  return {
    map: path.basename(mapFile),
    elf: elfFile && path.basename(elfFile),
    board: settings.board?.id,
    regions,
    banks,
    ...(link.errors.length > 0 && { linkErrors: link.errors }),
    warnings: [...warnings, ...link.warnings, ...layout.warnings]
      .slice(0, MAX_REGIONS)
      .map((warning) => clip(warning)),
    advice: findAdvice(attribution, references, elf !== undefined),
    references,
    sections: layout.regions.flatMap(({ name: region, placements }) =>
      placements.map(({ section, address, isLoadImage }) => ({
        name: clip(section.name),
        region,
        address,
        size: section.size,
        ...(isLoadImage && { loadImage: true as const }),
      })),
    ),
    items: attribution.items,
  };
}
