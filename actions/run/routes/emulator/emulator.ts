import { StringDecoder } from "node:string_decoder";
import { setTimeout as sleep } from "node:timers/promises";
import { type BoardRules, memoryHolding, readBoardRules } from "../../../boards/board-rules.ts";
import type { Board } from "../../../boards/boards.ts";
import type { Elf } from "../../../formats/elf.ts";
import { FirmwareError, UserError } from "../../../formats/errors.ts";
import { formatAddress } from "../../../formats/units.ts";
import type { EmulatorSettings } from "../../../settings/routes.ts";
import type { Trial } from "../../trial.ts";
import type { CodePlace } from "../../verdict/outcome.ts";
import { describePlace, symbolise } from "../../verdict/symbols.ts";
import { routeData } from "../board-data.ts";
import { traceBufferOf, TraceHistory } from "../remoteproc/trace.ts";
import { BeyondEmulator, FirmwareEnded, FirmwareReset, type Route, type Target } from "../route.ts";
import { emulatorPython } from "./environment.ts";
import { codeOf, loadsOf, ramsOf } from "./loader.ts";
import { type Emulator, type Ending, type Setup, startEmulator, type Turn } from "./process.ts";

const IDLE_MS = 20;
/** A long job of the NPU must not keep the host from its time limit. */
const PATIENCE_MS = 1000;

interface Chip {
  rules: BoardRules;
  linuxMemory: string;
}

function setupFor({ elf, areas, writes, exchange }: Trial, { rules, linuxMemory }: Chip): Setup {
  const { remoteproc, vectorTable } = rules;
  if (!remoteproc) throw new UserError('The emulator needs "remoteproc" in the board\'s checks.json.');
  const trace = exchange?.serialRequest ? undefined : traceBufferOf(elf);
  // As on a board, the trace is erased before the start.
  const erased = trace ? [{ address: trace.address, data: Buffer.alloc(trace.size) }] : [];
  const loads = [...erased, ...writes, ...loadsOf(elf, remoteproc)].map(({ address, data }) => ({
    address,
    data,
  }));
  const setup = {
    rams: ramsOf(elf, rules, linuxMemory, [...areas, ...(trace ? [trace] : [])]),
    loads,
    code: codeOf(elf),
    vectorTable: elf.section(remoteproc.bootSection)?.address ?? vectorTable ?? 0,
    trace,
  };
  const rams = setup.rams.map(({ origins, size }) => ({ name: "", origins, length: size }));
  const needed = [
    { name: "vector table", address: setup.vectorTable, size: 8 },
    ...(trace ? [{ name: "trace buffer", ...trace }] : []),
    ...areas,
  ];
  const stray = needed.find((range) => !memoryHolding(rams, range));
  if (stray)
    throw new FirmwareError(
      `The firmware's ${stray.name} at ${formatAddress(stray.address)} is in no memory of the board. "check-firmware" says more.`,
    );
  return setup;
}

async function errorFor({ kind, message, address, pc, lr }: Ending, elf: Elf, chip: Chip): Promise<Error> {
  const places: CodePlace[] = [
    { register: "PC", address: pc },
    { register: "LR", address: lr },
  ];
  if (kind === "reset") return new FirmwareReset();
  if (kind === "not-modelled") {
    const memory = address === null ? undefined : memoryHolding(chip.rules.memory, { address, size: 1 });
    const hint =
      memory?.name === chip.linuxMemory
        ? ` Linux owns that ${memory.name}: the firmware has only the areas of its "layout".`
        : "";
    return new BeyondEmulator(message + hint, places);
  }
  const where = (await symbolise(elf, places.slice(0, 1))).map(describePlace).join();
  return new FirmwareEnded(kind === "halted" ? 0 : 1, `${message} ${where}.`);
}

/** Joins what each turn printed. */
function consoleOf({ trace }: Setup): Pick<Target, "loss"> & { add(printed: Buffer): string } {
  if (trace) {
    const history = new TraceHistory();
    return { add: (snapshot) => history.add(snapshot), loss: () => history.loss(trace.size) };
  }
  const decoder = new StringDecoder();
  let text = "";
  return { add: (bytes) => (text += decoder.write(bytes)) };
}

function targetOf(
  emulator: Emulator,
  setup: Setup,
  explain: (ending: Ending) => Promise<Error>,
): Target & { latest(): Turn | undefined } {
  const output = consoleOf(setup);
  let text = "";
  let latest: Turn | undefined;
  let running: Promise<Turn> | undefined;
  return {
    silenceHint: `The console is ${setup.trace ? "the trace buffer" : "LPUART2, as the ELF has no trace buffer"}.`,
    loss: output.loss,
    latest: () => latest,
    async read() {
      if (latest?.ending) throw await explain(latest.ending);
      if (latest?.isIdle) await sleep(IDLE_MS);
      running ??= emulator.ask("advance");
      const turn = await Promise.race([running, sleep(PATIENCE_MS, undefined, { ref: false })]);
      if (!turn) return text;
      [latest, running] = [turn, undefined];
      for (const printed of turn.printed) text = output.add(Buffer.from(printed, "base64"));
      return text;
    },
    send: async (data) => void (await emulator.ask("type", { data })),
    readMemory: async ({ address, size }) =>
      Buffer.from(await emulator.ask("read", { address, size }), "base64"),
    writeMemory: async (address, data) => void (await emulator.ask("write", { address, data })),
    instructions: () => latest?.printedAt ?? 0,
  };
}

export async function emulatorRoute(board: Board, settings: EmulatorSettings): Promise<Route> {
  const chip = { rules: readBoardRules(board), ...routeData(board, "emulator") };
  const python = await emulatorPython(settings);
  return {
    mailbox: "read-write",
    instructionsPerCycle: 1,
    examine: () => Promise.resolve([{ name: "emulator", ok: true, detail: python }]),
    async run(trial, journal, watch) {
      const setup = setupFor(trial, chip);
      const emulator = startEmulator(python, setup);
      const target = targetOf(emulator, setup, (ending) => errorFor(ending, trial.elf, chip));
      try {
        const result = await watch(target);
        const problem = target.latest()?.npuProblem;
        if (!problem || result.verdict === "pass" || !("message" in result)) return result;
        return { ...result, message: `${String(result.message)}\nThe NPU stopped: ${problem}.` };
      } finally {
        await emulator.kill();
        journal("Emulator", `The core ran ${target.latest()?.instructions ?? 0} instructions.`);
      }
    },
  };
}
