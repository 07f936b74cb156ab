import type { MemoryRegion, OutputSection } from "../formats/map/linker-map.ts";
import type { SectionRule } from "../formats/map/script-sections.ts";
import { formatAddress, formatBytes, roundUp } from "../formats/units.ts";
import { isFullByDesign } from "./queries.ts";
import type { Traits } from "./traits.ts";

/** A section where it runs, or where it is stored. */
export interface Placement {
  section: OutputSection;
  address: number;
  isLoadImage: boolean;
}

export interface RegionLayout extends MemoryRegion {
  used: number;
  /** The top of `used` that only load images need. */
  loadImage: number;
  /** By address. */
  placements: Placement[];
}

const LARGEST_ALIGNMENT = 4096;
const LARGEST_RARE_ALIGNMENT = 64 * 1024;
const MOST_OVERLAPS = 16;

/** A region as it fills up, in the linker's own order. */
class Filling {
  readonly region: MemoryRegion;
  readonly placements: Placement[] = [];
  /** Guesses that could move the region's top, and why. */
  readonly doubts: { end: number; reason: string }[] = [];
  top: number;
  sureTop: number;

  constructor(region: MemoryRegion) {
    this.region = region;
    this.top = this.sureTop = region.origin;
  }

  get end(): number {
    return this.region.origin + this.region.length;
  }

  /** Whether the linker would put its next section at `address`, given some alignment. */
  continuesAt(address: number, largestAlignment = LARGEST_ALIGNMENT): boolean {
    const alignment = Math.min((address & -address) >>> 0 || Infinity, largestAlignment);
    return this.placements.length > 0 && address >= this.top && address - this.top < alignment;
  }

  /** The same, for a section whose alignment is known. An empty region continues at its origin. */
  continuesExactlyAt(address: number, alignment: number): boolean {
    return address === this.top || address === roundUp(this.top, alignment);
  }

  /**
   * Whether a section that starts past the end could be this region's next, pushed there by its alignment.
   * Where the map does not give that, it is taken to be at most `share` of the region.
   */
  mayHavePushed({ section, address }: Placement, share: number): boolean {
    if (this.placements.length === 0 || address < this.end) return false;
    if (section.alignment) return this.continuesExactlyAt(address, section.alignment);
    const largest = Math.min(this.region.length * share, LARGEST_RARE_ALIGNMENT);
    return this.continuesAt(address, Math.max(largest, LARGEST_ALIGNMENT));
  }

  allows(access: Traits["access"]): boolean {
    const [granted = ""] = (this.region.attributes ?? "").split("!");
    if (!access || granted.trim() === "") return true;
    return access.writable ? granted.includes("w") : !access.executable || granted.includes("x");
  }
}

/** Keeps those that pass, unless none does. */
function prefer(candidates: Filling[], test: (filling: Filling) => boolean): Filling[] {
  const passing = candidates.filter(test);
  return passing.length > 0 ? passing : candidates;
}

/** The regions that may own a placement, likeliest first, and whether the first is settled. */
function findOwners(
  fillings: Filling[],
  placement: Placement,
  access: Traits["access"],
): { owners: Filling[]; isSettled: boolean } {
  const { section, address, isLoadImage } = placement;
  const around = fillings
    .filter(({ region, end }) => address >= region.origin && address < end)
    .slice(0, MOST_OVERLAPS);
  // After an overflow the linker carries on past the region's end, into whatever lies there.
  const spilling = fillings.find((each) =>
    around.length === 0
      ? each.continuesAt(address) ||
        (address >= each.region.origin && address < each.top) ||
        (!access && each.mayHavePushed(placement, 1 / 4))
      : each.top > each.end &&
        each.continuesAt(address) &&
        !around.some(({ region }) => region.origin === address),
  );
  if (spilling) return { owners: [spilling], isSettled: true };
  if (around.length === 0) {
    const empty = fillings.filter(
      ({ region }) => region.length === 0 && region.origin === address && address > 0,
    );
    return { owners: empty.slice(0, 1), isSettled: true };
  }

  const fitting = prefer(around, ({ end }) => address + section.size <= end);
  // ld holds a section to its region's attributes only when it chooses the region, so the address says more.
  const placed = access
    ? prefer(fitting, (each) => each.continuesExactlyAt(address, access.alignment))
    : fitting;
  const allowed = prefer(placed, (each) => each.allows(isLoadImage ? undefined : access));
  const next = prefer(allowed, (each) => each.continuesAt(address) || each.top === address);
  const started = prefer(next, (each) => each.placements.length > 0);
  const named = prefer(started, ({ region }) =>
    section.name.toLowerCase().endsWith(region.name.toLowerCase()),
  );
  // The innermost, and of those that start together, the first that the script declares.
  const [owner] = named.toSorted((a, b) => b.region.origin - a.region.origin);
  if (!owner) return { owners: [], isSettled: true };
  const isAlias = ({ region, end }: Filling): boolean =>
    region.origin === owner.region.origin && end === owner.end;
  return {
    owners: [owner, ...around.filter((each) => each !== owner)],
    // An ELF also proves that the link succeeded, so the owner is one that the section fits in.
    // Whatever narrowed the choice after `allowed` is only a guess.
    isSettled: access ? allowed.every(isAlias) : around.length === 1,
  };
}

