import { loadedSegments } from "../boards/linux-loader.ts";
import { fixedAreas } from "../formats/descriptor.ts";
import type { Elf, ElfSection } from "../formats/elf.ts";
import { parseResourceTable, RESOURCE_TABLE_SECTION } from "../formats/resource-table.ts";
import { type BoardRules, memoryHolding, memoryNames, unaliased } from "../boards/board-rules.ts";
import { formatAddress, roundUp } from "../formats/units.ts";
import { error, notChecked, type CheckResult, passed, warning } from "./result.ts";
import { contains, describeRange, type NamedRange, overlaps, type Range } from "../formats/ranges.ts";
import { allocatedSections, between, segmentName, type Subject } from "./subject.ts";

const ID = "resource-table";
const TABLE_CURE = `Link a version 1 table with a trace entry, in a section named ${RESOURCE_TABLE_SECTION} that the linker script KEEPs.`;
const MOVE_CURE = "Give the trace buffer memory of its own, in a TCM.";

/** Whether the linker itself set this memory aside, as an array or a section. */
function isReserved(elf: Elf, trace: Range): boolean {
  const variables = elf.symbols.filter((symbol) => symbol.size > 0 && overlaps(symbol, trace));
  const holders = variables.length > 0 ? variables : allocatedSections(elf);
  return holders.some(
    (holder) =>
      contains(holder, trace) &&
      ((holder.address === trace.address && holder.size === trace.size) ||
        /trace|log|console/i.test(holder.name)),
  );
}

function stackOf(elf: Elf, bootSection: string): NamedRange[] {
  const declared = between(elf, "the stack", "__StackLimit", "__StackTop");
  const vectors = elf.section(bootSection);
  const top = vectors && elf.wordAt(vectors.address);
  return declared
    ? [declared]
    : top === undefined
      ? []
      : [{ name: "the top of the stack", address: top - 4, size: 4 }];
}

function judgeTrace(
  { elf, layout }: Subject,
  rules: BoardRules,
  remoteproc: NonNullable<BoardRules["remoteproc"]>,
  range: Range,
): CheckResult {
  const trace = { ...range, name: "The trace buffer" };
  if (trace.size === 0) return error(ID, "The trace buffer's length is 0.", TABLE_CURE);
  if (!memoryHolding(remoteproc.windows, trace)) {
    const windows = memoryNames(remoteproc.windows);
    return error(ID, `${describeRange(trace)} is in none of ${windows}, so Linux cannot read it.`, MOVE_CURE);
  }
  const hits = (other: Range): boolean =>
    overlaps(unaliased(rules.memory, other), unaliased(rules.memory, trace));
  const image = isReserved(elf, trace) ? [] : allocatedSections(elf);
  const stored = loadedSegments(elf)
    .filter(({ address, loadAddress }) => address !== loadAddress)
    .map((segment) => ({
      name: `the stored copy of ${segmentName(elf, segment)}`,
      address: segment.loadAddress,
      size: segment.fileSize,
    }));
  const clash = [
    {
      name: "Linux's copy of the table",
      address: remoteproc.tableCopy,
      size: elf.section(RESOURCE_TABLE_SECTION)?.size ?? 0,
    },
    ...stackOf(elf, remoteproc.bootSection),
    ...(layout ? fixedAreas(layout) : []),
    ...stored,
    ...image.filter((section) => elf.symbols.length > 0 || !section.writable || !contains(section, trace)),
  ].find(hits);
  if (clash) return error(ID, `${describeRange(trace)} overlaps ${describeRange(clash)}.`, MOVE_CURE);
  return image.some(hits)
    ? notChecked(
        ID,
        `${describeRange(trace)} lies among the variables, and the stripped ELF does not show whether it is one.`,
      )
    : passed(ID);
}

/** As the SDK's examples do, which Linux starts without a table. */
function printsOnUart(elf: Elf): boolean {
  return elf.symbol("LPUART_Init") !== undefined && !elf.symbols.some(({ name }) => /trace_?buf/i.test(name));
}

const MOST_SEARCHED = 64 * 1024;

/** Where a second table starts. The linker joins all sections of one name, and Linux reads only the first. */
function findSecondTable(elf: Elf, section: ElfSection, firstSize: number): number | undefined {
  const bytes = elf.sectionBytes(section).subarray(0, MOST_SEARCHED);
  for (let offset = roundUp(firstSize, 4); offset < bytes.length; offset += 4) {
    const table = parseResourceTable(bytes.subarray(offset));
    if ("problem" in table) continue;
    // A table may hold more entries than it counts, and their words can look like an empty table.
    const isVariable = elf.symbols.some(
      ({ address, size }) => address === section.address + offset && size > 0,
    );
    if (isVariable || table.traces.length + table.rings.length > 0) return section.address + offset;
  }
  return undefined;
}

export function checkResourceTable(subject: Subject): CheckResult[] {
  const { elf, target } = subject;
  const remoteproc = target?.rules.remoteproc;
  if (!remoteproc) return [];
  const section = elf.section(RESOURCE_TABLE_SECTION);
  if (!section?.size || !section.hasContents) {
    const state = section ? `${RESOURCE_TABLE_SECTION} is empty` : `The ELF has no ${RESOURCE_TABLE_SECTION}`;
    return printsOnUart(elf)
      ? [
          warning(
            ID,
            `${state}, so there is no trace.`,
            'On a board, give "serial-port" to read its console.',
          ),
        ]
      : [error(ID, `${state}, so there will be no trace to read, and some kernels crash.`, TABLE_CURE)];
  }
  const table = parseResourceTable(elf.sectionBytes(section));
  if ("problem" in table)
    return [error(ID, `Linux will not accept the resource table: ${table.problem}.`, TABLE_CURE)];
  const second = findSecondTable(elf, section, table.size);
  if (second !== undefined)
    return [
      error(
        ID,
        `${RESOURCE_TABLE_SECTION} holds two tables, at ${formatAddress(section.address)} and ${formatAddress(second)}. Linux reads only the first, and ignores the other's entries.`,
        "Link one table with all the entries, and leave the other's source file out of the build.",
      ),
    ];
  return [passed(ID), ...table.traces.map((trace) => judgeTrace(subject, target.rules, remoteproc, trace))];
}
