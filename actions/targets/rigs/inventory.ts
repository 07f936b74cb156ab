import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { parse } from "yaml";
import * as z from "zod";
import { allBoards, type Board, isBoardPath, knownBoard } from "../../boards/boards.ts";
import { messageOf, UserError } from "../../formats/errors.ts";
import { didYouMean, unknownName } from "../../formats/suggest.ts";
import { decodeText } from "../../formats/text.ts";
import { displayPath, readUserFile } from "../../host/files.ts";
import { type Inputs, publicName, single } from "../../settings/input.ts";
import { isUnset, parseInput } from "../../settings/parse.ts";
import { type Wiring, wiringSettings } from "../../settings/run.ts";

const MAX_BYTES = 1024 * 1024;

export interface InventoryEntry {
  name: string;
  /** Only the id, for a board of a repository that this job does not build. */
  board: Pick<Board, "id">;
  wiring: Partial<Wiring>;
}

/** The inventory outlives any checkout, so a board's folder need not exist: its name is enough. */
function parseBoard(text: string): InventoryEntry["board"] {
  const id = path.win32.basename(text);
  const board = knownBoard(id);
  const builtIn = allBoards().flatMap((each) => [each.id, ...each.aliases]);
  if (board ?? (isBoardPath(text) || !didYouMean(id, builtIn))) return board ?? { id };
  throw new UserError(`${unknownName("board", text, builtIn)} For a board of your own, write ./${text}.`);
}

const ENTRY_KEYS = new Map(
  Object.entries({ board: single("What it is.", parseBoard), ...wiringSettings } as Inputs).map(
    ([key, input]) => [publicName(key), { key, input }],
  ),
);

const inventorySchema = z.strictObject({ rigs: z.record(z.string(), z.record(z.string(), z.unknown())) });

export function parseInventory(source: string, file: string): InventoryEntry[] {
  let document: unknown;
  try {
    document = parse(source.replace(/\r\n?/g, "\n"), { schema: "failsafe", merge: true, logLevel: "error" });
  } catch (error) {
    throw new UserError(`${displayPath(file)} is not valid YAML. ${messageOf(error)}`);
  }
  const rigs = inventorySchema.safeParse(document).data?.rigs;
  if (!rigs) {
    throw new UserError(
      `${displayPath(file)} must hold only "rigs:", with a name for each board under it and "key: value" lines under each name.`,
    );
  }
  return Object.entries(rigs).map(([name, keys]) => {
    const where = `${displayPath(file)}: ${name}`;
    const values: Record<string, unknown> = {};
    for (const [keyName, raw] of Object.entries(keys)) {
      const known = ENTRY_KEYS.get(keyName);
      if (!known) throw new UserError(`${where}: ${unknownName("key", keyName, [...ENTRY_KEYS.keys()])}`);
      if (!isUnset(raw))
        values[known.key] = parseInput(known.input, raw, path.dirname(file), `${where}: ${keyName}`);
    }
    const { board, ...wiring } = values as Partial<Wiring> & Partial<Pick<InventoryEntry, "board">>;
    if (!board) throw new UserError(`${where} does not say what it is. Add "board", such as "board: imx93".`);
    return { name, board, wiring };
  });
}

/** The file that was named, or else the user's or the machine's, if there is one. */
export function findInventory(named: string | undefined): string | undefined {
  const folders = [process.env.XDG_CONFIG_HOME || path.join(os.homedir(), ".config"), "/etc"];
  return named ?? folders.map((folder) => path.join(folder, "et-cm33", "inventory.yml")).find(fs.existsSync);
}

export function readInventory(file: string): InventoryEntry[] {
  return parseInventory(decodeText(readUserFile(file, "inventory", MAX_BYTES)), file);
}
