import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { UserError } from "../formats/errors.ts";
import { unknownName } from "../formats/suggest.ts";
import { parseSize } from "../formats/units.ts";
import { productPath } from "../host/product.ts";

/** An address or a size in a board's files: "0x20000000" or "128KiB". */
export const boardNumber = z.string().transform(parseSize);

const boardSchema = z.strictObject({
  name: z.string(),
  aliases: z.array(z.string()),
  toolchain: z.string(),
  npu: z.string().optional(),
  /** The ways to run firmware on it. */
  via: z.array(z.string()).nonempty(),
  /** Used only for a map that lists no regions of its own. */
  regions: z.array(z.strictObject({ name: z.string(), origin: boardNumber, length: boardNumber })),
  banks: z.record(z.string(), z.array(z.string())),
});

export type Board = z.output<typeof boardSchema> & { id: string; folder: string };

let loaded: Board[] | undefined;

/** Every folder of firmware/boards/ is a board. */
export function allBoards(): Board[] {
  const root = productPath("firmware", "boards");
  loaded ??= fs
    .readdirSync(root)
    .filter((id) => fs.existsSync(path.join(root, id, "board.json")))
    .map((id) => {
      const folder = path.join(root, id);
      return {
        id,
        folder,
        ...boardSchema.parse(JSON.parse(fs.readFileSync(path.join(folder, "board.json"), "utf8"))),
      };
    });
  return loaded;
}

export function findBoard(name: string): Board {
  const names = (board: Board): string[] => [board.id, ...board.aliases];
  const board = allBoards().find((candidate) => names(candidate).includes(name.trim().toLowerCase()));
  if (!board) throw new UserError(unknownName("board", name, allBoards().flatMap(names)));
  return board;
}

export function requireBoard(board: Board | undefined): Board {
  if (board) return board;
  const ids = allBoards().map(({ id }) => id);
  throw new UserError(`No board was chosen. Set "board" to one of: ${ids.join(", ")}.`);
}

/** One job's data about a board, such as sdk.json. Undefined when the job does not apply to it. */
export function readBoardFile<Data>(board: Board, name: string, schema: z.ZodType<Data>): Data | undefined {
  const file = path.join(board.folder, name);
  return fs.existsSync(file) ? schema.parse(JSON.parse(fs.readFileSync(file, "utf8"))) : undefined;
}
