import type { MemoryRegion, OutputSection } from "../formats/map/linker-map.ts";
import type { SectionRule } from "../formats/map/script-sections.ts";
import { formatAddress, formatBytes } from "../formats/units.ts";
import { listSome } from "./items.ts";
import { Filling, findHome, findNeighbour, findOverrun, findOwners, type Placement } from "./owners.ts";
import type { Traits } from "./traits.ts";

export interface RegionLayout extends MemoryRegion {
  used: number;
  /** The top of `used` that only load images need. */
  loadImage: number;
  doubt: number;
  /** By address. */
  placements: Placement[];
}

/** Each section outside the regions is compared with all the others. */
const MOST_STRAYS = 16;

function finish({ region, placements, top, doubts }: Filling): RegionLayout {
  const runTimeTop = placements.reduce(
    (highest, { address, section, isLoadImage }) =>
      isLoadImage ? highest : Math.max(highest, address + section.size),
    region.origin,
  );
  placements.sort((a, b) => a.address - b.address);
  const doubt = doubts.reduce((most, { end }) => Math.max(most, end - top), 0);
  return { ...region, doubt, used: top - region.origin, loadImage: top - runTimeTop, placements };
}

/** Gives each section, and each load image, to a region. */
export function layOut(
  regions: MemoryRegion[],
  sections: Map<OutputSection, Traits>,
  rules?: Map<string, SectionRule>,
): { regions: RegionLayout[]; warnings: string[] } {
  const fillings = regions.map((region) => new Filling(region));
  const contested = new Map<string, string[]>();
  const outside: string[] = [];
  const unproven: string[] = [];
  let lastImage: { distance: number; owner: Filling } | undefined;

  for (const [section, { allocated, stored, access }] of sections) {
    const distance = section.loadAddress - section.address;
    for (const isLoadImage of distance === 0 ? [false] : [false, true]) {
      const answers = isLoadImage ? [allocated, stored] : [allocated];
      if (answers.some(({ value, isSure }) => isSure && !value)) continue;
      const isCounted = answers.every(({ value }) => value);
      const placement = {
        section,
        address: isLoadImage ? section.loadAddress : section.address,
        isLoadImage,
      };
      const rule = rules?.get(section.name);
      // Without an ELF or the script, the link may have failed.
      const isInDoubt = !access && !rule && isCounted;
      const home = isCounted ? findHome(fillings, placement, rule) : undefined;
      const { owners, isSettled } = home
        ? { owners: [home], isSettled: true }
        : findOwners(fillings, placement, access, isInDoubt);
      const what = `${isLoadImage ? "the load image of " : ""}${section.name}`;
      // Past a gap for .bss, an image still belongs with the one that it keeps its distance from.
      const owner =
        owners[0] ??
        (isLoadImage && lastImage?.distance === distance ? lastImage.owner : undefined) ??
        (isInDoubt && !isLoadImage && outside.length < MOST_STRAYS
          ? findOverrun(fillings, placement, sections)
          : undefined);
      if (!owner) {
        if (isCounted && (placement.address > 1 || allocated.isSure))
          outside.push(`${what} (${formatBytes(section.size)} at ${formatAddress(placement.address)})`);
        continue;
      }
      const end = placement.address + section.size;
      if (answers.every(({ isSure }) => isSure)) {
        owner.sureTop = Math.max(owner.sureTop, end);
      } else {
        const question = isLoadImage && !stored.isSure ? "has a load image" : "is allocated";
        owner.doubts.push({
          end,
          reason: `${section.name} ${question} (${isCounted ? "counted" : "not counted"})`,
        });
      }
      if (!isCounted) continue;
      const neighbour = isInDoubt && findNeighbour(fillings, placement, owner);
      if (neighbour)
        unproven.push(
          `${what} is counted in ${owner.region.name}, but if the script puts it in ${neighbour.region.name}, that overflowed and the link failed. Give "linker-script" or "elf" to settle it.`,
        );
      if (isLoadImage) lastImage = { distance, owner };
      owner.placements.push(placement);
      owner.top = Math.max(owner.top, end);
      if (isSettled) continue;
      const [name = "", ...rivals] = owners.map(({ region }) => region.name);
      const key = `${name} overlaps ${rivals.join(" and ")}`;
      const names = contested.get(key) ?? [];
      contested.set(key, names);
      names.push(section.name);
    }
  }

  const warnings = fillings.flatMap(({ region, doubts, sureTop }) => {
    const reasons = doubts.filter(({ end }) => end > sureTop).map(({ reason }) => reason);
    return reasons.length === 0
      ? []
      : `The figure for ${region.name} is uncertain: the map does not say whether ${listSome(reasons)}. Give "elf" to settle it.`;
  });
  for (const [overlap, names] of contested)
    warnings.push(`${overlap}, so their figures are uncertain. Counted in the first: ${listSome(names)}.`);
  if (outside.length > 0)
    warnings.push(
      `In no region, and so not counted: ${listSome(outside)}. Declare that memory with "region". If the script names a region for one of these, the link failed: give "linker-script" to settle it.`,
    );
  return { regions: fillings.map(finish), warnings: [...unproven, ...warnings] };
}
