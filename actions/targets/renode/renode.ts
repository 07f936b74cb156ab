import fs from "node:fs";
import path from "node:path";
import { memoryHolding, readBoardRules } from "../../boards/board-rules.ts";
import { type Board, boardPath } from "../../boards/boards.ts";
import { FirmwareError } from "../../formats/errors.ts";
import { formatAddress } from "../../formats/units.ts";
import { forwardSlashes, withScratchFolder } from "../../host/files.ts";
import { stopwatch } from "../../host/progress.ts";
import type { EmulatorSettings } from "../../settings/routes.ts";
import type { Start } from "../start.ts";
import { routeData, type RunData } from "../board-data.ts";
import { Replay, Replays, type StoppedCore } from "../emulator/replay.ts";
import type { Route, Target } from "../route.ts";
import { isRenodeInstalled, provideRenode } from "./installation.ts";
import { hookCommands, RenodeLog, withoutNpu } from "./log.ts";
import { type Monitor, startMonitor } from "./monitor.ts";
import { offlinePlatform } from "./platform.ts";

type RenodeData = NonNullable<RunData["renode"]>;

/** Of the core and of its timer. */
const MEGAHERTZ = 100;
/** Short, as Renode is very slow while firmware polls the UART for the host's next bytes. */
const TURN_SECONDS = 0.002;
/** After a silence, Renode runs this share of it at once. */
const [SILENCE_SHARE, MOST_TURNS] = [16, 100];
const HEXADECIMAL = /^0x[\dA-F]+$/i;
/** For Renode's Python, as no quoting would take every path. */
const IN_FOLDER = "System.Environment.GetEnvironmentVariable('TMPDIR')";
const quoted = (file: string): string => JSON.stringify(forwardSlashes(file));

/** Writes what a probe would, and returns the commands that load it. */
function loadCommands({ board, elf, writes }: Start, folder: string): string[] {
  const segments = elf.segments
    .filter(({ loadable, fileSize }) => loadable && fileSize > 0)
    .map((segment) => ({ address: segment.loadAddress, data: elf.segmentBytes(segment) }));
  return [...segments, ...writes].map(({ address, data }, index) => {
    if (!memoryHolding(readBoardRules(board).memory, { address, size: data.length }))
      throw new FirmwareError(
        `The firmware loads at ${formatAddress(address)}, where the board has no room for it. "check-firmware" says more.`,
      );
    const file = path.join(folder, `load-${index}.bin`);
    fs.writeFileSync(file, data);
    return `sysbus LoadBinary ${quoted(file)} ${address}`;
  });
}

function setupCommands(trial: Start, data: RenodeData, platform: string, folder: string): string[] {
  const { core, nvic, uart } = data;
  return [
    "mach create",
    `machine LoadPlatformDescription ${quoted(platform)}`,
    ...data.commands,
    "logLevel 2",
    "emulation SetAdvanceImmediately true",
    `emulation SetGlobalQuantum "${TURN_SECONDS}"`,
    `${core} PerformanceInMips ${MEGAHERTZ}`,
    `${nvic} Frequency ${MEGAHERTZ * 1e6}`,
    ...loadCommands(trial, folder),
    `${core} VectorTableOffset ${readBoardRules(trial.board).vectorTable ?? 0}`,
    `${uart} CreateFileBackend ${quoted(path.join(folder, "console"))} true`,
  ];
}

/** The core, halted by the hook at the start of an inference. */
async function stoppedCore(monitor: Monitor, core: string, folder: string): Promise<StoppedCore> {
  const lines = await monitor.run(
    ...Array.from({ length: 15 }, (_, index) => `${core} GetRegister ${index}`),
  );
  return {
    registers: lines.filter((line) => HEXADECIMAL.test(line)).map(Number),
    async read({ address, size }) {
      const bus = "self.Machine.SystemBus";
      await monitor.run(
        `python "import System; System.IO.File.WriteAllBytes(${IN_FOLDER} + '/page', ${bus}.ReadBytes(${address}, ${size}, True))"`,
      );
      return fs.readFileSync(path.join(folder, "page"));
    },
  };
}

