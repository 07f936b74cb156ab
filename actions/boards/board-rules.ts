import * as z from "zod";
import { type Board, boardNumber, readBoardFile } from "./boards.ts";
import { contains, type NamedRange, type Range } from "../formats/ranges.ts";

export const memorySchema = z.strictObject({
  name: z.string(),
  /** Each address at which the core sees it. The first is the usual one. */
  origins: z.array(boardNumber).nonempty(),
  length: boardNumber,
  flash: z.boolean().optional(),
  /** The NPU can reach it. With "prefetch", only for a model that has its weights copied out first. */
  npu: z.union([z.boolean(), z.literal("prefetch")]).optional(),
  /** Linux maps it only where the device tree says so. */
  needsDeviceTree: z.boolean().optional(),
});

export const rulesSchema = z.strictObject({
  memory: z.array(memorySchema),
  /** For a core that Linux starts. */
  remoteproc: z
    .strictObject({
      /** What the driver can translate. A segment must fit in one of them. */
      windows: z.array(memorySchema),
      /** The section whose address the core boots from. Without it, that is `vectorTable`. */
      bootSection: z.string(),
      /** Where Linux puts its copy of the resource table. */
      tableCopy: boardNumber,
      /** Where Linux starts to take RPMsg's buffers from. */
      messageBuffers: boardNumber.optional(),
    })
    .optional(),
  /** Where our firmware has the NPU's fast memory, which only a model for Dedicated_Sram uses. */
  npuFastMemory: boardNumber.optional(),
  /** Where the core finds its vector table after a reset. */
  vectorTable: boardNumber.optional(),
  /** What the boot ROM reads to set up the flash. */
  flashConfig: z.strictObject({ address: boardNumber, tag: z.string() }).optional(),
  /** Firmware for this board carries its model in the image. */
  embedsModel: z.boolean().optional(),
});

export type BoardRules = z.output<typeof rulesSchema>;
export type Memory = z.output<typeof memorySchema>;
export type View = Memory & NamedRange;

/** A board's checks.json. Without one, its linker regions are all the memory that it has. */
export function readBoardRules(board: Board): BoardRules {
  return (
    readBoardFile(board, "checks.json", rulesSchema) ?? {
      memory: board.regions.map(({ name, origin, length }) => ({ name, origins: [origin], length })),
    }
  );
}

/** The memory, at one of its addresses, that holds all of `range`. */
export function memoryHolding(memories: readonly Memory[], range: Range): View | undefined {
  return memories
    .flatMap((memory) => memory.origins.map((address) => ({ ...memory, address, size: memory.length })))
    .find((view) => contains(view, range));
}

/** The same bytes at their usual address, so that two names for one place compare as equal. */
export function unaliased<Of extends Range>(memories: readonly Memory[], range: Of): Of {
  const view = memoryHolding(memories, { address: range.address, size: 1 });
  return view
    ? { ...range, address: range.address - view.address + (view.origins[0] ?? view.address) }
    : range;
}

export function memoryNames(memories: readonly Memory[]): string {
  return memories.map(({ name }) => name).join(", ");
}
