import { StringDecoder } from "node:string_decoder";
import { readBoardRules } from "../../boards/board-rules.ts";
import type { Board } from "../../boards/boards.ts";
import type { Elf } from "../../formats/elf.ts";
import { findPython } from "../../host/python.ts";
import type { EmulatorSettings } from "../../settings/routes.ts";
import type { CodePlace } from "../../report/run/outcome.ts";
import { describePlace, symbolise } from "../symbols.ts";
import { routeData } from "../board-data.ts";
import { TraceHistory } from "../remoteproc/trace.ts";
import { BeyondEmulator, FirmwareEnded, FirmwareReset, type Route, type Target } from "../route.ts";
import { withAbsences } from "./absences.ts";
import { emulatorPython } from "./environment.ts";
import { type Emulator, type Ending, type Setup, startEmulator, type Turn } from "./process.ts";
import { setupFor } from "./setup.ts";

const KERNEL_LINES = 100;

/** What the turns so far have shown. */
interface Progress {
  latest?: Turn;
  kernelLog: string[];
}

const decode = (base64: string): Buffer => Buffer.from(base64, "base64");

async function errorFor({ kind, message, pc, lr }: Ending, elf: Elf): Promise<Error> {
  const place: CodePlace = { register: "PC", address: pc };
  const caller: CodePlace = { register: "LR", address: lr };
  if (kind === "reset") return new FirmwareReset();
  if (kind === "not-modelled") return new BeyondEmulator(message, [place, caller]);
  const places = await symbolise(elf, [place, caller]);
  // After a wild jump, only the caller says where it came from.
  const where = places
    .slice(0, places[0]?.function ? 1 : 2)
    .map(describePlace)
    .join(", and ");
  return new FirmwareEnded(kind === "halted" ? 0 : 1, `${message} ${where}.`);
}

/** Joins what each turn printed. */
function consoleOf({ trace }: Setup): Pick<Target, "loss"> & { add: (printed: Buffer) => string } {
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
  progress: Progress,
  explain: (ending: Ending) => Promise<Error>,
): Target {
  const { add, ...output } = consoleOf(setup);
  const received: Buffer[] = [];
  let text = "";
  return {
    ...output,
    silenceHint: `The console is ${setup.trace ? "the trace buffer" : "LPUART2, as the ELF has no trace buffer"}.`,
    async read() {
      if (progress.latest?.ending) throw await explain(progress.latest.ending);
      const turn = await emulator.ask("advance");
      progress.latest = turn;
      progress.kernelLog = [...progress.kernelLog, ...(turn.rpmsg?.kernelLog ?? [])].slice(0, KERNEL_LINES);
      received.push(...(turn.rpmsg?.received ?? []).map(decode));
      for (const printed of turn.printed) text = add(decode(printed));
      return text;
    },
    send: async (data) => {
      await emulator.ask("type", { data });
    },
    readMemory: async ({ address, size }) => decode(await emulator.ask("read", { address, size })),
    writeMemory: async (address, data) => {
      await emulator.ask("write", { address, data });
    },
    messages: setup.kernel && {
      isOpen: () => progress.latest?.rpmsg?.isOpen ?? false,
      send: (data) => emulator.ask("send", { data }),
      receive: () => received.splice(0),
    },
    calls: setup.calls && {
      start: async (address, values) => {
        await emulator.ask("call", { function: address, values });
      },
      result: () => progress.latest?.result ?? undefined,
    },
    pending: () =>
      progress.latest ? (progress.latest.pending ?? undefined) : setup.stimuli && "No stimulus has played.",
    instructions: () => progress.latest?.printedAt ?? 0,
    clock: () => progress.latest ?? { seconds: 0, work: 0 },
    timing: () => progress.latest?.timing ?? undefined,
  };
}

export function emulatorRoute(board: Board, settings: EmulatorSettings): Route {
  const chip = { rules: readBoardRules(board), ...routeData(board, "emulator") };
  let python: string | undefined;
  return {
    mailbox: "read-write",
    playsStimuli: true,
    callsFunctions: true,
    examine: async () => [
      { name: "Python", ok: true, detail: (await findPython(settings.python)).executable },
    ],
    async run(trial, journal, watch) {
      const setup = { ...setupFor(trial, chip), calls: trial.calls };
      python ??= await emulatorPython(settings);
      const emulator = startEmulator(python, setup);
      const progress: Progress = { kernelLog: [] };
      try {
        const watched = await watch(
          targetOf(emulator, setup, progress, (ending) => errorFor(ending, trial.elf)),
        );
        const hasCrashed = progress.latest?.ending?.kind === "crashed";
        const result = withAbsences(watched, progress.latest?.absences, hasCrashed);
        const problem = progress.latest?.npuProblem;
        if (!problem || result.verdict === "pass" || !("message" in result)) return result;
        return { ...result, message: `${String(result.message)}\nThe NPU stopped: ${problem}.` };
      } finally {
        await emulator.kill();
        journal("Kernel", progress.kernelLog.join("\n"));
        journal("Emulator", `The core ran ${progress.latest?.instructions ?? 0} instructions.`);
      }
    },
  };
}