function targetOf(
  monitor: Monitor,
  { core, uart }: RenodeData,
  folder: string,
  log: RenodeLog,
  replay: Replay,
  megahertz: number | undefined,
): Target {
  const onHost = stopwatch();
  let text = "";
  let [printedAt, turns, spokeInTurn, isHalted] = [0, 0, 0, false];
  return {
    silenceHint: `The console is ${uart}. run.log lists the peripherals that Renode only stubs.`,
    instructions: () => printedAt,
    clock: () => ({ seconds: turns * TURN_SECONDS + replay.cycles / (MEGAHERTZ * 1e6), work: onHost() }),
    timing: () => replay.counts && { ...replay.counts, megahertz: megahertzIn(text) ?? megahertz },
    async read() {
      if (log.ending) throw await log.ending;
      if (replay.isRunning) {
        await replay.advance();
        return text;
      }
      if (isHalted) await monitor.run(`${core} IsHalted false`);
      const count = Math.min(MOST_TURNS, Math.ceil((1 + turns - spokeInTurn) / SILENCE_SHARE));
      const lines = await monitor.run(
        `emulation RunFor "${(count * TURN_SECONDS).toFixed(3)}"`,
        `${core} ExecutedInstructions`,
      );
      turns += count;
      for (const line of lines) log.add(line);
      const latest = fs.readFileSync(path.join(folder, "console"), "utf8");
      if (latest !== text)
        [printedAt, spokeInTurn] = [Number(lines.findLast((line) => HEXADECIMAL.test(line))), turns];
      isHalted = replay.entry !== undefined && log.hasEnteredInference;
      if (isHalted) await replay.start(await stoppedCore(monitor, core, folder));
      return (text = latest);
    },
    async send(bytes) {
      spokeInTurn = turns;
      fs.writeFileSync(path.join(folder, "input"), bytes);
      const script = `import System; uart = self.Machine['sysbus.${uart}']; [uart.WriteChar(byte) for byte in System.IO.File.ReadAllBytes(${IN_FOLDER} + '/input')]`;
      await monitor.run(`python "${script}"`);
    },
  };
}

/** The board's rate, as our runner reports it. An app does not. */
function megahertzIn(console: string): number | undefined {
  const hertz = Number(/^et-cm33 time .*\bhz=(\d+)/m.exec(console)?.[1]);
  return hertz > 0 ? hertz / 1e6 : undefined;
}

export function renodeRoute(board: Board, settings: EmulatorSettings): Route {
  const data = routeData(board, "renode");
  const addresses = data.otherAddresses && [...readBoardRules(board).memory, ...data.otherAddresses];
  const replays = new Replays(settings);
  return {
    mailbox: "write",
    instructionsPerCycle: 1,
    examine: async () => {
      const detail = isRenodeInstalled(settings)
        ? (await provideRenode(settings)).root
        : "the first run downloads it";
      return [{ name: "Renode", ok: true, detail }];
    },
    run: (trial, journal, watch) =>
      withScratchFolder(async (folder) => {
        const renode = await provideRenode(settings);
        const source = boardPath(board, data.platform) ?? path.join(renode.root, data.platform);
        const commands = setupCommands(trial, data, offlinePlatform(source, renode.root, folder), folder);
        const monitor = startMonitor(renode, folder);
        const log = new RenodeLog({ elf: trial.elf, addresses });
        const replay = new Replay(replays, trial, journal);
        try {
          await monitor.run(...commands, ...hookCommands(trial.elf, data, replay.entry !== undefined));
          const result = await watch(
            targetOf(monitor, data, folder, log, replay, trial.descriptor?.coreMegahertz),
          );
          if (result.verdict === "pass") {
            // Renode runs on to the end of a turn, and what the firmware prints after an ending is no evidence.
            if (log.ending) throw await log.ending;
            if (trial.descriptor?.npu !== undefined || log.hasUsedNpu)
              throw withoutNpu("The firmware printed what was expected, but it depends on the NPU.");
          }
          // The firmware's timer moves only between turns, so its own figures are too coarse.
          return { ...result, cycles: log.slowestInference, inferenceSeconds: undefined };
        } finally {
          await Promise.all([monitor.kill(), replay.close()]);
          journal("Renode", log.summary());
        }
      }),
  };
}
