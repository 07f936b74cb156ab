// Every way to run firmware. No other code asks which one it has.
import type { Board } from "../boards/boards.ts";
import { UserError } from "../formats/errors.ts";
import { unknownName } from "../formats/suggest.ts";
import type { SystemTool } from "../host/system-tools.ts";
import { type EmulatorSettings, ROUTES, type Via } from "../settings/routes.ts";
import { hostResources, probeResources } from "./resources.ts";
import type { Rig } from "./rig.ts";
import type { ProbeTool } from "./probe/tool.ts";
import type { Route } from "./route.ts";

export interface RouteRow {
  /** An emulator needs no wiring, and never stands for a board. */
  isEmulator: boolean;
  /** What a job must hold alone while it runs. */
  locks: (rig: Rig) => string[];
  /** The programs that it needs from the operating system. */
  tools: { tool: SystemTool; purpose: string; optional?: boolean }[];
  /** Without "serial-port" there is nothing to judge by. */
  consoleIsSerial?: boolean;
  /** For an emulator: whether it can run a model on the board's NPU. */
  computesNpu?: boolean;
  /** Imports the route's code, so that a run pays only for its own. */
  open: (rig: Rig, settings: EmulatorSettings) => Promise<Route>;
}

function probeRow(loadTool: () => Promise<ProbeTool>): RouteRow {
  return {
    isEmulator: false,
    locks: probeResources,
    tools: [],
    consoleIsSerial: true,
    open: async (rig) => (await import("./probe/probe.ts")).probeRoute(rig, await loadTool()),
  };
}

export const ROUTE_TABLE: Record<Via, RouteRow> = {
  qemu: {
    isEmulator: true,
    locks: () => [],
    tools: [{ tool: "qemu-system-arm", purpose: "runs the qemu board" }],
    open: async ({ board }, settings) => (await import("./qemu.ts")).qemuRoute(board, settings),
  },
  emulator: {
    isEmulator: true,
    locks: () => [],
    tools: [],
    computesNpu: true,
    open: async ({ board }, settings) =>
      (await import("./emulator/emulator.ts")).emulatorRoute(board, settings),
  },
  renode: {
    isEmulator: true,
    locks: () => [],
    tools: [{ tool: "zstd", purpose: "unpacks Renode", optional: true }],
    open: async ({ board }, settings) => (await import("./renode/renode.ts")).renodeRoute(board, settings),
  },
  remoteproc: {
    isEmulator: false,
    locks: hostResources,
    tools: [{ tool: "ssh", purpose: "reaches a board that is not this machine", optional: true }],
    open: async (rig) => (await import("./remoteproc/remoteproc.ts")).remoteprocRoute(rig),
  },
  jlink: probeRow(async () => (await import("./probe/jlink.ts")).jlink),
  linkserver: probeRow(async () => (await import("./probe/linkserver.ts")).linkserver),
  pyocd: probeRow(async () => (await import("./probe/pyocd.ts")).pyocd),
};

function routesOf(board: Board): Via[] {
  const unknown = board.via.find((via) => !Object.hasOwn(ROUTE_TABLE, via));
  if (unknown === undefined) return board.via as Via[];
  throw new UserError(`The board.json of the ${board.id} board: ${unknownName("via", unknown, ROUTES)}`);
}

export function defaultVia(board: Board): Via {
  return routesOf(board)[0] as Via;
}

/** False for a board that exists only as an emulator. */
export function isRealBoard(board: Board): boolean {
  return routesOf(board).some((via) => !ROUTE_TABLE[via].isEmulator);
}
