// A board's firmware.json: what the build needs to know about its port.
import * as z from "zod";
import { type Board, boardNumber, readBoardFile } from "../boards/boards.ts";
import { UserError } from "../formats/errors.ts";
import { unknownName } from "../formats/suggest.ts";
import { areaSchema, layoutRequestSchema } from "../settings/layout.ts";

const reservedSchema = z
  .strictObject({
    node: z.string().describe("Its name under /reserved-memory."),
    area: areaSchema,
    noMap: z.boolean().default(true).describe("False for a pool that Linux uses too."),
    owner: z.string().optional().describe("Another device that uses it. No area may lie there."),
  })
  .transform(({ node, area, ...rest }) => ({ name: node, ...area, ...rest }));

export const portSchema = z.strictObject({
  presets: z
    .record(z.string(), z.enum(["release", "debug"]))
    .refine((presets) => Object.keys(presets).length > 0, "Give at least one preset.")
    .default({ release: "release", debug: "debug" })
    .describe("The names that `preset` takes. The first is the default."),
  layout: layoutRequestSchema
    .refine(({ stack }) => stack !== undefined, 'Give the stack a size, such as "stack": "8KiB".')
    .describe(
      "The default `layout`. A size for `method` or `scratch` is a minimum, which a model can raise. Areas follow the model.",
    ),
  stock: areaSchema.optional().describe("Memory that the board's stock image reserves, for `layout: stock`."),
  stockTrees: z
    .array(z.strictObject({ name: z.string().regex(/^[\w-]+$/), reserved: z.array(reservedSchema) }))
    .default([])
    .describe("The device trees that the board is sold with. A build writes the change that each needs."),
  plannedAbove: boardNumber.default(0).describe("Planned buffers up to this total stay in the method pool."),
  memory: z
    .array(z.strictObject({ name: z.string(), origin: boardNumber, length: boardNumber }))
    .optional()
    .describe("Where areas at fixed addresses may lie. Default: anywhere outside the linker's regions."),
  consoleInput: z
    .boolean()
    .default(true)
    .describe("False when the console cannot receive, which rules out a serial mailbox."),
  rpmsg: z
    .strictObject({
      rings: areaSchema.describe("The device tree's vdev0vring0 and vdev0vring1, one after the other."),
      buffers: areaSchema
        .refine(
          ({ size }) => size >= 2048 && Number.isInteger(Math.log2(size)),
          "Give a power of two, from 2KiB.",
        )
        .describe("The start of the device tree's buffer pool. Each 1 KiB is one message each way."),
    })
    .optional()
    .describe("Messages go over RPMsg, and not the console."),
  clocks: z
    .array(
      z.strictObject({
        name: z.string(),
        coreMhz: z.int().positive().optional().describe("Turns an emulator's cycles into time."),
        npuMhz: z.int().positive().optional(),
      }),
    )
    .default([])
    .describe("The names that `clock` takes. The first is the default."),
  silicon: z
    .array(z.string())
    .default([])
    .describe("The chip's revisions, which `silicon` takes and port.cmake gets as ET_CM33_SILICON."),
  drivers: z
    .array(z.string())
    .default([])
    .describe("Folders of the SDK. An app that includes a header from one gets the .c beside it."),
  npu: z
    .strictObject({
      delegate: z.string().describe("The id of the delegate that uses it."),
      target: z.string().optional(),
      fastMemoryBytes: z.int().optional(),
      needsFixedAreas: z
        .boolean()
        .default(false)
        .describe("It cannot reach the image's own memory, so the model and scratch need fixed areas."),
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
