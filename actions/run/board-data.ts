import * as z from "zod";
import { type Board, boardNumber, readBoardFile } from "../boards/boards.ts";

const area = z.strictObject({ name: z.string(), address: boardNumber, size: boardNumber });

const runDataSchema = z.strictObject({
  qemu: z.strictObject({ machine: z.string() }).optional(),
  remoteproc: z
    .strictObject({
      /** The core's `name` in sysfs. */
      core: z.string(),
      /** Exists when Linux has powered the NPU. */
      npuDevice: z.string(),
      /** The kernel argument that keeps the core's clocks on. */
      kernelArgument: z.string(),
      /** The DDR that firmware of others is taken to use when it runs a model. */
      foreignAreas: z.array(area),
    })
    .optional(),
  jlink: z.strictObject({ device: z.string(), speedKhz: z.int() }).optional(),
  linkserver: z.strictObject({ device: z.string() }).optional(),
  /** The section that the boot ROM reads to set up the flash. */
  flashConfigSection: z.string().optional(),
});

export type RunData = z.output<typeof runDataSchema>;

export function runData(board: Board): RunData {
  return readBoardFile(board, "run.json", runDataSchema) ?? {};
}

export function routeData<Via extends "qemu" | "remoteproc" | "jlink" | "linkserver">(
  board: Board,
  via: Via,
): NonNullable<RunData[Via]> {
  const data = runData(board)[via];
  if (!data) throw new Error(`firmware/boards/${board.id}/run.json has no "${via}".`);
  return data;
}
