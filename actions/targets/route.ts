// What every way of loading firmware has in common.
import { FirmwareError, UserError } from "../formats/errors.ts";
import type { Range } from "../formats/ranges.ts";
import type { Start } from "./start.ts";
import type { CodePlace } from "../report/run/outcome.ts";

/** The rig failed in a way that another attempt may cure. Any other UserError is final. */
export class RigError extends UserError {}

/** The board or its probe is not there, as when it is still starting after a power cycle. */
export class BoardAbsent extends RigError {}

/** Nothing more can come: the firmware exited through semihosting, or nothing can wake the core. */
export class FirmwareEnded extends FirmwareError {
  readonly exitCode: number;

  constructor(exitCode: number, message?: string) {
    super(message ?? (exitCode === 0 ? "The firmware exited." : `The firmware exited with ${exitCode}.`));
    this.exitCode = exitCode;
  }
}

/** The firmware reset the core. Whatever it printed before, that fails. */
export class FirmwareReset extends FirmwareEnded {
  constructor() {
    super(1, "The firmware reset the core.");
  }
}

/** An emulator cannot go on. That is final, and never a pass, whatever the console shows. */
export class BeyondEmulator extends UserError {
  /** The report adds the function, file and line of each. */
  readonly places: CodePlace[] | undefined;

  constructor(reason: string, places?: CodePlace[]) {
    super(reason);
    this.places = places;
  }
}

/** An app's messages, where they do not share the console. */
export interface MessageLink {
  /** Whether the app has announced itself. Nothing is sent before that. */
  isOpen(): Promise<boolean> | boolean;
  /** False when the app has no room for it yet. */
  send(message: Uint8Array): Promise<boolean> | boolean;
  /** What the app has sent since the last call. */
  receive(): Promise<Uint8Array[]> | Uint8Array[];
}

/** Calls into the firmware, as a debugger does. */
export interface CallLink {
  /** The function runs while the target is read. */
  start(address: number, values: number[]): Promise<void>;
  /** As of the last read: what it returned, if it has. Before the first call, defined once the firmware is held. */
  result(): number | undefined;
}

interface Counts {
  /** By the model of docs/reference/time.md. */
  cycles: number;
  instructions: number;
}

/** The core's own work in the slowest inference: no sleep, no handler and no other task. */
export interface Timing extends Counts {
  /** Absent where the emulator does not know the board's. */
  megahertz?: number;
  /** Of the first inference, for each of the method's own instructions. */
  steps: (Counts & { index: number })[];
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
  /** The core sees the bytes from now on. */
  writeMemory?(address: number, data: Uint8Array): Promise<void>;
  messages?: MessageLink;
  calls?: CallLink;
  /** What the stimuli still wait for. There is no pass before that. */
  pending?(): string | undefined;
  /** The core's instructions up to the console's last change. */
  instructions?(): number;
  /**
   * An emulator's own time as of the last read, in which every wait of a run is measured. `work` is about the
   * seconds that this has cost the host. Our own emulator derives that from counts, the same on every host.
   */
  clock?(): { seconds: number; work: number };
  /** Absent until an inference has ended. */
  timing?(): Timing | undefined;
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
  /** `write`: the host can fill the core's memory before a start. `read-write`: the target also reads and writes it. */
  mailbox: "read-write" | "write" | "none";
  playsStimuli?: boolean;
  /** Whether it honours `Start.calls`. */
  callsFunctions?: boolean;
  /** On an emulator, how many instructions the firmware's timer counts as one cycle. */
  instructionsPerCycle?: number;
  /** In its place, where the emulator ties instructions to time and the timer's rate is the board's. */
  instructionsPerSecond?: number;
  /** Loads and starts the firmware, and lets `watch` judge it. `watch` gets no target when there is no console. */
  run<Result extends { verdict: string }>(
    trial: Start,
    journal: Journal,
    watch: (target: Target | undefined) => Promise<Result>,
  ): Promise<Result>;
  /** The checks that come before loading, with nothing written to the board. `journal` gets what doctor's report shows. */
  examine(needs: Pick<Start, "areas" | "usesNpu">, journal?: Journal): Promise<RigCheck[]>;
}
