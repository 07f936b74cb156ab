import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { UserError } from "../formats/errors.ts";
import { unknownName } from "../formats/suggest.ts";
import { displayPath, forwardSlashes, subfolders } from "../host/files.ts";
import { productPath } from "../host/product.ts";
import { boardNumber, filesNamed, parseBoardFile, patched, readJsonObject } from "./board-file.ts";
import { refuseStrayFiles } from "./stray-files.ts";

export { boardNumber };

const BOARD_FILE = "board.json";
/** An id becomes part of file names, artifact names and C strings. */
const ID = /^\w[\w.-]{0,63}$/;

export const boardSchema = z
  .strictObject({
    extends: z.string().optional().describe("A built-in board. This folder then states only what differs."),
    name: z.string().describe("The name that reports show."),
    aliases: z.array(z.string()).default([]).describe("Other names for a built-in board."),
    toolchain: z.string().describe("The default release of the Arm GNU Toolchain."),
    cpuFlags: z
      .array(z.string().regex(/^-\S+$/, "Give one flag an item, such as -mthumb."))
      .nonempty()
      .optional()
      .describe("GCC's flags for the core and its float ABI. Default: a Cortex-M33 with hard float."),
    npu: z.string().optional().describe("The NPU's name, if it has one."),
    via: z.array(z.string()).nonempty().describe("The ways to run firmware on it. The first is the default."),
    regions: z
      .array(z.strictObject({ name: z.string(), origin: boardNumber, length: boardNumber }))
      .describe("The linker's regions, for a map that lists none of its own."),
    banks: z
      .record(z.string(), z.array(z.string()))
      .default({})
      .describe("Named groups of regions, which budgets can name."),
  })
  .superRefine(({ regions, banks }, context) => {
    const names = regions.map(({ name }) => name);
    for (const [bank, members] of Object.entries(banks)) {
      for (const member of members.filter((name) => !names.includes(name)))
        context.addIssue({
          code: "custom",
          path: ["banks", bank],
          message: unknownName("region", member, names),
        });
    }
  });

export type Board = z.output<typeof boardSchema> & {
  id: string;
  folder: string;
  /** Where its files are looked for: its own folder, and then that of the board it extends. */
  folders: string[];
};

let builtIn: Board[] | undefined;
/** Those that this process has been pointed to. A folder is read once, so boards compare with ===. */
const fromFolders: Board[] = [];

function named(boards: readonly Board[], name: string): Board | undefined {
  return boards.find(({ id, aliases }) => [id.toLowerCase(), ...aliases].includes(name.toLowerCase()));
}

function builtInNames(): string[] {
  return allBoards().flatMap(({ id, aliases }) => [id, ...aliases]);
}

function readBoard(folder: string): Board {
  const [id, file] = [path.basename(folder), path.join(folder, BOARD_FILE)];
  const own = readJsonObject(file);
  const base = typeof own.extends === "string" ? named(allBoards(), own.extends) : undefined;
  if (typeof own.extends === "string" && !base)
    throw new UserError(
      `${displayPath(file)}: extends: ${unknownName("built-in board", own.extends, builtInNames())}`,
    );
  const inherited = base && { ...readJsonObject(path.join(base.folder, BOARD_FILE)), aliases: [] };
  const data = parseBoardFile(file, patched({ ...inherited, name: id }, own), boardSchema);
  return { ...data, id, folder, folders: [folder, ...(base?.folders ?? [])] };
}

/** The built-in boards: every folder of firmware/boards/. */
export function allBoards(): Board[] {
  builtIn ??= subfolders(productPath("firmware", "boards"))
    .filter((folder) => fs.existsSync(path.join(folder, BOARD_FILE)))
    .map(readBoard);
  return builtIn;
}

function openBoardFolder(folder: string): Board {
  if (fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory()) refuseStrayFiles(folder);
  if (!fs.existsSync(path.join(folder, BOARD_FILE))) {
    const cause = fs.existsSync(folder) ? `has no ${BOARD_FILE}` : "does not exist";
    throw new UserError(
      `The board's folder ${displayPath(folder)} ${cause}. Check the path, or see docs/guide/adding-a-board.md.`,
    );
  }
  const id = path.basename(folder);
  const known = knownBoard(id);
  if (known && fs.realpathSync(known.folder) === fs.realpathSync(folder)) return known;
  if (known || !ID.test(id)) {
    const problem = known
      ? `is taken by ${isBuiltIn(known) ? "a built-in board" : displayPath(known.folder)}`
      : 'may hold only letters, digits, "_", "." and "-"';
    throw new UserError(
      `A board's id is its folder's name, and "${id}" ${problem}. Rename ${displayPath(folder)}.`,
    );
  }
  const board = readBoard(folder);
  fromFolders.push(board);
  return board;
}

export function isBuiltIn(board: Board): boolean {
  return allBoards().includes(board);
}

/** A built-in board, or one whose folder has been named already. */
export function knownBoard(name: string): Board | undefined {
  return named([...allBoards(), ...fromFolders], name);
}

export function isBoardPath(text: string): boolean {
  return /^\.|[\\/]/.test(text);
}

/** The board with this name, or in this folder. A plain name is also looked for in `base` and its boards/. */
export function findBoard(text: string, base = "."): Board {
  const name = text.trim();
  if (isBoardPath(name)) return openBoardFolder(path.resolve(base, name.replaceAll("\\", "/")));
  const known = knownBoard(name);
  if (known) return known;
  const [file] = filesNamed([path.resolve(base, "boards", name), path.resolve(base, name)], BOARD_FILE);
  if (file !== undefined && name !== "") return openBoardFolder(path.dirname(file));
  throw new UserError(
    `${unknownName("board", text, builtInNames())} For a board of your own, set "board" to its folder.`,
  );
}

/** The text that `findBoard` turns back into this board, from the folder `base`. */
export function boardReference(board: Board, base = "."): string {
  return isBuiltIn(board) ? board.id : `./${forwardSlashes(path.relative(base, board.folder))}`;
}

export function requireBoard(board: Board | undefined): Board {
  if (board) return board;
  const ids = allBoards().map(({ id }) => id);
  throw new UserError(`No board was chosen. Set "board" to one of: ${ids.join(", ")}.`);
}

/** The full path of a file in the board's folder, or else in that of the board it extends. */
export function boardPath(board: Board, name: string): string | undefined {
  return filesNamed(board.folders, name)[0];
}

/** One job's data about a board, such as sdk.json. Undefined when the job does not apply to it. */
export function readBoardFile<Data>(board: Board, name: string, schema: z.ZodType<Data>): Data | undefined {
  const files = filesNamed(board.folders, name);
  const content = files.map(readJsonObject).reduceRight(patched, {});
  return files[0] === undefined ? undefined : parseBoardFile(files[0], content, schema);
}

/** What checking and running firmware for this board needs, by name. Nothing for a built-in board. */
export function boardDataFiles(board: Board): Map<string, Buffer> {
  const entries = isBuiltIn(board) ? [] : fs.readdirSync(board.folder).sort();
  return new Map(
    entries
      .filter((name) => /^((board|checks|export|firmware|run)\.json|.*\.(repl|resc))$/.test(name))
      .map((name) => [name, fs.readFileSync(path.join(board.folder, name))]),
  );
}
