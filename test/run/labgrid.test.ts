// labgrid's real coordinator and exporter, with the simulated boards behind them.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { stringify } from "yaml";
import { createRunner } from "../support/act.ts";
import { buildBoardRunner, buildForeignFirmware } from "../support/board/firmware.ts";
import { type SimulatedImx93, startImx93 } from "../support/board/imx93.ts";
import { type Lab, startLab, startPowerSwitch } from "../support/board/lab.ts";
import { type SimulatedRt700, startRt700 } from "../support/board/rt700.ts";
import { cliJson } from "../support/cli.ts";
import { scratch } from "../support/files.ts";
import { startGitHub } from "../support/github.ts";
import { expectVerdict, type Inputs, processesWith, startRun } from "./support.ts";

const eventually = (check: () => unknown) => vi.waitFor(check, { timeout: 300_000, interval: 50 });
const expectReleased = (lab: Lab) => eventually(() => expect(lab.history.at(-1)).toMatch(/place released$/));

describe("an i.MX 93 in a rack", () => {
  let board: SimulatedImx93;
  let power: Awaited<ReturnType<typeof startPowerSwitch>>;
  let lab: Lab;
  let elf: string;

  beforeAll(async () => {
    board = await startImx93();
    power = await startPowerSwitch(async (isOn) => {
      if (isOn) await board.powerOn();
      // It takes a while to boot.
      board.sshd.link.isUp = false;
      if (isOn) setTimeout(() => (board.sshd.link.isUp = true), 1000);
    });
    const resources = {
      NetworkService: { address: "127.0.0.1", port: board.sshd.port, username: os.userInfo().username },
      NetworkPowerPort: power.resource,
    };
    lab = await startLab({
      "evk-0": { tags: { board: "imx93", rack: "0" } },
      "evk-1": { tags: { board: "imx93", rack: "1" }, resources },
    });
    elf = buildForeignFirmware("imx93", "Hello\n");
  });
  beforeEach(async () => {
    await board.powerOn();
    Object.assign(power.outlet, { isOn: true, changes: [] });
    lab.history.length = 0;
  });
  afterAll(() => Promise.all([lab.stop(), board.stop(), power.stop()]));

  const start = (inputs: Inputs = {}, env: NodeJS.ProcessEnv = {}) =>
    startRun(
      {
        elf,
        board: "imx93",
        expect: "Hello",
        "labgrid-place": "evk-1",
        "ssh-known-hosts": board.sshd.knownHost,
        ...inputs,
      },
      { env: { ...board.env, ...lab.env, ...env } },
    );
  /** A job that holds the place, and whose firmware runs. */
  async function startHolder(env: NodeJS.ProcessEnv = {}) {
    const job = start({ expect: "Never", timeout: 900 }, env);
    await eventually(async () =>
      expect((await board.state()).events.filter((event) => event === "start")).toHaveLength(2),
    );
    return job;
  }

  test("is found by its tags, switched on, power-cycled after an error, and left as it was", async () => {
    power.outlet.isOn = board.sshd.link.isUp = false;
    const job = start({ "labgrid-place": "board=imx93" });
    await eventually(() => expect(board.sshd.link.refusals).toBeGreaterThan(0));
    await board.set({ storage: "corrupt" });
    const result = await job.done;
    expectVerdict(result, "pass");
    expect(result.json).toMatchObject({ rig: "evk-1", runs: [{ earlierErrors: [expect.any(String)] }] });
    expect(power.outlet.changes).toEqual(["on", "off", "on", "off"]);
    await expectReleased(lab);
  });

  test("goes to one job at a time, and a cancelled one releases it before it exits", async () => {
    const holder = await startHolder({
      GITHUB_REPOSITORY: "team/app",
      GITHUB_RUN_ID: "77",
      GITHUB_JOB: "hil",
    });
    // On another machine, whose locks are its own.
    const waiter = start({}, { ET_CM33_LOCK_DIR: scratch() });
    await eventually(() => expect(waiter.seen.stderr).toMatch(/evk-1 is held by \S*team.app:run-77:hil/));
    holder.kill("SIGINT");
    await holder.done;
    expect(fs.readdirSync(board.env.ET_CM33_LOCK_DIR)).toEqual([]);
    expectVerdict(await waiter.done, "pass");
    await expectReleased(lab);
    expect(lab.history.map((line) => line.split(" ")[2])).toEqual([
      "acquired",
      "released",
      "acquired",
      "released",
    ]);
    expect(await lab.client("reservations")).toBe("");
    expect(power.outlet.changes).toEqual([]);
  });

  test("is released after SIGKILL; if the releaser is killed too, by this machine's next job", async () => {
    (await startHolder()).kill("SIGKILL");
    await expectReleased(lab);
    await board.whenFree();
    await board.powerOn();
    const mark = scratch();
    const holder = await startHolder({ LAB_MARK: mark });
    const releaser = processesWith("et_cm33_lab", "cmdline").filter((pid) =>
      processesWith(`LAB_MARK=${mark}`).includes(pid),
    );
    expect(releaser).toHaveLength(1);
    process.kill(Number(releaser[0]), "SIGKILL");
    holder.kill("SIGKILL");
    const elsewhere = await start({ "lock-timeout": 0 }, { ET_CM33_LOCK_DIR: scratch() }).done;
    expectVerdict(elsewhere, "error", "evk-1 is held by");
    expectVerdict(await start().done, "pass");
  });

  test("that a colleague takes away ends the run, with the core stopped and the power left alone", async () => {
    const holder = await startHolder();
    await lab.client("-pevk-1", "release", "--kick");
    expectVerdict(await holder.done, "error", "Someone has taken the place evk-1");
    await board.whenFree();
    expect([(await board.state()).state, power.outlet.changes]).toEqual(["offline", []]);
  });

  test("a coordinator that goes away ends the run and the wait, and gets the release once it is back", async () => {
    const holder = await startHolder();
    const waiter = start();
    await eventually(() => expect(waiter.seen.stderr).toContain("Waiting for a board"));
    lab.setLink(false);
    const result = await holder.done;
    expectVerdict(result, "error", "went away, so this job has lost evk-1");
    expect(result.stderr).toContain("not released yet");
    expectVerdict(await waiter.done, "error", "went away during the wait");
    expectVerdict(
      await start().done,
      "error",
      `Cannot reach the labgrid coordinator at 127.0.0.1:${lab.port}`,
    );
    expect(lab.history).toHaveLength(1);
    lab.setLink(true);
    await expectReleased(lab);
  });

  test("hil.yml runs on it, through the action and an exporter that alone can reach it", async () => {
    const service = { address: "127.0.0.1", port: board.sshd.port, username: os.userInfo().username };
    const [github, rack] = await Promise.all([
      startGitHub(),
      startLab(
        { far: { tags: { board: "imx93" }, resources: { NetworkService: service } } },
        { isolated: true },
      ),
    ]);
    onTestFinished(() => (github.close(), rack.stop()));
    const repository = scratch({
      ".github/workflows/hardware.yml": stringify({
        on: "push",
        jobs: {
          hardware: {
            uses: "org/et-cm33/.github/workflows/hil.yml@v1",
            with: { board: "imx93", "labgrid-place": "board=imx93" },
            secrets: { "ssh-key": "${{ secrets.KEY }}" },
          },
        },
      }),
      "et-cm33.yml": stringify({ version: 1, expect: "Hello", "ssh-known-hosts": board.sshd.knownHost }),
    });
    const { bundle } = (await cliJson(["package-firmware", "--board=imx93", "--elf", elf])).json;
    const job = github.startRun({ workflow: "hardware.yml" });
    github.addArtifact(job.run, "et-cm33-bundle-imx93", { [path.basename(bundle)]: fs.readFileSync(bundle) });
    const { code, log, outputs } = await createRunner().run({
      repository,
      payload: job.payload,
      env: { ...job.env, ...rack.env, ET_CM33_LOCK_DIR: scratch() },
      secrets: { GITHUB_TOKEN: job.token, KEY: board.key.private },
      ports: [github.port, rack.port, rack.sshd.port],
      path: [rack.bin],
    });
    expect([code, outputs.verdict], log).toEqual([0, "pass"]);
    expect(rack.history).toEqual([
      expect.stringMatching(`^far: place acquired by .*:run-${job.run.id}:`),
      "far: place released",
    ]);
  });

  test.each<[Inputs, RegExp]>([
    [{ "labgrid-place": "board=imx95" }, /No place .* has board=imx95[^]*evk-1 board=imx93 rack=1/],
    [{ "labgrid-place": "evk-0" }, /evk-0 lacks \*\/evk-0\/\*\. Start its exporter/],
  ])("%j is refused at once", async (inputs, message) => {
    expectVerdict(await start(inputs).done, "error", message);
  });
});

