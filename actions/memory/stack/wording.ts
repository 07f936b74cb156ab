// Plain text. Names come from the firmware, so callers escape it.
import { formatAddress, formatBytes } from "../../formats/units.ts";
import type { StackBound, StackFrame, StackGap } from "./schema.ts";

const GAPS: Record<StackGap["kind"], string> = {
  recursion: "recursion",
  dynamic: "alloca, an array of variable length or another change of the stack pointer",
  pointer: "a pointer whose targets are not known",
  code: "code that cannot be followed",
  task: "a task whose entry or saved context is not known",
};

export function stackTitle({ name }: StackBound): string {
  return name === "main" ? "The main stack" : `The stack of task ${name}`;
}

/** Whether direct calls alone take more than there is. */
export function overflows({ direct, size = Infinity }: StackBound): boolean {
  return direct > size;
}

/** Such as "at most 1,200 B of 4,096 B". */
export function describeBound({ bound, complete, size }: StackBound): string {
  const room = size === undefined ? "" : ` of ${formatBytes(size)}`;
  return `${complete ? "at most" : "at least"} ${formatBytes(bound)}${room}`;
}

/** A line for each frame, with its size and the depth so far. */
export function describePath(frames: readonly StackFrame[]): string {
  const width = Math.max(5, formatBytes(frames.reduce((sum, { bytes }) => sum + bytes, 0)).length);
  let depth = 0;
  const rows = frames.map(({ name, bytes, via }) => [
    formatBytes(bytes),
    formatBytes((depth += bytes)),
    via === "pointer" ? `${name}, through a pointer` : name,
  ]);
  return [["Frame", "Depth", "Function"], ...rows]
    .map(([frame = "", sum = "", name = ""]) => `${frame.padStart(width)}  ${sum.padStart(width)}  ${name}`)
    .join("\n");
}

export function describeOverflow(stack: StackBound): string {
  const { direct, directPath, size = 0 } = stack;
  const largest = directPath.reduce((most, frame) => (frame.bytes > most.bytes ? frame : most), {
    name: "",
    bytes: 0,
  });
  return [
    `${stackTitle(stack)} can overflow: it has ${formatBytes(size)}, and these direct calls take ${formatBytes(direct)}.`,
    `Make the stack larger, or move large local variables off it, such as those of ${largest.name}.`,
  ]
    .join(" ")
    .concat("\n", describePath(directPath));
}

/** One phrase for each thing that has no bound. */
export function describeGaps({ gaps, gapCount }: StackBound): string[] {
  const phrases = gaps.map(
    ({ kind, name, address }) => `${GAPS[kind]}, in ${name} at ${formatAddress(address)}`,
  );
  return gapCount > gaps.length ? [...phrases, `and ${gapCount - gaps.length} more`] : phrases;
}
