import type { Board } from "../../boards/boards.ts";
import type { UserError } from "../../formats/errors.ts";

/** A failure that a tool's output shows. */
export interface Symptom {
  sign: RegExp;
  /** The cause and the cure. */
  message: string;
  kind: new (message: string) => UserError;
}

export interface Invocation {
  args: string[];
  /** Files to write in the working folder first. */
  files?: Record<string, string | Uint8Array>;
  /** A file of this machine that `args` names. */
  reads?: string;
}

/** A probe's command-line program. Its working folder holds the firmware as FIRMWARE_FILE. */
export interface ProbeTool {
  name: string;
  program: string;
  /** Where its installer puts it, off PATH. */
  folders: string[];
  installHint: string;
  flash(board: Board, probe: string | undefined, folder: string): Invocation;
  /** Resets the chip and lets it run. */
  reset(board: Board, probe: string | undefined): Invocation;
  /** Lists the probes, and leaves the target alone. */
  list: Invocation;
  /** Matches a line of that list. */
  listedProbe: RegExp;
  /** Where the output turns from connecting to writing. */
  downloadStart: RegExp;
  /** Whether the output proves that the flash holds the firmware. */
  showsDownload(output: string): boolean;
  /** Where it turns from connecting to resetting. */
  resetStart?: RegExp;
  /** Proves the reset, for a tool that says so. */
  resetEnd?: RegExp;
  /** The first that matches is the cause. */
  symptoms: Symptom[];
}

export const FIRMWARE_FILE = "firmware.elf";

export const BUSY_PROBE = "The probe is in use by another program. Close the debugger or IDE that has it.";
export const NO_TARGET =
  "The probe cannot reach the chip. Check the board's power, its jumpers and the debug cable; if firmware has shut off the debug port, boot in ISP mode once.";
