// QEMU and Renode count no cycles. So they stop where the first inference begins, and our own core runs it.
import type { Range } from "../../formats/ranges.ts";
import { UserError } from "../../formats/errors.ts";
import { log } from "../../host/log.ts";
import type { EmulatorSettings } from "../../settings/routes.ts";
import type { Journal, Timing } from "../route.ts";
import type { Start } from "../start.ts";
import { emulatorPython } from "./environment.ts";
import { type Peer, startPeer } from "./process.ts";

type Counts = Omit<Timing, "megahertz">;
type Message = { page: Range } | { cycles: number } | { counts: Counts } | { problem: string };

/** The other emulator, with its core at the entry of `et_cm33_model_run`. */
export interface StoppedCore {
  /** r0 to r14. */
  registers: number[];
  /** Zeros where there is no memory: the other emulator will fault there by itself. */
  read(range: Range): Promise<Uint8Array>;
}

/** The replay of one start. */
export class Replay {
  /** Where to stop. Undefined when there is nothing to time, or no more. */
  entry: number | undefined;
  counts: Counts | undefined;
  /** So far, while it is under way. They count against the time limit, as the inference may never end. */
  cycles = 0;
  readonly #step: number;
  readonly #series: Replays;
  readonly #model: object;
  readonly #journal: Journal;
  #running: { peer: Peer; core: StoppedCore } | undefined;

  constructor(series: Replays, { elf, writes, descriptor }: Start, journal: Journal) {
    this.#series = series;
    this.#journal = journal;
    this.#model = writes.find(({ name }) => name === "model")?.data ?? elf;
    this.#step = elf.symbol("et_cm33_step")?.address ?? 0;
    this.counts = series.done.get(this.#model);
    const isWanted = descriptor?.npu === undefined && !series.done.has(this.#model);
    this.entry = isWanted ? elf.symbol("et_cm33_model_run")?.address : undefined;
  }

  get isRunning(): boolean {
    return this.#running !== undefined;
  }

  async start(core: StoppedCore): Promise<void> {
    const setup = { registers: core.registers, run: this.entry, step: this.#step };
    this.entry = undefined;
    const python = await this.#series.python();
    if (python !== undefined)
      this.#running = { peer: startPeer(python, "et_cm33_emulator.replay", setup), core };
  }

  /** Runs for a moment. */
  async advance(): Promise<void> {
    while (this.#running) {
      const { peer, core } = this.#running;
      const message = await peer.receive<Message>();
      if ("page" in message) {
        peer.send(Buffer.from(await core.read(message.page)).toString("base64"));
      } else if ("cycles" in message) {
        this.cycles = message.cycles;
        peer.send(null);
        return;
      } else {
        if ("counts" in message) this.counts = message.counts;
        else this.#journal("Cycles", `The inference was not timed: ${message.problem}.`);
        this.#series.done.set(this.#model, this.counts);
        await this.close();
      }
    }
  }

  async close(): Promise<void> {
    await this.#running?.peer.kill();
    [this.#running, this.cycles] = [undefined, 0];
  }
}

/** What the starts on one route share: each model is timed once. */
export class Replays {
  readonly done = new WeakMap<object, Counts | undefined>();
  readonly #settings: EmulatorSettings;
  #python: Promise<string | undefined> | undefined;

  constructor(settings: EmulatorSettings) {
    this.#settings = settings;
  }

  /** The run itself needs none. Without one the figure is absent, and a limit on it is an error. */
  python(): Promise<string | undefined> {
    return (this.#python ??= emulatorPython(this.#settings).catch((error: unknown) => {
      if (!(error instanceof UserError)) throw error;
      log.warning(`Cycles are not counted. ${error.message}`);
      return undefined;
    }));
  }
}
