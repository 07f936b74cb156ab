import fs from "node:fs";
import path from "node:path";
import { memoryHolding, readBoardRules } from "../../boards/board-rules.ts";
import { type Board, boardPath } from "../../boards/boards.ts";
import { FirmwareError } from "../../formats/errors.ts";
import { formatAddress } from "../../formats/units.ts";
import { forwardSlashes, withScratchFolder } from "../../host/files.ts";
import type { EmulatorSettings } from "../../settings/routes.ts";
import type { Start } from "../start.ts";
import { routeData, type RunData } from "../board-data.ts";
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
    ...hookCommands(trial.elf, data),
  ];
}

function targetOf(monitor: Monitor, { core, uart }: RenodeData, folder: string, log: RenodeLog): Target {
  let text = "";
  let printedAt = 0;
  return {
    silenceHint: `The console is ${uart}. run.log lists the peripherals that Renode only stubs.`,
    instructions: () => printedAt,
    async read() {
      if (log.ending) throw log.ending;
      const lines = await monitor.run(`emulation RunFor "${TURN_SECONDS}"`, `${core} ExecutedInstructions`);
      for (const line of lines) log.add(line);
      const latest = fs.readFileSync(path.join(folder, "console"), "utf8");
      if (latest !== text) printedAt = Number(lines.findLast((line) => /^0x[\dA-F]+$/.test(line)));
      return (text = latest);
    },
    async send(bytes) {
      const file = path.join(folder, "input");
      fs.writeFileSync(file, bytes);
      const script = `import System; uart = self.Machine['sysbus.${uart}']; [uart.WriteChar(byte) for byte in System.IO.File.ReadAllBytes(System.Environment.GetEnvironmentVariable('TMPDIR') + '/input')]`;
      await monitor.run(`python "${script}"`);
    },
  };
}

export function renodeRoute(board: Board, settings: EmulatorSettings): Route {
  const data = routeData(board, "renode");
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
        const log = new RenodeLog();
        try {
          await monitor.run(...commands);
          const result = await watch(targetOf(monitor, data, folder, log));
          if (result.verdict === "pass") {
            // Renode runs on to the end of a turn, and what the firmware prints after an ending is no evidence.
            if (log.ending) throw log.ending;
            if (trial.descriptor?.npu !== undefined || log.hasUsedNpu)
              throw withoutNpu("The firmware printed what was expected, but it depends on the NPU.");
          }
          // The firmware's timer moves only between turns, so its own figures are too coarse.
          return { ...result, cycles: log.slowestInference, inferenceSeconds: undefined };
        } finally {
          await monitor.kill();
          journal("Renode", log.summary());
        }
      }),
  };
}
