import { loadedSegments } from "../boards/linux-loader.ts";
import type { Elf } from "../formats/elf.ts";
import { formatAddress, formatBytes } from "../formats/units.ts";
import { type BoardRules, memoryHolding, unaliased } from "../boards/board-rules.ts";
import { error, type Finding, notChecked, type CheckResult, passed, warning } from "./result.ts";
import { contains } from "../formats/ranges.ts";
import { allocatedSections, NO_BOARD, segmentName, type Subject } from "./subject.ts";

const VECTOR_ALIGNMENT = 128;
const VECTOR_CURE =
  "Link the device's start-up file, and KEEP its .isr_vector where the board's linker script does.";

/** What the loader leaves at an address, through whichever of the memory's addresses. */
function loadedBytes(elf: Elf, { memory }: BoardRules, address: number, size: number): Buffer | undefined {
  const view = memoryHolding(memory, { address, size });
  return view?.origins
    .map((origin) => elf.bytesAtLoadAddress(origin + address - view.address, size))
    .find(Boolean);
}

/** Newer linkers may store the ELF's own headers in a segment of .bss, where they are no data. */
function segmentsWithData(elf: Elf): Elf["segments"] {
  const sections = allocatedSections(elf).filter(({ hasContents }) => hasContents);
  return loadedSegments(elf).filter(
    ({ offset, fileSize }) =>
      fileSize > 0 &&
      (sections.length === 0 ||
        sections.some((section) => section.offset >= offset && section.offset < offset + fileSize)),
  );
}

/** Segments with contents that a power cycle loses. Empty for a board that boots from no flash. */
function segmentsInRam(elf: Elf, { memory }: BoardRules): Elf["segments"] {
  return segmentsWithData(elf).filter(({ loadAddress }) => {
    const view = memoryHolding(memory, { address: loadAddress, size: 1 });
    return view && !view.flash && memory.some(({ flash }) => flash);
  });
}

function judgeVectors(elf: Elf, rules: BoardRules, address: number): Finding | undefined {
  const refuse = (problem: string): Finding =>
    error(
      "vector-table",
      `The core boots from a vector table at ${formatAddress(address)}, but ${problem}.`,
      VECTOR_CURE,
    );
  const table = loadedBytes(elf, rules, address, 8);
  if (!table) return refuse("the ELF loads nothing there");
  if (address % VECTOR_ALIGNMENT !== 0) return refuse(`that is not a multiple of ${VECTOR_ALIGNMENT}`);
  const [stack, reset] = [table.readUInt32LE(0), table.readUInt32LE(4)];
  const stackMemory = memoryHolding(rules.memory, { address: stack - 4, size: 4 });
  if (!stackMemory || stackMemory.flash)
    return refuse(`its first word, the stack pointer ${formatAddress(stack)}, is not in RAM`);
  if (reset % 2 === 0) return refuse(`its reset handler ${formatAddress(reset)} lacks the Thumb bit`);
  const handler = unaliased(rules.memory, { address: reset - 1, size: 2 });
  const isCode = loadedSegments(elf).some(
    ({ executable, loadAddress, fileSize }) =>
      executable && contains(unaliased(rules.memory, { address: loadAddress, size: fileSize }), handler),
  );
  return isCode ? undefined : refuse(`its reset handler ${formatAddress(reset)} is not in loaded code`);
}

export function checkVectorTable({ elf, target }: Subject): CheckResult[] {
  const id = "vector-table";
  if (!target) return [notChecked(id, NO_BOARD)];
  const { rules } = target;
  const bootSection = rules.remoteproc && elf.section(rules.remoteproc.bootSection);
  if (bootSection) return [judgeVectors(elf, rules, bootSection.address) ?? passed(id)];
  if (rules.vectorTable === undefined)
    return [notChecked(id, "The board's checks.json gives no boot address.")];
  if (!rules.remoteproc && segmentsInRam(elf, rules).length === segmentsWithData(elf).length)
    return [notChecked(id, "The image lies wholly in RAM, so a debugger chooses where it starts.")];
  const finding = judgeVectors(elf, rules, rules.vectorTable);
  if (!finding || !rules.remoteproc) return [finding ?? passed(id)];
  const cure = `${finding.cure} To boot from elsewhere, name the table's output section ${rules.remoteproc.bootSection}: NXP's kernel ignores the entry point.`;
  return [{ ...finding, cure }];
}

export function checkFlashConfig({ elf, target }: Subject): CheckResult[] {
  const id = "flash-config";
  if (!target?.rules.flashConfig) return [];
  const { address, tag } = target.rules.flashConfig;
  if (loadedBytes(elf, target.rules, address, tag.length)?.toString("latin1") === tag) return [passed(id)];
  return [
    warning(
      id,
      `There is no flash configuration block ("${tag}") at ${formatAddress(address)}. Unless the flash holds one already, the boot ROM will not start this image.`,
      "Link the board's flash_config.c, with BOOT_HEADER_ENABLE=1.",
    ),
  ];
}

export function checkLoadedIntoRam({ elf, target }: Subject): CheckResult[] {
  const id = "loaded-into-ram";
  if (!target?.rules.memory.some(({ flash }) => flash)) return [];
  return [
    passed(id),
    ...segmentsInRam(elf, target.rules).map((segment) =>
      warning(
        id,
        `The ${formatBytes(segment.fileSize)} of ${segmentName(elf, segment)} load straight into RAM at ${formatAddress(segment.loadAddress)}. A power cycle loses them, and a .bin cannot hold them.`,
        "Give them a load address in flash (AT>) and copy them at start-up, or mark the section NOLOAD. Until then, flash the ELF and use only warm resets.",
      ),
    ),
  ];
}
