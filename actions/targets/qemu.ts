import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import type { Duplex } from "node:stream";
import { setImmediate as nextTick, setTimeout as sleep } from "node:timers/promises";
import type { Board } from "../boards/boards.ts";
import { FirmwareError } from "../formats/errors.ts";
import type { Range } from "../formats/ranges.ts";
import { lastLines } from "../formats/text.ts";
import { withScratchFolder } from "../host/files.ts";
import { requireTool } from "../host/system-tools.ts";
import { collect, SOCKET_DESCRIPTOR, startTethered, type Tethered } from "../host/tethered.ts";
import { stopwatch } from "../host/progress.ts";
import type { EmulatorSettings } from "../settings/routes.ts";
import { Replay, Replays } from "./emulator/replay.ts";
import { routeData } from "./board-data.ts";
import { GdbStub } from "./gdb-stub.ts";
import { FirmwareEnded, FirmwareReset, RigError, type Route, type Target } from "./route.ts";
import { printsRecords } from "../formats/descriptor.ts";
import type { Start } from "./start.ts";

/** As `-icount shift=2` sets it, on any machine. The core counts as one of that many hertz. */
const INSTRUCTIONS_PER_SECOND = 250e6;
/** How long the core runs between two looks, in the host's time. */
const [SHORTEST_TURN_MS, LONGEST_TURN_MS] = [2, 20];
const SMALLEST_RAM = 0x4000;
const RESET_LOG = "resets.log";
/** The FPGA's counter of hundredths of a second. On any other machine, the host's time stands in. */
const CLOCKS: Partial<Record<string, number>> = {
  "mps2-an505": 0x50302014,
  "mps2-an521": 0x50302014,
};

/** Files have fixed names in QEMU's working folder: its options give commas a meaning. */
function qemuArguments(machine: string, trial: Start, stubAddress: string): string[] {
  return [
    ...["-machine", machine, "-kernel", "firmware.elf", "-nodefaults", "-display", "none"],
    // Not -no-reboot: that loses a reset which comes just as the core is stopped.
    ...["-d", "cpu_reset", "-D", RESET_LOG],
    ...["-S", "-gdb", "chardev:stub"],
    ...["-chardev", `socket,id=stub,${stubAddress}`],
    // Time follows the instruction count, so that cycle counts repeat.
    ...["-icount", "shift=2"],
    ...["-chardev", "stdio,id=console,mux=off,signal=off", "-serial", "chardev:console"],
    // Semihosting reaches the host's files, so firmware that has no use for it does not get it.
    ...(printsRecords(trial.descriptor) ? [] : ["-semihosting-config", "enable=on,target=native"]),
    ...trial.writes.flatMap(({ name, address }) => [
      "-device",
      `loader,file=${name}.bin,addr=${address},force-raw=on`,
    ]),
  ];
}

/** QEMU inherits its socket, so it opens no port. Windows cannot pass one on, and there it connects to us. */
async function startConnected(
  launch: (address: string) => Tethered,
): Promise<{ qemu: Tethered; socket: Duplex }> {
  const closed = (): Duplex => new net.Socket().destroy();
  if (process.platform !== "win32") {
    const qemu = launch(`fd=${SOCKET_DESCRIPTOR}`);
    return { qemu, socket: qemu.socket ?? closed() };
  }
  const server = net.createServer({ noDelay: true });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { address, port } = server.address() as net.AddressInfo;
  const qemu = launch(`host=${address},port=${port},nodelay=on`);
  const connected = once(server, "connection").then(([socket]) => socket as Duplex);
  const socket = await Promise.race([connected, qemu.exited.then(closed)]);
  server.close();
  return { qemu, socket };
}

function endingOf(exitCode: number, messages: string): Error {
  const lockup = /Lockup[^\n]*/.exec(messages)?.[0];
  if (lockup !== undefined) {
    const pc = /R15=([\da-f]{8})/.exec(messages)?.[1] ?? "unknown";
    return new FirmwareError(
      `The core locked up at PC=0x${pc}: it faulted with no usable fault handler. Check the vector table, and that the firmware is linked for this board.`,
    );
  }
  if (exitCode < 0 || exitCode > 125 || /^qemu-system-arm:(?! warning)/m.test(messages))
    return new RigError(`QEMU stopped:\n${lastLines(messages, 10)}`);
  return new FirmwareEnded(exitCode);
}

/** A RAM may end inside the range, which reads as zeros from there. */
async function readWhatThereIs(stub: GdbStub, { address, size }: Range): Promise<Uint8Array> {
  const pieces: Uint8Array[] = [];
  for (let at = address; at < address + size; at += SMALLEST_RAM)
    pieces.push(
      await stub.read({ address: at, size: SMALLEST_RAM }).catch(() => new Uint8Array(SMALLEST_RAM)),
    );
  return Buffer.concat(pieces);
}

