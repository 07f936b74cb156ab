import type { Elf } from "../formats/elf.ts";
import { UserError } from "../formats/errors.ts";
import { isToolSection, type LinkerMap, type OutputSection } from "../formats/map/linker-map.ts";
import type { SectionRule } from "../formats/map/script-sections.ts";
import { formatAddress, formatBytes } from "../formats/units.ts";

/** A yes or a no, and whether it is more than the likelier of the two. */
export interface Answer {
  value: boolean;
  isSure: boolean;
}

/** What a map does not print about a section. */
export interface Traits {
  /** Takes memory at run time. */
  allocated: Answer;
  /** Has bytes to store at its load address. */
  stored: Answer;
  /** Known only from an ELF. */
  access?: { writable: boolean; executable: boolean; alignment: number };
}

const sure = (value: boolean): Answer => ({ value, isSure: true });
const likely = (value: boolean): Answer => ({ value, isSure: false });

const ZERO_INPUT = /^(\.[st]?bss|COMMON$|\.scommon|\.gnu\.linkonce\.s?b\.|\.dynbss)/;
const CONTENT_INPUT =
  /^(\.(text|[st]?data|s?rodata|ramfunc|RamFunc|(pre)?init|fini|ARM\.ex|got|isr_vector|vectors?|interrupts|time_critical)(?![a-z])|\.ARM\.ex|CodeQuickAccess)/;
const EMPTY_BY_NAME =
  /bss|no_?n?_?init|un_?init|no_?load|no_?clear|heap|stack|zero|(^|[._])zi($|[._])|retain|^(NonCacheable|\.ncache)$/i;
/** The vendors' scripts that mark these (COPY) are about as common as those that do not. */
const OFTEN_UNALLOCATED = /^\.(heap|stack|stack_?dummy|stackseal)$/;

function occupied({ inputs }: OutputSection): OutputSection["inputs"] {
  return inputs.filter(({ kind, size }) => kind !== "fill" && size > 0);
}

function holdsContent({ inputs }: OutputSection): boolean {
  return inputs.some(({ kind, name, size }) => size > 0 && (kind === "data" || CONTENT_INPUT.test(name)));
}

/** Whether a section that runs where it is loaded has bytes in the image, as far as its names show. */
export function seemsStored(section: OutputSection): boolean {
  return (
    !EMPTY_BY_NAME.test(section.name) &&
    occupied(section).some(({ name }) => !ZERO_INPUT.test(name) && !EMPTY_BY_NAME.test(name))
  );
}

function startsWithin(address: number, start: number, size: number): boolean {
  return address >= start && address < start + size;
}

/** How many later sections are searched for evidence, which keeps the work linear. */
const HORIZON = 64;
const ALIGNMENT_SLACK = 64;

/** Whether the linker went on at `start` as if nothing of `size` bytes were there. Further in, it is an overlap. */
function takesPlaceOf(address: number, start: number, size: number): boolean {
  return startsWithin(address, start, Math.min(size, ALIGNMENT_SLACK));
}

function distance({ address, loadAddress }: OutputSection): number {
  return loadAddress - address;
}

function follows(section: OutputSection, previous: OutputSection): boolean {
  return startsWithin(section.address, previous.address + previous.size, ALIGNMENT_SLACK);
}

function guessStored(
  section: OutputSection,
  later: OutputSection[],
  followsEmpty: boolean,
  map: LinkerMap,
): Answer {
  const inputs = occupied(section);
  const soundsEmpty = EMPTY_BY_NAME.test(section.name);
  if (inputs.length > 0 && inputs.every(({ name }) => ZERO_INPUT.test(name))) return sure(false);
  // lld stores a section that only moves the location counter, unless it is NOLOAD.
  if (inputs.length === 0 && map.linker === "ld") return sure(false);
  const hasContent = holdsContent(section);
  // The linker gave its load space to something else.
  const isReused = later.some(
    (next) =>
      next.loadAddress !== 0 &&
      (hasContent && !soundsEmpty
        ? holdsContent(next) &&
          !isLoadedInPlace(next) &&
          takesPlaceOf(next.loadAddress, section.loadAddress, section.size)
        : startsWithin(next.loadAddress, section.loadAddress, section.size)),
  );
  if (isReused) return sure(false);
  // People notice a large one in their .bin, and add the NOLOAD.
  if (inputs.length === 0) return likely(section.size <= 16 * 1024);
  if (soundsEmpty) return likely(false);
  if (hasContent || map.copiedSections.has(section.name)) return sure(true);
  // The next image starts after this one, and not merely because it keeps the same distance.
  const imageEnd = section.loadAddress + section.size;
  if (later.some((next) => next.loadAddress === imageEnd && distance(next) !== distance(section)))
    return sure(true);
  // Scripts put what start-up code copies before .bss, and NOLOAD buffers after it.
  return likely(
    !followsEmpty && !inputs.every(({ name }) => EMPTY_BY_NAME.test(name) || ZERO_INPUT.test(name)),
  );
}

function isLoadedInPlace({ address, loadAddress }: OutputSection): boolean {
  return address === loadAddress;
}

function looksLikeFirmware(section: OutputSection): boolean {
  return (
    !isLoadedInPlace(section) ||
    /vector|interrupt|text|boot/i.test(section.name) ||
    occupied(section).some(({ name }) => CONTENT_INPUT.test(name) || ZERO_INPUT.test(name))
  );
}

/** The section that really is at address 0, as in an ITCM, if there is one. */
function findTenantOfZero({ sections }: LinkerMap): OutputSection | undefined {
  return sections
    .filter(({ size }) => size > 0)
    .find((section, index) => section.address === 0 && (index === 0 || looksLikeFirmware(section)));
}

