import fs from "node:fs";
import path from "node:path";
import { memoryHolding, readBoardRules } from "../../../boards/board-rules.ts";
import { type Board, boardPath } from "../../../boards/boards.ts";
import { FirmwareError } from "../../../formats/errors.ts";
import { formatAddress } from "../../../formats/units.ts";
import { forwardSlashes, withScratchFolder } from "../../../host/files.ts";
import type { EmulatorSettings } from "../../../settings/routes.ts";
import type { Trial } from "../../trial.ts";
import { routeData, type RunData } from "../board-data.ts";
import { BeyondEmulator, FirmwareEnded, FirmwareReset, type Route, type Target } from "../route.ts";
import { provideRenode } from "./installation.ts";
import { type Monitor, startMonitor } from "./monitor.ts";
import { offlinePlatform } from "./platform.ts";

type RenodeData = NonNullable<RunData["renode"]>;

/** The core and its timer run at one rate, so that a cycle is an instruction. */
const MEGAHERTZ = 100;
/** Short, as Renode is very slow while firmware polls the UART for the host's next bytes. */
const TURN_SECONDS = 0.002;
const SYSTICK_VALUE = "0xE000E018";
const NPU_MARK = "et-cm33 reached";
const RESET_MARK = "et-cm33 reset";
/** An address with a tag is one that the platform knows, and answers with 0. */
const UNKNOWN_ADDRESS =
  /sysbus: \[\w+: (0x\w+)[^\]]*\] (Read|Write)\w+ (?:from|to) non existing peripheral at (0x[\dA-F]+)/;
const ABORT = /\[ERROR\].*(?:CPU abort|lockup).*/i;

const quoted = (file: string): string => JSON.stringify(forwardSlashes(file));

/** Writes what a probe would, and returns the commands that load it. */
function loadCommands({ board, elf, writes }: Trial, folder: string): string[] {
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

function setupCommands(trial: Trial, data: RenodeData, platform: string, folder: string): string[] {
  const { core, nvic, uart } = data;
  const npuHooks = data.npuEntries.flatMap((name) => {
    const symbol = trial.elf.symbol(name);
    const hook = `self.WarningLog('${NPU_MARK} ${name} %d %d' % (pc, self.LR.RawValue)); self.IsHalted = True`;
    return symbol?.defined ? `${core} AddHook ${symbol.address} "${hook}"` : [];
  });
  return [
    "mach create",
    `machine LoadPlatformDescription ${quoted(platform)}`,
    ...data.commands,
    "logLevel 2",
    "emulation SetAdvanceImmediately true",
    `emulation SetGlobalQuantum "${TURN_SECONDS}"`,
    `${core} PerformanceInMips ${MEGAHERTZ}`,
    `${nvic} Frequency ${MEGAHERTZ * 1e6}`,
    // Otherwise the timer stands still during a turn.
    `sysbus AddWatchpointHook ${SYSTICK_VALUE} DoubleWord Read "cpu.SyncTime()"`,
    ...loadCommands(trial, folder),
    `${core} VectorTableOffset ${readBoardRules(trial.board).vectorTable ?? 0}`,
    `${uart} CreateFileBackend ${quoted(path.join(folder, "console"))} true`,
    `macro reset "echo '${RESET_MARK}'"`,
    ...npuHooks,
  ];
}

function withoutNpu(how: string): string {
  return `Renode has no model of the NPU, so no outputs were computed. ${how} Only a board can take it further.`;
}

function endingIn(line: string): Error | undefined {
  const [, name, entry, caller] = new RegExp(`${NPU_MARK} (\\w+) (\\d+) (\\d+)`).exec(line) ?? [];
  if (name !== undefined)
    return new BeyondEmulator(
      withoutNpu(
        `The firmware started, the driver prepared the model, and the run stopped on entering ${name}().`,
      ),
      [
        { register: "PC", address: Number(entry) },
        { register: "LR", address: Number(caller) },
      ],
    );
  const [, pc, access, address] = UNKNOWN_ADDRESS.exec(line) ?? [];
  if (address !== undefined)
    return new BeyondEmulator(
      `The firmware ${access === "Read" ? "read" : "wrote to"} ${formatAddress(Number(address))}, which Renode does not model.`,
      [{ register: "PC", address: Number(pc) }],
    );
  if (line === RESET_MARK) return new FirmwareReset();
  return ABORT.test(line)
    ? new FirmwareEnded(1, `The core stopped. Renode says: ${line.replace(/^.*?\] /, "")}`)
    : undefined;
}

function targetOf(
  monitor: Monitor,
  { core, uart }: RenodeData,
  folder: string,
  warnings: Set<string>,
): Target {
  let ending: Error | undefined;
  let text = "";
  let printedAt = 0;
  return {
    silenceHint: `The console is ${uart}. Renode's warnings are in run.log.`,
    instructions: () => printedAt,
    async read() {
      if (ending) throw ending;
      const lines = await monitor.run(`emulation RunFor "${TURN_SECONDS}"`, `${core} ExecutedInstructions`);
      for (const line of lines) {
        ending ??= endingIn(line);
        if (/\[(WARNING|ERROR)\]/.test(line) && warnings.size < 1000) warnings.add(line.replace(/^\S+ /, ""));
      }
      // Renode runs on to the end of the turn, and what the firmware prints after such an access is no evidence.
      if (ending instanceof BeyondEmulator && lines.some((line) => UNKNOWN_ADDRESS.test(line))) throw ending;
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

export async function renodeRoute(board: Board, settings: EmulatorSettings): Promise<Route> {
  const data = routeData(board, "renode");
  const renode = await provideRenode(settings);
  const source = boardPath(board, data.platform) ?? path.join(renode.root, data.platform);
  return {
    mailbox: "write",
    instructionsPerCycle: 1,
    examine: () => Promise.resolve([{ name: "Renode", ok: fs.existsSync(source), detail: source }]),
    run: (trial, journal, watch) =>
      withScratchFolder(async (folder) => {
        const commands = setupCommands(trial, data, offlinePlatform(source, renode.root, folder), folder);
        const monitor = startMonitor(renode, folder);
        const warnings = new Set<string>();
        try {
          await monitor.run(...commands);
          const result = await watch(targetOf(monitor, data, folder, warnings));
          const hasNpu =
            trial.descriptor?.npu !== undefined || data.npuEntries.some((name) => trial.elf.symbol(name));
          if (result.verdict === "pass" && hasNpu)
            throw new BeyondEmulator(
              withoutNpu("The firmware printed what was expected before it started the NPU."),
            );
          return result;
        } finally {
          await monitor.kill();
          journal("Renode", [...warnings].join("\n"));
        }
      }),
  };
}
