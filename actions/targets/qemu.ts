import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import type { Duplex } from "node:stream";
import type { Board } from "../boards/boards.ts";
import { FirmwareError } from "../formats/errors.ts";
import { lastLines } from "../formats/text.ts";
import { withScratchFolder } from "../host/files.ts";
import { requireTool } from "../host/system-tools.ts";
import { collect, SOCKET_DESCRIPTOR, startTethered, type Tethered } from "../host/tethered.ts";
import { routeData } from "./board-data.ts";
import { GdbStub } from "./gdb-stub.ts";
import { FirmwareEnded, FirmwareReset, RigError, type Route } from "./route.ts";
import { printsRecords } from "../formats/descriptor.ts";
import type { Start } from "./start.ts";

/** As `-icount shift=0` sets it, on any machine. */
const INSTRUCTIONS_PER_SECOND = 1e9;

/** Files have fixed names in QEMU's working folder: its options give commas a meaning. */
function qemuArguments(machine: string, trial: Start, stubAddress: string): string[] {
  return [
    ...["-machine", machine, "-kernel", "firmware.elf", "-nodefaults", "-display", "none"],
    // A reset stops the machine, which the stub reports.
    ...["-no-reboot", "-no-shutdown", "-S", "-gdb", "chardev:stub"],
    ...["-chardev", `socket,id=stub,${stubAddress}`],
    // Time follows the instruction count, so that cycle counts repeat.
    ...["-icount", "shift=0"],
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
  use: (socket: Duplex) => void,
): Promise<Tethered> {
  if (process.platform !== "win32") {
    const qemu = launch(`fd=${SOCKET_DESCRIPTOR}`);
    if (qemu.socket) use(qemu.socket);
    return qemu;
  }
  const server = net.createServer({ noDelay: true }).once("connection", use);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { address, port } = server.address() as net.AddressInfo;
  const qemu = launch(`host=${address},port=${port},nodelay=on`);
  void qemu.exited.then(() => server.close());
  return qemu;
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

export function qemuRoute(board: Board): Route {
  const { machine } = routeData(board, "qemu");
  return {
    mailbox: "read-write",
    instructionsPerSecond: INSTRUCTIONS_PER_SECOND,
    examine: () => Promise.resolve([{ name: "QEMU", ok: true, detail: requireTool("qemu-system-arm") }]),
    run: (trial, journal, watch) =>
      withScratchFolder(async (folder) => {
        const program = requireTool("qemu-system-arm");
        fs.writeFileSync(path.join(folder, "firmware.elf"), trial.elf.bytes);
        for (const { name, data } of trial.writes) fs.writeFileSync(path.join(folder, `${name}.bin`), data);
        let stub: GdbStub | undefined;
        const launch = (address: string): Tethered =>
          startTethered(program, qemuArguments(machine, trial, address), { cwd: folder, withSocket: true });
        const qemu = await startConnected(launch, (socket) => (stub = new GdbStub(socket)));
        let output = "";
        qemu.stdout.setEncoding("utf8").on("data", (chunk: string) => (output += chunk));
        // Semihosting prints on stderr, among QEMU's own messages.
        const messages = collect(qemu.stderr);
        const printed = (): string => output + messages().replace(/^qemu(-system-arm)?: .*\n/gm, "");
        let exitCode: number | undefined;
        let isAllRead = false;
        void qemu.exited.then((code) => (exitCode = code));
        try {
          return await watch({
            silenceHint: "The console is the first UART. Check that the firmware is linked for this board.",
            send: (bytes) => void qemu.stdin.write(bytes),
            readMemory: async (range) => (await stub?.read(range)) ?? new Uint8Array(),
            writeMemory: async (address, data) => stub?.write(address, data),
            read() {
              if (stub?.hasShutDown && isAllRead) throw new FirmwareReset();
              if (exitCode !== undefined && isAllRead) throw endingOf(exitCode, messages());
              isAllRead = exitCode !== undefined || stub?.hasShutDown === true;
              // Writing its core dump can delay QEMU's exit.
              if (messages().includes("R15=")) throw endingOf(-1, messages());
              return printsRecords(trial.descriptor) ? output : printed();
            },
          });
        } finally {
          await qemu.kill();
          journal("QEMU", messages().replace(/^.*has no peer\n/gm, ""));
        }
      }),
  };
}
