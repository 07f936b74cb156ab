import fs from "node:fs";
import type { Board } from "../boards/boards.ts";
import { UserError } from "../formats/errors.ts";
import { unknownName } from "../formats/suggest.ts";
import { displayPath } from "../host/files.ts";
import { type RigSettings, type ROUTES, type Wiring, wiringSettings } from "../settings/run.ts";
import { findInventory, type InventoryEntry, readInventory } from "./inventory.ts";
import type { Route } from "./route.ts";

type Via = (typeof ROUTES)[number];

/** One board and its connections, or an emulator. */
export interface Rig extends Wiring {
  /** Its name in the inventory, or else the board's id. */
  name: string;
  board: Board;
  via: Via;
  sshKey?: string;
  lockTimeout?: number;
}

function isGiven(value: unknown): boolean {
  return Array.isArray(value) ? value.length > 0 : value !== undefined;
}

function rigOf(board: Board, settings: RigSettings, entry?: InventoryEntry): Rig {
  const keys = Object.keys(wiringSettings) as (keyof Wiring)[];
  const wiring = Object.fromEntries(
    keys.map((key) => [key, isGiven(settings[key]) ? settings[key] : (entry?.wiring[key] ?? settings[key])]),
  ) as Wiring;
  const via = wiring.via ?? (board.via[0] as Via);
  if (!board.via.includes(via))
    throw new UserError(
      `The ${board.id} board does not run via ${via}. Valid values: ${board.via.join(", ")}.`,
    );
  const { sshKey, lockTimeout } = settings;
  return { ...wiring, name: entry?.name ?? board.id, board, via, sshKey, lockTimeout };
}

function namedEntry(name: string, board: Board, file: string | undefined): InventoryEntry {
  if (file === undefined) {
    throw new UserError(
      `"rig" is ${name}, and this machine has no inventory. Write ~/.config/et-cm33/inventory.yml: see docs/hardware.md.`,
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
  return (via ?? board.via[0]) === "qemu";
}

function isWiredByHand({ boardHost, probe, serialPort }: RigSettings): boolean {
  return [boardHost, probe, serialPort].some(isGiven);
}

function listedEntries(board: Board, { inventory, via }: RigSettings): InventoryEntry[] {
  const file = findInventory(inventory);
  return (file === undefined ? [] : readInventory(file)).filter(
    (entry) => entry.board === board && (via === undefined || via === (entry.wiring.via ?? via)),
  );
}

/** The rigs that may serve, of which any free one will do. Inputs beat the inventory. */
export function candidateRigs(board: Board, settings: RigSettings): Rig[] {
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

/** What a job must hold alone. Two names for one board share at least one of these. */
export function resourcesOf({ via, board, boardHost, sshJump, probe, serialPort }: Rig): string[] {
  if (via === "qemu") return [];
  const port =
    serialPort === undefined
      ? []
      : [`port ${fs.existsSync(serialPort) ? fs.realpathSync(serialPort) : serialPort}`];
  if (via !== "remoteproc")
    return [`probe ${probe?.replace(/^0+/, "").toUpperCase() ?? `of ${board.id}`}`, ...port];
  const hops = [sshJump, boardHost].map((hop) =>
    typeof hop === "object" ? `${hop.host.toLowerCase()}:${hop.port ?? 22}` : hop,
  );
  return [`host ${hops.filter(Boolean).join(" ")}`, ...port];
}

export async function routeOf(rig: Rig): Promise<Route> {
  if (rig.via === "qemu") return (await import("./qemu.ts")).qemuRoute(rig.board);
  if (rig.via === "remoteproc") return (await import("./remoteproc/remoteproc.ts")).remoteprocRoute(rig);
  return (await import("./probe/probe.ts")).probeRoute(rig, rig.via);
}
