import * as z from "zod";
import { memorySchema } from "../boards/board-rules.ts";
import { type Board, boardNumber, readBoardFile } from "../boards/boards.ts";
import { UserError } from "../formats/errors.ts";

export const runDataSchema = z.strictObject({
  qemu: z.strictObject({ machine: z.string() }).optional(),
  emulator: z
    .strictObject({
      /** The memory of checks.json that Linux runs in. The core gets only the firmware's areas of it. */
      linuxMemory: z.string(),
      /** Where the stock device tree has RPMsg's buffers, for firmware that does not say. */
      rpmsgBuffers: boardNumber,
    })
    .optional(),
  renode: z
    .strictObject({
      /** A .repl file, in the board's folder or in Renode's. */
      platform: z.string(),
      /** Names in that platform. */
      core: z.string(),
      nvic: z.string(),
      uart: z.string(),
      /** For Renode's monitor, once the platform is loaded. */
      commands: z.array(z.string()).default([]),
      /** All that the chip has besides the memory of checks.json. An access anywhere else fails the firmware. */
      otherAddresses: z.array(memorySchema).optional(),
      /** The driver's functions that start the NPU. A run ends there. */
      npuEntries: z.array(z.string()).default([]),
    })
    .optional(),
  remoteproc: z
    .strictObject({
      /** The core's `name` in sysfs, which counts when no core has `compatible`. */
      core: z.string(),
      /** Of the core's node in the device tree. Kernels differ in the name that they give it. */
      compatible: z.string().optional(),
      /** Exists when Linux has powered the NPU. */
      npuDevice: z.string(),
      /** The kernel argument that keeps the core's clocks on. */
      kernelArgument: z.string(),
    })
    .optional(),
  jlink: z.strictObject({ device: z.string(), speedKhz: z.int() }).optional(),
  linkserver: z.strictObject({ device: z.string() }).optional(),
  pyocd: z.strictObject({ target: z.string(), pack: z.string().optional() }).optional(),
});

export type RunData = z.output<typeof runDataSchema>;

export function routeData<Via extends keyof RunData>(board: Board, via: Via): NonNullable<RunData[Via]> {
  const data = readBoardFile(board, "run.json", runDataSchema)?.[via];
  if (!data)
    throw new UserError(`The run.json of the ${board.id} board has no "${via}". Add it, or run another way.`);
  return data;
}