describe("an RT700 on an isolated exporter", () => {
  let board: SimulatedRt700;
  let lab: Lab;
  let env: NodeJS.ProcessEnv;

  beforeAll(async () => {
    board = await startRt700();
    await board.powerOn();
    const RawSerialPort = { port: board.device(), speed: 115_200 };
    // As the exporter announces a J-Link that udev has shown it.
    const usb = { host: "127.0.0.1", path: "1-2", busnum: 1, devnum: 5, vendor_id: 0x1366, model_id: 0x1020 };
    const tty = `class/tty/${path.basename(board.device())}`;
    const sys = scratch({
      "bus/usb/devices/1-2/serial": `${board.serial}\n`,
      [`${tty}/serial`]: `${board.serial}\n`,
      [`${tty}/device/uevent`]: "",
    });
    lab = await startLab(
      { "mcu-link": { resources: { RawSerialPort } }, "j-link": { resources: { NetworkUSBDebugger: usb } } },
      { tools: board.bin, sys, isolated: true },
    );
    env = { ...lab.env, PATH: `${lab.bin}:${process.env.PATH}`, ET_CM33_LOCK_DIR: scratch() };
  });
  afterAll(() => Promise.all([lab.stop(), board.stop()]));

  test("is flashed there through the probe that has its console, and every byte crosses ser2net", async () => {
    const { elf, model } = await buildBoardRunner("rt700");
    const inventory = scratch({
      "lab.yml": "rigs:\n  rack:\n    board: rt700\n    via: linkserver\n    labgrid-place: mcu-link\n",
    });
    const result = await startRun({ elf, model, inventory: path.join(inventory, "lab.yml") }, { env }).done;
    expectVerdict(result, "pass", "1,000 values");
    expect(board.state.calls[0]).toContain(`--probe ${board.serial}`);
    await expectReleased(lab);
  });

  test("doctor finds a J-Link there, and a cancelled flash ends there", async () => {
    const { stdout } = await cliJson(["doctor", "--board=rt700", "--labgrid-place=j-link"], { env });
    expect(stdout).toMatch(
      new RegExp(`JLinkExe on 127.0.0.1[^]*"ok",\\s*"detail": ".*number: ${board.serial}`),
    );
    Object.assign(board.state, { fault: "hang", calls: [] });
    const elf = buildForeignFirmware("rt700", "Hello\n");
    const job = startRun({ elf, board: "rt700", "labgrid-place": "j-link" }, { env });
    await eventually(() =>
      expect(board.state.calls).toEqual([expect.stringContaining(`-USB ${board.serial}`)]),
    );
    const tools = () => processesWith(path.join(board.bin, "JLinkExe"), "cmdline");
    const folder = fs.readlinkSync(`/proc/${tools()[0]}/cwd`);
    job.kill("SIGTERM");
    await eventually(() => expect([tools(), fs.existsSync(folder)]).toEqual([[], false]));
    await expectReleased(lab);
  });
});
