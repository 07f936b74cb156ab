import type { Board } from "../boards/boards.ts";
import type { Via } from "../settings/routes.ts";
import type { Wiring } from "../settings/run.ts";

/** One board and its connections, or an emulator. */
export interface Rig extends Wiring {
  /** Its name in the inventory, or else the board's id. */
  name: string;
  board: Board;
  via: Via;
  sshKey?: string;
  lockTimeout?: number;
}