/** The region that the script names. Nothing is counted below a region's origin. */
function findHome(
  fillings: Filling[],
  { address, isLoadImage }: Placement,
  rule: SectionRule | undefined,
): Filling | undefined {
  const name = isLoadImage ? rule?.loadRegion : rule?.region;
  return fillings.find(({ region }) => region.name === name && address >= region.origin);
}

/** The full region that the first section of `owner` may really be of. A map looks the same either way. */
function findNeighbour(fillings: Filling[], placement: Placement, owner: Filling): Filling | undefined {
  if (owner.placements.length > 0) return undefined;
  const isAtFixedAddress =
    placement.address > roundUp(owner.region.origin, placement.section.alignment ?? 64);
  return fillings.find(
    (each) =>
      each.top <= each.end &&
      (each.mayHavePushed(placement, 1 / 2) ||
        (isAtFixedAddress && each.placements.length > 0 && each.end === owner.region.origin)) &&
      !isFullByDesign(each.region.length, each.placements.at(-1)?.section.name),
  );
}

/**
 * A section at a fixed address outside every region is legal, unless the script names a region for it. That
 * shows when a load image comes next after it: the linker was still filling the region before.
 */
function findOverrun(
  fillings: Filling[],
  { section, address }: Placement,
  all: Iterable<[OutputSection, Traits]>,
): Filling | undefined {
  const isFollowed = [...all].some(
    ([{ address: runsAt, loadAddress }, { stored }]) =>
      stored.value &&
      loadAddress !== runsAt &&
      roundUp(loadAddress, 16) === roundUp(address + section.size, 16),
  );
  const below = fillings.filter(({ placements, end }) => placements.length > 0 && end <= address);
  return isFollowed ? below.sort((a, b) => b.end - a.end)[0] : undefined;
}

function finish({ region, placements, top }: Filling): RegionLayout {
  const runTimeTop = placements.reduce(
    (highest, { address, section, isLoadImage }) =>
      isLoadImage ? highest : Math.max(highest, address + section.size),
    region.origin,
  );
  placements.sort((a, b) => a.address - b.address);
  return { ...region, used: top - region.origin, loadImage: top - runTimeTop, placements };
}

export function listSome(names: Iterable<string>): string {
  const all = [...new Set(names)];
  return all.length > 5 ? `${all.slice(0, 5).join(", ")} and ${all.length - 5} more` : all.join(", ");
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
      const home = isCounted ? findHome(fillings, placement, rule) : undefined;
      const { owners, isSettled } = home
        ? { owners: [home], isSettled: true }
        : findOwners(fillings, placement, access);
      // Without an ELF or the script, the link may have failed.
      const isInDoubt = !access && !rule && isCounted;
      const what = `${isLoadImage ? "the load image of " : ""}${section.name}`;
      // Past a gap for .bss, an image still belongs with the one that it keeps its distance from.
      const owner =
        owners[0] ??
        (isLoadImage && lastImage?.distance === distance ? lastImage.owner : undefined) ??
        (isInDoubt && !isLoadImage && outside.length < MOST_OVERLAPS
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
