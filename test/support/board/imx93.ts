// A simulated i.MX 93: a real sshd, a BusyBox shell, Linux's remoteproc (linux.py) and a core (core.py).
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";
import { findOnPath, tryRun } from "../../../actions/host/process.ts";
import { scratch, writeTree } from "../files.ts";
import { makeKey, startSshd } from "./sshd.ts";

export interface ReservedNode {
  name: string;
  address: number;
  size: number;
  kind: "no-map" | "reusable";
  status?: string;
  compatible?: string;
  /** The device whose memory-region names it. */
  user?: "remoteproc-cm33" | "ethosu" | "firmware/enclave";
}

const noMap = (name: string, address: number, size: number): ReservedNode => ({
  name: `${name}@${address.toString(16)}`,
  address,
  size,
  kind: "no-map",
});
/** Both of NXP's boards have these. */
export const RPMSG_NODES = [
  ...["0vring0", "0vring1", "1vring0", "1vring1"].map((name, index) =>
    noMap(`vdev${name}`, 0xa4000000 + index * 0x8000, 0x8000),
  ),
  noMap("vdevbuffer", 0xa4020000, 0x100000),
].map((node): ReservedNode => ({ ...node, user: "remoteproc-cm33" }));
const ETHOS_U = {
  name: "ethosu_region@A8000000",
  address: 0xa8000000,
  size: 0x8000000,
  user: "ethosu",
} as const;
export const STOCK_DEVICE_TREE: ReservedNode[] = [...RPMSG_NODES, { ...ETHOS_U, kind: "reusable" }];
export const PREPARED_DEVICE_TREE: ReservedNode[] = [
  ...RPMSG_NODES,
  { ...ETHOS_U, kind: "no-map" },
  noMap("model", 0xc0000000, 0x400000),
];

/** `start` and `stop` are writes to `state`; `memory`, `trace` and `npu` are opens; `dsp` is a write to the wrong core; `oops` is a second read of the trace. */
export type BoardEvent =
  "stop" | "start" | "firmware" | "upload" | "memory" | "trace" | "npu" | "dsp" | "oops";

const AT_POWER_ON = {
  state: "offline",
  useCount: 0,
  firmware: "rproc-imx-rproc-fw",
  coreName: "imx-rproc",
  coreCompatible: "fsl,imx93-cm33",
  reserved: PREPARED_DEVICE_TREE,
  reservationsHold: true,
  commandLine: "console=ttyLP0 clk-imx93.mcore_booted",
  npu: true,
  debugfs: true,
  /** Refuses `start` while running and `stop` while crashed. */
  oldKernel: false,
  /** Whether the loader zeroes the part of a segment that has no contents. Linux does; without it, a trace outlives its run. */
  zeroFills: true,
  storage: "fine" as "fine" | "full" | "read-only" | "corrupt",
  memoryWorks: true,
  diesBeforeMain: false,
  bootsLastImage: false,
  garblesTrace: false,
  messageDriver: "module" as "module" | "loaded" | "absent",
  /** Once its replies are read, as when the core stops. */
  channelCloses: false,
  events: [] as BoardEvent[],
  pauseAt: [] as BoardEvent[],
};

export type BoardState = typeof AT_POWER_ON;

const SCRIPTS = {
  sudo: '[ "$1" = -n ] || exit 1\nshift\nunset BOARD_USER\nexec "$@"',
  modprobe: '[ "$1" = rpmsg_char ] && echo > /sys/modprobe',
  // It runs the unit's own commands. "boot" starts what multi-user.target wants; "sleep" and "wake" go to and from sleep.target.
  systemctl: `units=/etc/systemd/system
case $1 in
  start) exec $(sed -n s/^ExecStart=//p "$units/$2") ;;
  stop) exec $(sed -n s/^ExecStop=//p "$units/$2") ;;
  boot) for unit in $(ls $units/multi-user.target.wants); do systemctl start "multi-user.target.wants/$unit"; done ;;
  sleep) for unit in $(ls $units/sleep.target.requires); do systemctl start "sleep.target.requires/$unit"; done ;;
  wake) for unit in $(ls $units/sleep.target.requires); do systemctl stop "sleep.target.requires/$unit"; done ;;
esac`,
};

function installPrograms(bin: string) {
  const busybox = findOnPath("busybox");
  if (!busybox) throw new Error("busybox is not on PATH. Run the tests with scripts/test.");
  for (const [name, script] of Object.entries(SCRIPTS))
    fs.chmodSync(path.join(writeTree(bin, { [name]: `#!/bin/sh\n${script}\n` }), name), 0o755);
  fs.copyFileSync(busybox, path.join(bin, "busybox"));
  for (const applet of execFileSync(busybox, ["--list"], { encoding: "utf8" }).trim().split("\n"))
    if (applet !== "busybox" && !(applet in SCRIPTS)) fs.symlinkSync("busybox", path.join(bin, applet));
  fs.symlinkSync("/usr/bin/python3", path.join(bin, "python3"));
}