/** Sections that are not allocated all start at 0, or at 1 as Rust's .defmt does. */
function guessAllocatedAtZero(section: OutputSection, tenant: OutputSection | undefined): Answer {
  if (looksLikeFirmware(section)) return sure(true);
  const inputs = occupied(section);
  if (inputs.length > 0 && inputs.every(({ name }) => isToolSection(name))) return sure(false);
  if (tenant) return sure(tenant === section);
  return likely(!/token|log|trace|info|meta|note|version|fmt|format/i.test(section.name));
}

function guessAllocated(
  index: number,
  section: OutputSection,
  map: LinkerMap,
  tenant: OutputSection | undefined,
  isNoload: boolean,
): Answer {
  // Each thread gets its own copy elsewhere; the section itself takes no addresses.
  const inputs = occupied(section);
  if (inputs.length > 0 && inputs.every(({ name }) => /^\.t(bss|common)/.test(name))) return sure(false);
  if (section.address <= 1) return guessAllocatedAtZero(section, tenant);
  if (isNoload || !OFTEN_UNALLOCATED.test(section.name)) return sure(true);
  const nearby = map.sections
    .slice(Math.max(0, index - HORIZON), index + HORIZON)
    .filter(({ size }) => size > 0);
  const place = nearby.indexOf(section);
  const [previous, next] = [nearby[place - 1], nearby[place + 1]];
  // The linker does not move on after a section that it does not allocate.
  if (next && takesPlaceOf(next.address, section.address, section.size)) return sure(false);
  if (
    previous &&
    OFTEN_UNALLOCATED.test(previous.name) &&
    takesPlaceOf(section.address, previous.address, previous.size)
  )
    return likely(false);
  if (next && follows(next, section)) return sure(true);
  // Only an allocated section inherits the distance between its neighbour's two addresses.
  if (map.linker === "ld" && previous && !isLoadedInPlace(previous) && follows(section, previous)) {
    if (distance(section) === distance(previous)) return sure(true);
    if (isLoadedInPlace(section) && inputs.length > 0) return likely(false);
  }
  return likely(true);
}

/** What the map suggests about each section that is not empty, and what the script's rules settle. */
export function guessTraits(map: LinkerMap, rules?: Map<string, SectionRule>): Map<OutputSection, Traits> {
  const traits = new Map<OutputSection, Traits>();
  const tenant = findTenantOfZero(map);
  let lastEmpty: OutputSection | undefined;
  map.sections.forEach((section, index) => {
    if (section.size === 0) return;
    const followsEmpty = lastEmpty !== undefined && follows(section, lastEmpty);
    const type = rules?.get(section.name)?.type;
    const stored =
      type !== undefined || isLoadedInPlace(section)
        ? sure(false)
        : guessStored(section, map.sections.slice(index + 1, index + HORIZON), followsEmpty, map);
    lastEmpty = stored.value ? undefined : section;
    const allocated =
      type === "unallocated" ? sure(false) : guessAllocated(index, section, map, tenant, type === "noload");
    traits.set(section, { allocated, stored });
  });
  return traits;
}

function findMovedSymbol(map: LinkerMap, elf: Elf): string | undefined {
  if (map.linker === "lld") return undefined;
  for (const { inputs, size } of map.sections) {
    for (const { symbols, originalSize } of size > 0 ? inputs : []) {
      for (const { name, address } of originalSize === undefined ? symbols : []) {
        const symbol = elf.symbol(name);
        if (
          symbol?.binding === "global" &&
          symbol.size > 0 &&
          symbol.section?.allocated &&
          !symbol.section.threadLocal &&
          Math.abs(symbol.address - address) > 1
        )
          return `${name} is at ${formatAddress(address)} in the map and at ${formatAddress(symbol.address)} in the ELF`;
      }
    }
  }
  return undefined;
}

/** What the ELF says about each section. Refuses an ELF that is not of the same link. */
export function traitsFromElf(map: LinkerMap, elf: Elf): Map<OutputSection, Traits> {
  const refuse = (evidence: string): UserError =>
    new UserError(
      `The ELF and the map are from different builds: ${evidence}. Give the two files of one link.`,
    );
  const describe = (section: { address: number; size: number } | undefined): string =>
    section ? `${formatBytes(section.size)} at ${formatAddress(section.address)}` : "missing";
  const key = ({ name, address, size }: { name: string; address: number; size: number }): string =>
    `${address} ${size} ${name}`;

  const unmatched = new Map(elf.sections.map((section) => [key(section), section]));
  const traits = guessTraits(map);
  for (const [section, guess] of traits) {
    const twin = unmatched.get(key(section));
    const namesake = twin ?? elf.section(section.name);
    unmatched.delete(key(section));
    // Stripping removes sections that are not allocated.
    const isHarmless = namesake ? !namesake.allocated : !(guess.allocated.value && guess.allocated.isSure);
    if (!twin && !isHarmless)
      throw refuse(`${section.name} is ${describe(section)} in the map and ${describe(namesake)} in the ELF`);
    traits.set(section, {
      allocated: sure(twin !== undefined && twin.allocated && (twin.hasContents || !twin.threadLocal)),
      stored: sure(twin?.hasContents === true),
      access: twin,
    });
  }
  const extra = [...unmatched.values()].find(({ allocated, size }) => allocated && size > 0);
  if (extra) throw refuse(`${extra.name} is missing in the map and ${describe(extra)} in the ELF`);
  const moved = findMovedSymbol(map, elf);
  if (moved) throw refuse(moved);
  return traits;
}
