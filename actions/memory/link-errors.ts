// Linkers write their map before they fail, and put no error in it. These are the failures for lack of
// room that a region's `used` does not show.
import type { OutputSection } from "../formats/map/linker-map.ts";
import { replayAssertions } from "../formats/map/lld-assertions.ts";
import { describeRange, endOf, type NamedRange } from "../formats/ranges.ts";
import { formatAddress, formatBytes } from "../formats/units.ts";
import { listSome } from "./items.ts";
import type { Build } from "./build.ts";
import { clip, type Region } from "./usage.ts";
import { linkedSymbols } from "./script.ts";
import { seemsStored } from "./traits.ts";

const MOST_ERRORS = 20;
const SETTLE = 'Give "linker-script" or "elf" to settle it.';

interface LinkProblems {
  errors: string[];
  warnings: string[];
}

interface Extent extends NamedRange {
  section: OutputSection;
  isSure: boolean;
}

function failedAssertion(message: string): string {
  return `An ASSERT of the linker script failed: ${message}`;
}

function judgeAssertions({ map, elf, script }: Build, regions: Region[]): LinkProblems {
  if (map.linker === "ld") {
    // ld works each one out again for the map, where the location counter can differ.
    const failed = map.failedAssertions.filter(
      ({ condition }) => !elf || !/(^|[\s(])\.($|[\s)])/.test(condition),
    );
    return { errors: failed.map(({ message }) => failedAssertion(message)), warnings: [] };
  }
  if (!script) {
    const mayAssert = !elf && map.statements.some(({ text }) => text === "" || text.includes("ASSERT"));
    return {
      errors: [],
      warnings: mayAssert ? [`lld's map does not show whether an ASSERT failed the link. ${SETTLE}`] : [],
    };
  }
  // An ELF proves less than it seems to: a failed lld leaves the last link's in place.
  const assertions = replayAssertions(script.source, map, regions, linkedSymbols(elf));
  const open = assertions
    .filter(({ holds }) => holds === undefined && !elf)
    .map(({ message }) => `"${clip(message, 200)}"`);
  return {
    errors: assertions.filter(({ holds }) => holds === false).map(({ message }) => failedAssertion(message)),
    warnings:
      open.length > 0
        ? [
            `The map and the script do not show whether the ASSERT ${listSome(open)} failed the link. Give "elf" to settle it.`,
          ]
        : [],
  };
}

/** Each extent that starts inside an earlier one, with the one that reaches furthest. */
function overlapping(extents: Extent[]): [Extent, Extent][] {
  const pairs: [Extent, Extent][] = [];
  let furthest: Extent | undefined;
  for (const extent of extents.sort((a, b) => a.address - b.address)) {
    if (furthest && extent.address < endOf(furthest)) pairs.push([furthest, extent]);
    if (!furthest || endOf(extent) > endOf(furthest)) furthest = extent;
  }
  return pairs;
}

function describeOverlap([first, second]: [Extent, Extent]): string {
  const bytes = Math.min(endOf(first), endOf(second)) - second.address;
  return `${describeRange(first)} overlaps ${describeRange(second)} by ${formatBytes(bytes)}.`;
}

/** An ELF with the same sections shows that the linker allowed it. */
function judgeOverlaps({ map, traits, script }: Build): LinkProblems {
  const [running, stored]: [Extent[], Extent[]] = [[], []];
  for (const [section, { allocated, stored: hasImage }] of traits) {
    const { name, address, loadAddress, size } = section;
    if (!allocated.value || (address <= 1 && !allocated.isSure)) continue;
    running.push({ name, address, size, section, isSure: allocated.isSure });
    // lld gives load addresses even to what stores nothing.
    const isReserved = map.linker === "lld" && address !== loadAddress;
    if (hasImage.value || isReserved)
      stored.push({
        name: `the load image of ${name}`,
        address: loadAddress,
        size,
        section,
        isSure: isReserved ? allocated.isSure : hasImage.isSure,
      });
    else if (address === loadAddress && seemsStored(section) && !script?.rules.get(name)?.type)
      stored.push({ name, address, size, section, isSure: true });
  }
  const atRunTime = overlapping(running);
  const isOverlay = ([a, b]: [Extent, Extent]): boolean =>
    a.address === b.address && (map.linker === "ld" || a.section.loadAddress !== b.section.loadAddress);
  // With one overlay anywhere, ld checks no run-time address.
  const isChecked = map.linker === "lld" || !atRunTime.some(isOverlay);
  const suspects = [
    ...atRunTime
      .filter((pair) => !isOverlay(pair))
      .map((pair) => ({ pair, fails: isChecked && pair.some(({ isSure }) => isSure) })),
    ...overlapping(stored).map((pair) => ({ pair, fails: pair.every(({ isSure }) => isSure) })),
  ];
  return {
    errors: suspects.filter(({ fails }) => fails).map(({ pair }) => describeOverlap(pair)),
    warnings: suspects
      .filter(({ fails }) => !fails)
      .map(
        ({ pair }) =>
          `${describeOverlap(pair)} The map does not show whether that failed the link. Give "elf" to settle it.`,
      ),
  };
}

/** The linkers also hold a section to its region when it is empty, and ld when it lies below the region. */
function judgeHomes({ map, traits, script }: Build, regions: Region[]): string[] {
  return map.sections.flatMap((section) => {
    const { name, address, size } = section;
    const { region, type } = script?.rules.get(name) ?? {};
    const home = regions.find((each) => each.name === region);
    const isAllocated =
      size > 0 ? traits.get(section)?.allocated.value : type !== "unallocated" && address > 0;
    if (!home || !isAllocated) return [];
    const isOutside =
      address + size > home.origin + home.length || (map.linker === "ld" && address < home.origin);
    return isOutside
      ? `${name} (${formatBytes(size)} at ${formatAddress(address)}) is not within ${home.name}, where the script puts it.`
      : [];
  });
}

/** With `AT> REGION`, lld wants room there even for a section that stores nothing. */
function judgeReservations({ map, traits, script, elf }: Build, regions: Region[]): LinkProblems {
  const problems: LinkProblems = { errors: [], warnings: [] };
  for (const [{ name, address, loadAddress, size }, { allocated }] of map.linker === "lld" ? traits : []) {
    if (!allocated.value || address === loadAddress) continue;
    const home = regions.find((each) =>
      script
        ? each.name === script.rules.get(name)?.loadRegion
        : !elf && each.used > 0 && loadAddress >= each.origin && loadAddress <= each.origin + each.length,
    );
    const excess = home ? loadAddress + size - home.origin - home.length : 0;
    if (!home || excess <= 0) continue;
    const fact = `The load addresses that lld gave ${name} end ${formatBytes(excess)} past ${home.name}.`;
    if (script) problems.errors.push(`${fact} If it stores nothing, remove its AT>.`);
    else problems.warnings.push(`${fact} The map does not show whether that failed the link. ${SETTLE}`);
  }
  return problems;
}

export function findLinkProblems(build: Build, regions: Region[]): LinkProblems {
  const problems = [judgeAssertions(build, regions)];
  // An overflow causes the others, and says more.
  if (regions.every(({ used, length }) => used <= length)) {
    problems.push({ errors: judgeHomes(build, regions), warnings: [] }, judgeReservations(build, regions));
    if (!build.elf) problems.push(judgeOverlaps(build));
  }
  const gather = (kind: keyof LinkProblems): string[] =>
    [...new Set(problems.flatMap((each) => each[kind]))].slice(0, MOST_ERRORS).map((text) => clip(text));
  return { errors: gather("errors"), warnings: gather("warnings") };
}
