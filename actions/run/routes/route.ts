// What every way of loading firmware has in common.
import { FirmwareError, UserError } from "../../formats/errors.ts";
import type { Trial } from "../trial.ts";

/** The rig failed in a way that another attempt may cure. Any other UserError is final. */
export class RigError extends UserError {}

/** The board or its probe is not there, as when it is still starting after a power cycle. */
export class BoardAbsent extends RigError {}

/** The firmware reset the machine, or exited through semihosting. */
export class FirmwareEnded extends FirmwareError {
  readonly exitCode: number;

  constructor(exitCode: number) {
    super(
      exitCode === 0 ? "The firmware exited or reset the core." : `The firmware exited with ${exitCode}.`,
    );
    this.exitCode = exitCode;
  }
}

export interface Range {
  address: number;
  size: number;
}

/** A core that has been started. */
export interface Target {
  /** All that it has printed so far. Throws when the core or the link is gone. */
  read(): Promise<string> | string;
  /** Why the console may have lost lines, if it may have. */
  loss?(): string | undefined;
  /** What to look at when it prints nothing. */
  silenceHint: string;
  /** Whether `read` can return text from before the start. */
  mayBeStale?: boolean;
  /** Whether it comes over a UART, where garbage is the rig's fault. */
  isWire?: boolean;
  /** Settles when the start is complete, if that is later than the first read. The time limit counts from then. */
  started?: Promise<unknown>;
  send?(bytes: Uint8Array): Promise<void> | void;
  readMemory?(range: Range): Promise<Uint8Array>;
}

/** What happened, for run.log. */
export type Journal = (title: string, text: string) => void;

/** One thing that `doctor` looked at. */
export interface RigCheck {
  name: string;
  ok: boolean;
  detail: string;
}

export interface Route {
  /** Whether the host can put a request in the core's memory before it starts, and take the reply from there. */
  mailbox: "read-write" | "write" | "none";
  /** Loads and starts the firmware, and lets `watch` judge it. `watch` gets no target when there is no console. */
  run<Result extends { verdict: string }>(
    trial: Trial,
    journal: Journal,
    watch: (target: Target | undefined) => Promise<Result>,
  ): Promise<Result>;
  /** The checks that come before loading, with nothing written to the board. */
  examine(needs: Pick<Trial, "areas" | "usesNpu">): Promise<RigCheck[]>;
}