/** Runs the core a turn at a time, so that no time passes for the firmware while the host is busy. */
class Turns {
  readonly #stub: GdbStub;
  readonly #replay: Replay;
  readonly #clock: number | undefined;
  #seconds = 0;
  #turnMs = SHORTEST_TURN_MS;
  #hasBegun = false;

  constructor(stub: GdbStub, replay: Replay, machine: string) {
    this.#stub = stub;
    this.#replay = replay;
    this.#clock = CLOCKS[machine];
  }

  get seconds(): number {
    return this.#seconds + this.#replay.cycles / INSTRUCTIONS_PER_SECOND;
  }

  /** The firmware has got something, and may soon answer. */
  hurry(): void {
    this.#turnMs = SHORTEST_TURN_MS;
  }

  async take(): Promise<void> {
    const [stub, replay] = [this.#stub, this.#replay];
    if (replay.isRunning) return replay.advance();
    if (!this.#hasBegun && replay.entry !== undefined) await stub.breakOnceAt(replay.entry);
    this.#hasBegun = true;
    stub.resume();
    await sleep(this.#turnMs);
    const registers = await stub.stop();
    if (this.#clock === undefined) this.#seconds += this.#turnMs / 1000;
    else {
      // Unprivileged code reads 0.
      const hundredths = (await stub.read({ address: this.#clock, size: 4 })).readUInt32LE();
      this.#seconds = Math.max(this.#seconds, hundredths / 100);
    }
    this.#turnMs = Math.min(LONGEST_TURN_MS, 2 * this.#turnMs);
    if (registers) await replay.start({ registers, read: (range) => readWhatThereIs(stub, range) });
  }
}

interface Signs {
  printed: () => string;
  messages: () => string;
  /** Grows with each reset of the core. */
  resets: () => number;
}

function targetOf(
  qemu: Tethered,
  stub: GdbStub,
  replay: Replay,
  machine: string,
  { printed, messages, resets }: Signs,
): Target {
  const turns = new Turns(stub, replay, machine);
  const onHost = stopwatch();
  let ending: Error | undefined;
  let resetsAtStart: Promise<number> | undefined;
  return {
    silenceHint: "The console is the first UART. Check that the firmware is linked for this board.",
    send(bytes) {
      qemu.stdin.write(bytes);
      turns.hurry();
    },
    readMemory: (range) => stub.read(range),
    writeMemory(address, data) {
      turns.hurry();
      return stub.write(address, data);
    },
    clock: () => ({ seconds: turns.seconds, work: onHost() }),
    timing: () => replay.counts && { ...replay.counts, megahertz: INSTRUCTIONS_PER_SECOND / 1e6 },
    async read() {
      if (ending) throw ending;
      try {
        // The stub answers only after the machine's own first resets.
        const known = await (resetsAtStart ??= stub.registers().then(resets));
        await turns.take();
        if (resets() > known) ending = new FirmwareReset();
      } catch (error) {
        if (!stub.isClosed) throw error;
        ending = endingOf(await qemu.exited, messages());
      }
      // What it printed before it stopped is in the pipe.
      await nextTick();
      return printed();
    },
  };
}

export function qemuRoute(board: Board, settings = {} as EmulatorSettings): Route {
  const { machine } = routeData(board, "qemu");
  const replays = new Replays(settings);
  return {
    mailbox: "read-write",
    instructionsPerSecond: INSTRUCTIONS_PER_SECOND,
    examine: () => Promise.resolve([{ name: "QEMU", ok: true, detail: requireTool("qemu-system-arm") }]),
    run: (trial, journal, watch) =>
      withScratchFolder(async (folder) => {
        const program = requireTool("qemu-system-arm");
        fs.writeFileSync(path.join(folder, "firmware.elf"), trial.elf.bytes);
        for (const { name, data } of trial.writes) fs.writeFileSync(path.join(folder, `${name}.bin`), data);
        const { qemu, socket } = await startConnected((address) =>
          startTethered(program, qemuArguments(machine, trial, address), { cwd: folder, withSocket: true }),
        );
        let output = "";
        qemu.stdout.setEncoding("utf8").on("data", (chunk: string) => (output += chunk));
        // Semihosting prints on stderr, among QEMU's own messages.
        const messages = collect(qemu.stderr);
        const printed = (): string =>
          output +
          (printsRecords(trial.descriptor) ? "" : messages().replace(/^qemu(-system-arm)?: .*\n/gm, ""));
        const replay = new Replay(replays, trial, journal);
        const resets = (): number => fs.statSync(path.join(folder, RESET_LOG)).size;
        try {
          return await watch(
            targetOf(qemu, new GdbStub(socket), replay, machine, { printed, messages, resets }),
          );
        } finally {
          await Promise.all([qemu.kill(), replay.close()]);
          journal("QEMU", messages().replace(/^.*has no peer\n/gm, ""));
        }
      }),
  };
}
