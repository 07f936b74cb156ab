// Every way to run firmware. No other code asks which one it has.
import type { Board } from "../../boards/boards.ts";
import type { SystemTool } from "../../host/system-tools.ts";
import type { EmulatorSettings, Via } from "../../settings/routes.ts";
import { hostResources, probeResources } from "../rigs/resources.ts";
import type { Rig } from "../rigs/rig.ts";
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
  /** For an emulator of a real board: whether a pipeline uses it without being asked. */
  isAvailable?: (settings: EmulatorSettings) => Promise<boolean>;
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
    open: async ({ board }) => (await import("./qemu.ts")).qemuRoute(board),
  },
  emulator: {
    isEmulator: true,
    locks: () => [],
    tools: [],
    isAvailable: () => Promise.resolve(true),
    computesNpu: true,
    open: async ({ board }, settings) =>
      (await import("./emulator/emulator.ts")).emulatorRoute(board, settings),
  },
  remoteproc: {
    isEmulator: false,
    locks: hostResources,
    tools: [{ tool: "ssh", purpose: "reaches a board that is not this machine", optional: true }],
    open: async (rig) => (await import("./remoteproc/remoteproc.ts")).remoteprocRoute(rig),
  },
  jlink: probeRow(async () => (await import("./probe/jlink.ts")).jlink),
  linkserver: probeRow(async () => (await import("./probe/linkserver.ts")).linkserver),
};

export function defaultVia(board: Board): Via {
  return board.via[0] as Via;
}

/** False for a board that exists only as an emulator. */
export function isRealBoard(board: Board): boolean {
  return board.via.some((via) => !ROUTE_TABLE[via as Via].isEmulator);
}
