import type { Board } from "../../boards/boards.ts";
import { UserError } from "../../formats/errors.ts";
import { unknownName } from "../../formats/suggest.ts";
import { displayPath } from "../../host/files.ts";
import type { PythonSettings } from "../../host/python.ts";
import { type RigSettings, type Wiring, wiringSettings } from "../../settings/run.ts";
import { defaultVia, ROUTE_TABLE } from "../table.ts";
import { findInventory, type InventoryEntry, readInventory } from "./inventory.ts";
import type { Rig } from "../rig.ts";

type Settings = RigSettings & PythonSettings;

function isGiven(value: unknown): boolean {
  return Array.isArray(value) ? value.length > 0 : value !== undefined;
}

function rigOf(board: Board, settings: Settings, entry?: InventoryEntry): Rig {
  const keys = Object.keys(wiringSettings) as (keyof Wiring)[];
  const wiring = Object.fromEntries(
    keys.map((key) => [key, isGiven(settings[key]) ? settings[key] : (entry?.wiring[key] ?? settings[key])]),
  ) as Wiring;
  const via = wiring.via ?? defaultVia(board);
  if (!board.via.includes(via))
    throw new UserError(
      `The ${board.id} board does not run via ${via}. Valid values: ${board.via.join(", ")}.`,
    );
  const { sshKey, lockTimeout } = settings;
  const labgridPlace = ROUTE_TABLE[via].isEmulator ? undefined : wiring.labgridPlace;
  const name = entry?.name ?? board.id;
  return { ...wiring, labgridPlace, name, board, via, sshKey, lockTimeout, python: settings };
}

function namedEntry(name: string, board: Board, file: string | undefined): InventoryEntry {
  if (file === undefined) {
    throw new UserError(
      `"rig" is ${name}, and this machine has no inventory. Write ~/.config/et-cm33/inventory.yml: see docs/guide/hardware.md.`,
    );
  }
  const entries = readInventory(file);
  const entry = entries.find((candidate) => candidate.name.toLowerCase() === name.toLowerCase());
  if (!entry)
    throw new UserError(
      `${displayPath(file)}: ${unknownName(
        "rig",
        name,
        entries.map(({ name }) => name),
      )}`,
    );
  if (entry.board !== board)
    throw new UserError(
      `The rig ${entry.name} is a ${entry.board.id}, and the firmware is for ${board.id}. Choose another rig.`,
    );
  return entry;
}

function isEmulated(board: Board, { via }: RigSettings): boolean {
  return ROUTE_TABLE[via ?? defaultVia(board)].isEmulator;
}

function isWiredByHand({ boardHost, probe, serialPort, labgridPlace }: RigSettings): boolean {
  return [boardHost, probe, serialPort, labgridPlace].some(isGiven);
}

function listedEntries(board: Board, { inventory, via }: RigSettings): InventoryEntry[] {
  const file = findInventory(inventory);
  return (file === undefined ? [] : readInventory(file)).filter(
    (entry) => entry.board === board && (via === undefined || via === (entry.wiring.via ?? via)),
  );
}

/** The rigs that may serve, of which any free one will do. Inputs beat the inventory. */
export function candidateRigs(board: Board, settings: Settings): Rig[] {
  if (isEmulated(board, settings)) return [rigOf(board, settings)];
  if (settings.rig !== undefined)
    return [rigOf(board, settings, namedEntry(settings.rig, board, findInventory(settings.inventory)))];
  const entries = isWiredByHand(settings) ? [] : listedEntries(board, settings);
  return entries.length > 0
    ? entries.map((entry) => rigOf(board, settings, entry))
    : [rigOf(board, settings)];
}

/** Whether the settings or the inventory say that there is something to run on. */
export function isAttached(board: Board, settings: RigSettings): boolean {
  if (isEmulated(board, settings) || isWiredByHand(settings)) return true;
  if (settings.rig !== undefined) return findInventory(settings.inventory) !== undefined;
  return listedEntries(board, settings).length > 0;
}
