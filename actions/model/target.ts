import * as z from "zod";
import { type Board, readBoardFile } from "../boards/boards.ts";
import { BACKENDS } from "../settings/export.ts";

export const targetSchema = z.strictObject({
  backend: z.enum(BACKENDS),
  ethosU: z.strictObject({ target: z.string(), systemConfig: z.string(), memoryMode: z.string() }).optional(),
  /** `libraries` is a folder of the eiq_neutron_sdk package. */
  neutron: z.strictObject({ target: z.string(), libraries: z.string() }).optional(),
  header: z.strictObject({ section: z.string().optional(), alignment: z.number() }),
});

export type ExportTarget = z.output<typeof targetSchema>;

/** What a board's export.json says that models are compiled for. A board without one has only its CPU. */
export function exportTarget(board: Board): ExportTarget {
  return (
    readBoardFile(board, "export.json", targetSchema) ?? { backend: "portable", header: { alignment: 16 } }
  );
}
