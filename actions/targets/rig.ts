import type { Board } from "../boards/boards.ts";
import type { PythonSettings } from "../host/python.ts";
import type { Via } from "../settings/routes.ts";
import type { Wiring } from "../settings/run.ts";
import type { Target } from "./route.ts";

export interface SerialPort {
  target: Target;
  /** Discards what has arrived, and what is still on its way. */
  drain(): Promise<void>;
  close(): void;
}

/** What a labgrid place adds to a rig, while this job holds it. */
export interface Place {
  /** Aborts when the board may have gone to another job. Its reason is the error. */
  lost: AbortSignal;
  /** The machine that has the probe, and the ssh command that reaches it. */
  exporter?: { name: string; shell: string[] };
  /** A command that connects ssh to the board. */
  sshProxy?: string[];
  /** In seconds, if this job switched the board on. */
  sincePowerOn?: () => number;
  /** Lets a command of the user's run labgrid-client as this job. */
  env: NodeJS.ProcessEnv;
  powerCycle?: () => Promise<unknown>;
  openConsole?: () => Promise<SerialPort>;
}

/** One board and its connections, or an emulator. */
export interface Rig extends Wiring {
  /** Its name in labgrid or the inventory, or else the board's id. */
  name: string;
  board: Board;
  via: Via;
  sshKey?: string;
  lockTimeout?: number;
  /** For installing labgrid. */
  python: PythonSettings;
  place?: Place;
}

/** One job's wish for one rig. */
export interface Claim {
  /** The rig, now held, or else who is in the way. */
  take(): Promise<Rig | string> | Rig | string;
  release(): Promise<void> | void;
}
