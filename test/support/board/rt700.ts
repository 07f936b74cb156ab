// A simulated RT700: stand-in probe tools, and a pseudo-terminal that carries the UART of QEMU's mps3-an524.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Elf } from "../../../actions/formats/elf.ts";
import { scratch, writeTree } from "../files.ts";
import { type Chip, jlinkExe, linkServer, type ProbeFault } from "./probe-tools.ts";

const VECTOR_TABLE = 0x28004000;
const QEMU = `-machine mps3-an524 -global sse-200.CPU0_FPU=on -global sse-200.CPU0_DSP=on -nodefaults -display none
  -chardev stdio,id=uart,signal=off -serial chardev:uart
  -device loader,file=vectors.bin,addr=0x10000000,force-raw=on -device loader,file=flash.elf,cpu-num=0`;

/** Each tool hands its command line to this process, and prints the answer. */
const TOOL = `#!/bin/sh
answer=$({ printf '%s\\n' "\${0##*/}" "$PWD" "$@"; echo; } | socat -t 600 - "UNIX-CONNECT:\${0%/*}/socket")
printf '%s\\n' "\${answer#?}"
exit "\${answer%"\${answer#?}"}"
`;

const AT_POWER_ON = {
  fault: undefined as ProbeFault | undefined,
  alwaysExitsZero: false,
  /** The tool reports a download, and the flash keeps what it had. */
  ignoresWrites: false,
  diesBeforeMain: false,
  /** What the line does to the firmware's output, and to the host's. */
  fromBoard: (bytes: Buffer): Buffer => bytes,
  toBoard: (bytes: Buffer): Buffer => bytes,
};

export async function startRt700() {
  const folder = scratch();
  const bin = writeTree(path.join(folder, "bin"), { JLinkExe: TOOL, LinkServer: TOOL });
  for (const tool of fs.readdirSync(bin)) fs.chmodSync(path.join(bin, tool), 0o755);
  const port = path.join(folder, "ttyACM0");
  const state = { ...AT_POWER_ON, calls: [] as string[] };
  let qemu: ChildProcessWithoutNullStreams | undefined;
  let line: ChildProcessWithoutNullStreams | undefined;
  let flash: Buffer | undefined;

  async function unplug() {
    const ended = line && once(line, "close");
    line?.kill();
    line = undefined;
    await ended;
  }

  /** The terminal starts as a real one does: with echo, and with line editing. */
  async function plugIn() {
    line = spawn("socat", [`PTY,link=${port}`, "STDIO"]);
    line.stdin.on("error", () => undefined);
    line.stdout.on("data", (bytes) => qemu?.stdin.write(state.toBoard(bytes)));
    while (!fs.existsSync(port)) await sleep(5);
  }

  const chip: Omit<Chip, "fault" | "alwaysExitsZero"> = {
    serial: "1066000123",
    async halt() {
      const ended = qemu && once(qemu, "close");
      qemu?.kill("SIGKILL");
      qemu = undefined;
      await ended;
    },
    write(elf) {
      if (!state.ignoresWrites) flash = elf;
    },
    async run() {
      if (!flash || state.diesBeforeMain) return;
      // This is the boot ROM's part: QEMU takes its vector table from another address.
      writeTree(folder, {
        "flash.elf": flash,
        "vectors.bin": new Elf(flash, "flash").bytesAt(VECTOR_TABLE, 64)!,
      });
      const started = (qemu = spawn("qemu-system-arm", QEMU.split(/\s+/), { cwd: folder }));
      started.stdin.on("error", () => undefined);
      started.stderr.resume();
      started.stdout.on("data", (bytes) => line?.stdin.write(state.fromBoard(bytes)));
      await Promise.race([
        once(started.stdout, "data"),
        once(started, "close").then(() => (qemu = undefined)),
      ]);
    },
  };

  const server = net.createServer({ allowHalfOpen: true }, (socket) => {
    let request = "";
    socket.on("error", () => undefined).on("data", (chunk) => (request += chunk));
    socket.on("end", async () => {
      const [tool, cwd, ...args] = request.trimEnd().split("\n") as [string, string, ...string[]];
      state.calls.push([tool, ...args].join(" "));
      if (state.fault === "hang") return void socket.unref();
      const { output, exitCode } = await (tool === "JLinkExe" ? jlinkExe : linkServer)(args, cwd, {
        ...chip,
        ...state,
      });
      socket.end(`${exitCode}${output.join("\r\n")}`);
    });
  });
  await once(server.listen(path.join(bin, "socket")), "listening");

  return {
    port,
    /** The terminal's own name. */
    device: () => fs.realpathSync(port),
    bin,
    serial: chip.serial,
    state,
    env: { PATH: `${bin}:${process.env.PATH}`, ET_CM33_LOCK_DIR: path.join(folder, "locks") },
    unplug,
    /** As a watchdog would. */
    restart: (whileHalted: () => unknown) => chip.halt().then(whileHalted).then(chip.run),
    /** Puts bytes on the line, as if the firmware had printed them. */
    print: (text: string) => line?.stdin.write(text),
    async powerOn() {
      await chip.halt();
      await unplug();
      await plugIn();
      flash = undefined;
      Object.assign(state, AT_POWER_ON, { calls: [] });
    },
    async stop() {
      await chip.halt();
      await unplug();
      server.close();
    },
  };
}

export type SimulatedRt700 = Awaited<ReturnType<typeof startRt700>>;
