// A board's firmware.json: what the build needs to know about its port.
import * as z from "zod";
import { type Board, boardNumber, readBoardFile } from "../boards/boards.ts";
import { UserError } from "../formats/errors.ts";
import { unknownName } from "../formats/suggest.ts";
import { layoutRequestSchema } from "../settings/layout.ts";

const portSchema = z.strictObject({
  /** The first is the default. */
  presets: z.record(z.string(), z.enum(["release", "debug"])),
  /** The defaults. A size for `method` or `scratch` is a minimum, which a model can raise. */
  layout: layoutRequestSchema,
  /** Planned buffers up to this total stay in the method pool. */
  plannedAbove: boardNumber.default(0),
  /** Where areas at fixed addresses may lie. Without it, anywhere outside the linker's regions. */
  memory: z.array(z.strictObject({ name: z.string(), origin: boardNumber, length: boardNumber })).optional(),
  /** False when the console cannot receive, which rules out a serial mailbox. */
  consoleInput: z.boolean().default(true),
  npu: z
    .strictObject({
      /** The id of the delegate that uses it. */
      delegate: z.string(),
      target: z.string().optional(),
      fastMemoryBytes: z.int().optional(),
      /** It cannot reach the image's own memory, so the model and scratch need fixed areas. */
      needsFixedAreas: z.boolean().default(false),
    })
    .optional(),
});

export type Port = z.output<typeof portSchema>;

export interface Preset {
  name: string;
  type: "release" | "debug";
}

export function readPort(board: Board): Port {
  const port = readBoardFile(board, "firmware.json", portSchema);
  if (port) return port;
  throw new UserError(`Our runner has no port for ${board.id}. Build your own CMake project with "project".`);
}

/** "release" and "debug" work on every board, whatever its own names are. */
export function choosePreset({ presets }: Port, wanted: string | undefined): Preset {
  const known = Object.entries(presets).map(([name, type]) => ({ name, type }));
  const preset = known.find(
    ({ name, type }) => wanted === undefined || [name, type].includes(wanted.toLowerCase()),
  );
  if (!preset) throw new UserError(unknownName("preset", wanted ?? "", Object.keys(presets)));
  return preset;
}
