// A map gives a section's address, and not its region. These work the region out.
import type { MemoryRegion, OutputSection } from "../formats/map/linker-map.ts";
import type { SectionRule } from "../formats/map/script-sections.ts";
import { roundUp } from "../formats/units.ts";
import { isFullByDesign } from "./usage.ts";
import type { Traits } from "./traits.ts";

/** A section where it runs, or where it is stored. */
export interface Placement {
  section: OutputSection;
  address: number;
  isLoadImage: boolean;
}

const LARGEST_ALIGNMENT = 4096;
const LARGEST_RARE_ALIGNMENT = 64 * 1024;
const MOST_OVERLAPS = 16;

/** A region as it fills up, in the linker's own order. */
export class Filling {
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
export function findOwners(
  fillings: Filling[],
  placement: Placement,
  access: Traits["access"],
  isInDoubt: boolean,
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
        (isInDoubt && each.mayHavePushed(placement, 1 / 4))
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
export function findHome(
  fillings: Filling[],
  { address, isLoadImage }: Placement,
  rule: SectionRule | undefined,
): Filling | undefined {
  const name = isLoadImage ? rule?.loadRegion : rule?.region;
  return fillings.find(({ region }) => region.name === name && address >= region.origin);
}

/** The full region that the first section of `owner` may really be of. A map looks the same either way. */
export function findNeighbour(
  fillings: Filling[],
  placement: Placement,
  owner: Filling,
): Filling | undefined {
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
export function findOverrun(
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
