import { loadedSegments, windowFor, writtenByLinux } from "../boards/linux-loader.ts";
import type { ElfSegment } from "../formats/elf.ts";
import { formatAddress, formatBytes } from "../formats/units.ts";
import { type BoardRules, type Memory, memoryHolding, memoryNames } from "../boards/board-rules.ts";
import { error, type Finding, notChecked, type CheckResult, passed, warning } from "./result.ts";
import { endOf, type Range } from "../formats/ranges.ts";
import { NO_BOARD, segmentName, type Subject } from "./subject.ts";

const ID = "segment-outside-memory";
const WRONG_SCRIPT = "Link with this board's linker script, or name the board that the firmware is for.";

/** Where a range lies that no memory holds, or undefined when one does. */
function misplacement(
  memories: readonly Memory[],
  range: Range,
): { text: string; overruns: boolean } | undefined {
  if (memoryHolding(memories, range)) return undefined;
  const first = memoryHolding(memories, { address: range.address, size: 1 });
  const place = `${formatAddress(range.address)} and takes ${formatBytes(range.size)}`;
  return first
    ? {
        text: `${place}, so it ends ${formatBytes(endOf(range) - endOf(first))} past ${first.name}`,
        overruns: true,
      }
    : { text: `${place}, which is in none of ${memoryNames(memories)}`, overruns: false };
}

function byRemoteprocRule(
  name: string,
  segment: ElfSegment,
  windows: readonly Memory[],
): Finding | undefined {
  const range = writtenByLinux(segment);
  const wrong = misplacement(windows, range);
  if (wrong) {
    const contentsFit = windowFor(windows, { ...range, size: segment.fileSize });
    const cure = contentsFit
      ? `Only ${formatBytes(segment.fileSize)} of it are contents. Give .bss, the heap and the stack a segment whose load address is its run address (PHDRS, and AT> their own region).`
      : "Make the image smaller, and move zeroed pools to .bss. check-memory shows what fills it.";
    const message = `Linux will refuse ${name} ("bad phdr"): it loads at ${wrong.text}.`;
    return error(ID, message, wrong.overruns ? cure : WRONG_SCRIPT);
  }
  const window = windowFor(windows, range);
  if (!window) {
    return error(
      ID,
      `NXP's kernel will refuse ${name}: it ends exactly where its memory does, at ${formatAddress(endOf(range))}.`,
      "Leave the last word of that memory out of the segment.",
    );
  }
  if (!window.needsDeviceTree) return undefined;
  return warning(
    ID,
    `Linux loads ${name} into ${window.name} at ${formatAddress(range.address)}, which the stock device tree does not allow.`,
    "List that memory in the core's memory-region property, or keep it out of the ELF.",
  );
}

function judgeSegment(
  name: string,
  segment: ElfSegment,
  { memory, remoteproc }: BoardRules,
): Finding | undefined {
  const { address, loadAddress, fileSize, memorySize } = segment;
  if (fileSize > memorySize)
    return error(
      ID,
      `No loader takes ${name}: its contents are larger than its memory.`,
      "Link the firmware again.",
    );
  const refusal = remoteproc && byRemoteprocRule(name, segment, remoteproc.windows);
  if (refusal?.severity === "error") return refusal;
  const stored = fileSize > 0 ? misplacement(memory, { address: loadAddress, size: fileSize }) : undefined;
  const wrong = stored ?? misplacement(memory, { address, size: memorySize });
  if (!wrong) return refusal;
  return error(
    ID,
    `The board has no room for ${name}: it ${stored ? "loads" : "runs"} at ${wrong.text}.`,
    wrong.overruns ? "Make it smaller, and give the linker script the memory's real length." : WRONG_SCRIPT,
  );
}

export function checkSegments({ elf, target }: Subject): CheckResult[] {
  const segments = loadedSegments(elf);
  if (segments.length === 0) return [error(ID, "The ELF has nothing to load.", "Name the linked firmware.")];
  if (!target) return [notChecked(ID, NO_BOARD)];
  return segments.map(
    (segment) => judgeSegment(segmentName(elf, segment), segment, target.rules) ?? passed(ID),
  );
}