export async function startImx93() {
  const folder = scratch();
  const root = path.join(folder, "root");
  installPrograms(path.join(root, "bin"));
  const isRoot = process.getuid?.() === 0;
  const script = path.join(import.meta.dirname, "linux.py");
  const linux = spawn(
    "unshare",
    ["--mount", ...(isRoot ? [] : ["--map-root-user"]), "/usr/bin/python3", "-B", script, folder],
    {
      stdio: ["pipe", "pipe", "inherit"],
    },
  );

  const waiting: ((state: BoardState & { files: string[] }) => void)[] = [];
  const hooks = new Map<BoardEvent, () => unknown>();
  const ended = once(linux, "exit");
  const send = (change: object) =>
    new Promise<BoardState & { files: string[] }>((resolve, reject) => {
      waiting.push(resolve);
      void ended.then(() =>
        reject(new Error("The simulated board has stopped. It needs /dev/fuse and mount namespaces.")),
      );
      linux.stdin.write(`${JSON.stringify(change)}\n`);
    });
  createInterface({ input: linux.stdout }).on("line", async (line) => {
    const message = JSON.parse(line);
    if (!message.paused) return waiting.shift()?.(message);
    const hook = hooks.get(message.paused);
    hooks.delete(message.paused);
    await hook?.();
    await send({ resume: true });
  });
  await send(AT_POWER_ON);

  /** Runs the command that follows it on the board. */
  const enter = [
    ...[
      "nsenter",
      "--target",
      String(linux.pid),
      "--mount",
      ...(isRoot ? [] : ["--user", "--preserve-credentials"]),
    ],
    ...["/usr/sbin/chroot", root],
  ];
  const profile = path.join(root, "profile");
  fs.writeFileSync(profile, "");
  const key = makeKey();
  const login = `exec ${enter.join(" ")} /bin/env -i PATH=/bin /bin/sh -c ". /profile; $SSH_ORIGINAL_COMMAND"`;
  const sshd = await startSshd(key.public, login);
  const inventory = path.join(folder, "inventory.yml");
  fs.writeFileSync(
    inventory,
    `rigs:\n  bench-1:\n    board: imx93\n    board-host: ${sshd.address}\n    ssh-known-hosts: "${sshd.knownHost}"\n`,
  );

  return {
    sshd,
    key,
    enter,
    /** Lists the board as `bench-1`. */
    inventory,
    /** All that run-firmware needs to find and use the board. */
    env: {
      ET_CM33_INVENTORY: inventory,
      ET_CM33_SSH_KEY: key.private,
      ET_CM33_LOCK_DIR: path.join(folder, "locks"),
    },
    state: () => send({}),
    set: (change: Partial<BoardState>) => send(change),
    /** Runs `hook` the next time that `event` happens, before it takes effect. */
    async at(event: BoardEvent, hook: () => unknown) {
      hooks.set(event, hook);
      await send({ pauseAt: [...hooks.keys()] });
    },
    /** Shell commands that each login runs first. `export BOARD_USER=1` makes it a user who is not root. */
    setProfile: (commands: string) => fs.writeFileSync(profile, commands),
    /** Writes DDR from outside, as U-Boot would. */
    writeMemory(address: number, data: Uint8Array) {
      const descriptor = fs.openSync(path.join(root, ".ddr"), "r+");
      fs.writeSync(descriptor, data, 0, data.length, address);
      fs.closeSync(descriptor);
    },
    /** Runs a shell command on the board, as root. */
    shell: (command: string) =>
      tryRun(enter[0], [...enter.slice(1), "/bin/env", "-i", "PATH=/bin", "/bin/sh", "-c", command]),
    hasWrittenMemory: () => fs.statSync(path.join(root, ".ddr")).blocks > 0,
    /** Waits until no job holds the board's own lock. */
    whenFree: () => once(spawn("flock", [path.join(root, "run/et-cm33.lock"), "true"]), "exit"),
    async powerOn(change: Partial<BoardState> & { keepsFiles?: boolean } = {}) {
      hooks.clear();
      Object.assign(sshd.link, { isUp: true, refusals: 0 });
      fs.writeFileSync(profile, "");
      await send({ ...AT_POWER_ON, ...change, losePower: true });
    },
    async stop() {
      sshd.close();
      linux.stdin.end();
      await ended;
    },
  };
}

export type SimulatedImx93 = Awaited<ReturnType<typeof startImx93>>;
