// The host's side of python/et_cm33_emulator/session.py.
import { createInterface } from "node:readline";
import type { Range } from "../../formats/ranges.ts";
import { lastLines } from "../../formats/text.ts";
import { productPath } from "../../host/product.ts";
import { collect, startTethered } from "../../host/tethered.ts";
import { RigError, type Timing } from "../route.ts";
import type { CallPlaces, Stimuli } from "../start.ts";
import type { Absences } from "./absences.ts";
import type { Load, Ram } from "./loader.ts";
import type { RpmsgPlaces } from "./rpmsg.ts";

export interface Setup {
  rams: Ram[];
  loads: Load[];
  vectorTable: number;
  /** Without one, the console is the UART. */
  trace?: Range;
  /** `table` is the address of the resource table's copy. */
  kernel?: { table: number; devices: RpmsgPlaces[] };
  stimuli?: Stimuli["world"];
  /** The addresses of the runner's two functions that show an inference. */
  profile?: { run: number; step: number };
  calls?: CallPlaces;
}

export interface Ending {
  kind: "not-modelled" | "crashed" | "reset" | "halted";
  message: string;
  pc: number;
  lr: number;
}

/** What happened while the core ran for a moment. Bytes are in base 64. */
export interface Turn {
  /** Each new state of the trace buffer, or the UART's new bytes. */
  printed: string[];
  /** The count of instructions at the last output. */
  printedAt: number;
  instructions: number;
  /** See `Target.clock`. */
  seconds: number;
  work: number;
  npuProblem: string | null;
  timing: Timing | null;
  /** The messages and the kernel's lines are this turn's. */
  rpmsg: { isOpen: boolean; received: string[]; kernelLog: string[] } | null;
  /** What the stimuli still wait for. */
  pending: string | null;
  absences: Absences | null;
  /** What the last call returned, once it has. */
  result: number | null;
  ending: Ending | null;
}

interface Requests {
  advance: () => Turn;
  read: (range: Range) => string;
  write: (load: Load) => null;
  type: (keys: { data: Uint8Array }) => null;
  send: (message: { data: Uint8Array }) => boolean;
  call: (call: { function: number; values: number[] }) => null;
}

export interface Emulator {
  /** Requests are served in order. */
  ask<Name extends keyof Requests>(
    name: Name,
    ...values: Parameters<Requests[Name]>
  ): Promise<ReturnType<Requests[Name]>>;
  kill(): Promise<void>;
}

function encode(message: unknown): string {
  return `${JSON.stringify(message, (_, value: unknown) => {
    if (typeof value !== "object" || value === null || !("data" in value)) return value;
    return { ...value, data: Buffer.from(value.data as Uint8Array).toString("base64") };
  })}\n`;
}

/** A module of the emulator, which talks a line of JSON at a time. */
export interface Peer {
  send(message: unknown): void;
  receive<Message>(): Promise<Message>;
  kill(): Promise<void>;
}

export function startPeer(python: string, module: string, setup: object): Peer {
  const child = startTethered(python, ["-E", "-B", "-m", module], {
    cwd: productPath("python"),
    // The NPU's matrices are small, and more threads would only spin.
    env: { OPENBLAS_NUM_THREADS: "1" },
  });
  const errors = collect(child.stderr);
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  child.stdin.write(encode(setup));
  return {
    send: (message) => void child.stdin.write(encode(message)),
    async receive<Message>() {
      const line = await lines.next();
      if (!line.done) return JSON.parse(line.value) as Message;
      const exitCode = await child.exited;
      throw new RigError(`The emulator stopped with exit code ${exitCode}:\n${lastLines(errors(), 10)}`);
    },
    kill: () => child.kill(),
  };
}

export function startEmulator(python: string, setup: Setup): Emulator {
  const peer = startPeer(python, "et_cm33_emulator", setup);
  return {
    ask(name, ...[values]) {
      peer.send([name, values ?? {}]);
      return peer.receive();
    },
    kill: () => peer.kill(),
  };
}
