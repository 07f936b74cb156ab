import type { Elf, ElfSection } from "../formats/elf.ts";
import { formatAddress, formatBytes } from "../formats/units.ts";
import type { FindingId } from "../settings/checks.ts";
import { unaliased } from "../boards/board-rules.ts";
import { error, notChecked, type CheckResult, passed, warning } from "./result.ts";
import { contains, describeRange, overlaps, type Range, without } from "../formats/ranges.ts";
import { type Copy, mentions, startupClears, startupCopies } from "./startup-copies.ts";
import { allocatedSections, type Subject } from "./subject.ts";

const GOT_SECTION = /^\.i?got(\.|$)/;
/** The words that ld reserves for a dynamic loader, which nothing here reads. */
const RESERVED_GOT_BYTES = 12;
const MOST_PADDING_BYTES = 31;

function findingId(elf: Elf, section: ElfSection, part: Range): FindingId {
  const table = elf.symbol("_GLOBAL_OFFSET_TABLE_");
  const isGot =
    GOT_SECTION.test(section.name) || (table && contains(part, { address: table.address, size: 4 }));
  return isGot ? "got-not-initialised" : "data-not-initialised";
}

function judgeUncopied(elf: Elf, section: ElfSection, part: Range, copies: readonly Copy[]): CheckResult {
  const id = findingId(elf, section, part);
  const offset = part.address - section.address;
  const isZero = !elf
    .sectionBytes(section)
    .subarray(offset, offset + part.size)
    .some(Boolean);
  if (isZero && (part.size <= MOST_PADDING_BYTES || without(part, startupClears(elf)).length === 0))
    return passed(id);

  const source = section.loadAddress + offset;
  const what = describeRange({ ...part, name: section.name });
  if (copies.length === 0)
    return notChecked(id, `${what} must be copied, and the ELF does not show what its start-up code copies.`);
  if (!copies.some((copy) => copy.source === source) && mentions(elf, source))
    return notChecked(
      id,
      `Start-up code does not copy ${what}, but other code knows its load address and may.`,
    );

  const copied = copies
    .filter(({ size }) => size > 0)
    .map((copy) => describeRange({ ...copy, name: "its data" }));
  const evidence = `${what} is stored at ${formatAddress(source)}, and start-up code copies ${copied.length > 0 ? `only ${copied.join(" and ")}` : "nothing"}.`;
  if (id === "got-not-initialised") {
    return error(
      id,
      `The GOT is never initialised, so position-independent code jumps through garbage: ${evidence}`,
      'Put *(.got) and *(.got.plt) inside .data (on the i.MX 93, "patches: imx93-got"), or build the libraries without -fPIC.',
    );
  }
  return isZero
    ? warning(
        id,
        `${evidence} It is all zeros, so it wastes ${formatBytes(part.size)} of the image and still starts as garbage.`,
        "Move it to .bss, or make its section NOLOAD.",
      )
    : error(
        id,
        `Initial values never arrive: ${evidence}`,
        "Put it inside .data in the linker script, or copy it at start-up.",
      );
}

/** A copy from the wrong place is worse than none: it also destroys what the loader put there. */
function judgeSource(section: ElfSection, copy: Copy): CheckResult[] {
  const expected = section.loadAddress + copy.address - section.address;
  if (copy.source === undefined || copy.source === expected || !overlaps(section, copy)) return [];
  return [
    error(
      GOT_SECTION.test(section.name) ? "got-not-initialised" : "data-not-initialised",
      `Start-up code fills ${describeRange(section)} from ${formatAddress(copy.source + section.address - copy.address)}, but its values are stored at ${formatAddress(section.loadAddress)}.`,
      "In the linker script, set the symbol that the copy starts from to LOADADDR(.data), and keep the copied sections together.",
    ),
  ];
}

/** Whether every section that is stored away from where it runs gets there. */
export function checkInitialisedData({ elf, target }: Subject): CheckResult[] {
  const copies = startupCopies(elf);
  const usual = (address: number): number =>
    unaliased(target?.rules.memory ?? [], { address, size: 1 }).address;
  const sections = allocatedSections(elf).filter(
    ({ hasContents, name, size }) => hasContents && !(name.endsWith("got.plt") && size <= RESERVED_GOT_BYTES),
  );
  const ids = ["got-not-initialised", "data-not-initialised"] as const;
  if (sections.length === 0) return ids.map((id) => notChecked(id, "The ELF has no section headers."));
  return [
    ...ids.map(passed),
    ...sections.flatMap((section) => [
      ...copies.flatMap((copy) => judgeSource(section, copy)),
      ...(usual(section.loadAddress) === usual(section.address) ? [] : without(section, copies)).map((part) =>
        judgeUncopied(elf, section, part, copies),
      ),
    ]),
  ];
}
