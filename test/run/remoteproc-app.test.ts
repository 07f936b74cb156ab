// An app with messages on the simulated i.MX 93: under test, and then in service.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { readElf } from "../../actions/host/elf-file.ts";
import { buildBoardApp } from "../support/board/firmware.ts";
import { type SimulatedImx93, startImx93, STOCK_DEVICE_TREE } from "../support/board/imx93.ts";
import { cliJson } from "../support/cli.ts";
import { scratch } from "../support/files.ts";
import { standInMethod, standInPackage, writeStandInModel } from "../support/firmware.ts";
import { writeModel } from "../support/pte.ts";
import { expectVerdict, type Inputs, startRun } from "./support.ts";

const APP = `#include "et_cm33/app.h"
#include "et_cm33/messages.h"
#include "et_cm33/models/double.h"
int app_main(void) {
  if (!double_load()) et_cm33_model_fail();
  for (int line = 0; line < 500; ++line) et_cm33_log("More than the trace holds.");
  et_cm33_log("The model is loaded.");
  for (;;) __asm volatile("wfi");
}`;

let board: SimulatedImx93;
let firmware: { elf: string; model: string };

beforeAll(async () => {
  board = await startImx93();
  const model = writeStandInModel(path.join(scratch(), "double.pte"));
  const args = ["--model", model, "--executorch-package", standInPackage, "--layout=stock"];
  firmware = { model, elf: (await buildBoardApp("imx93", scratch({ "main.c": APP }), ...args)).elf };
});
beforeEach(() => board.powerOn({ reserved: STOCK_DEVICE_TREE }));
afterAll(() => board.stop());

test("one resource table holds the trace and the virtio device", () => {
  const elf = readElf(firmware.elf);
  const table = elf.sectionBytes(elf.section(".resource_table")!);
  const words = (offset: number, count: number) =>
    Array.from({ length: count }, (_, index) => table.readUInt32LE(offset + 4 * index));
  expect(words(0, 9)).toEqual([1, 2, 0, 0, 24, 72, 2, 0x2001e200, 0xe00]);
  expect(words(72, 7)).toEqual([3, 7, 0, 1, 0, 0, 0x200]);
  expect(words(100, 10)).toEqual([0xa4000000, 0x1000, 32, 0, 0, 0xa4008000, 0x1000, 32, 1, 0]);
});

describe("a run", () => {
  const run = (inputs: Inputs) => startRun({ ...firmware, ...inputs }, { env: board.env }).done;

  test("talks to the app on a stock board, and waits when it has no room", async () => {
    const sends = Array.from({ length: 9 }, (_, index) => `send ${index}ab`);
    const result = await run({
      messages: ["expect hello", ...sends, "expect ba8"],
      expect: "The model is loaded.",
    });
    expectVerdict(result, "pass");
    expect(await board.state()).toMatchObject({ state: "offline", messageDriver: "loaded" });
  });

  test("names the driver that the kernel lacks", async () => {
    await board.set({ messageDriver: "absent" });
    expectVerdict(await run({ messages: "expect hello" }), "error", "CONFIG_RPMSG_CHAR");
    expect((await board.state()).events).not.toContain("start");
  });
});

describe("the bundle", () => {
  let bundle: string;
  beforeAll(async () => {
    const { json, stderr } = await cliJson([
      "package-firmware",
      "--elf",
      firmware.elf,
      "--model",
      firmware.model,
    ]);
    expect(json.bundle, stderr).toBeDefined();
    const folder = path.join(scratch(), "it's here");
    execFileSync("unzip", ["-q", json.bundle, "-d", folder]);
    bundle = path.join(folder, path.basename(json.bundle, ".zip"));
  });
  const install = (args = "") => board.shell(`sh "${bundle}/deploy/install.sh" ${args}`);
  const RUNNING = { state: "running", useCount: 1, firmware: "et-cm33-service.elf" };
  const expectLoaded = async () => {
    expect(await board.state()).toMatchObject(RUNNING);
    const trace = await board.shell("cat /sys/kernel/debug/remoteproc/remoteproc1/trace0");
    expect(trace.stdout).toMatch(/^et-cm33 boot [^]*scrolled bytes[^]*The model is loaded.\n/);
  };

  test("installs, starts at boot, stops, and goes away", async () => {
    await board.set({ state: "running", useCount: 2, firmware: "ethosu_firmware" });
    expect(await install()).toMatchObject({
      exitCode: 0,
      output: expect.stringContaining("The firmware runs."),
    });
    await expectLoaded();
    expect((await install()).exitCode).toBe(0);

    await board.powerOn({ reserved: STOCK_DEVICE_TREE, keepsFiles: true, channelCloses: true });
    expect((await board.shell("systemctl boot")).exitCode).toBe(0);
    await expectLoaded();
    const clip = path.join(scratch({ clip: `${"x".repeat(496)}sey` }), "clip");
    const read = await board.shell(`python3 /opt/et-cm33/deploy/read_messages.py ${clip}`);
    expect(read.output).toBe(`hello\n${"x".repeat(496)}\nyes\n`);

    await board.shell("systemctl stop et-cm33.service");
    expect((await board.state()).state).toBe("offline");
    await board.set({ state: "running", useCount: 1, firmware: "ethosu_firmware" });
    expect((await install("--remove")).exitCode).toBe(0);
    expect(await board.state()).toMatchObject({ state: "running", files: [] });
    expect((await board.shell("find /opt/et-cm33 /etc/systemd ! -type d")).stdout).toBe("");
  });

  test("fails the unit when a replaced model does not suit the app", async () => {
    await install();
    const other = writeModel(path.join(scratch(), "other.pte"), {
      ...standInMethod(),
      outputs: [{ shape: [3] }],
    });
    const restart = await board.shell(
      `cp ${other} /opt/et-cm33/models/double.pte; systemctl start et-cm33.service`,
    );
    expect(restart).toMatchObject({
      exitCode: 1,
      output: expect.stringMatching(/firmware failed[^]*et-cm33 error/),
    });
    expect((await board.state()).state).toBe("offline");
    await install("--remove");
  });

  test.each([
    [{ reserved: [] }, "must be no-map"],
    [{ reservationsHold: false }, "must be no-map"],
    [{ messageDriver: "absent" as const }, "CONFIG_RPMSG_CHAR"],
    [{ coreName: "other" }, "no remoteproc core"],
  ])("leaves a board with %j as it is", async (state, words) => {
    await board.set(state);
    expect(await install()).toMatchObject({ exitCode: 1, output: expect.stringContaining(words) });
    expect([(await board.state()).files, board.hasWrittenMemory()]).toEqual([[], false]);
  });

  test("lays its files out for an image", () => {
    const DESTDIR = scratch();
    execFileSync("sh", [path.join(bundle, "deploy/install.sh")], { env: { ...process.env, DESTDIR } });
    expect(fs.readFileSync(`${DESTDIR}/lib/firmware/et-cm33-service.elf`)).toEqual(
      fs.readFileSync(firmware.elf),
    );
    expect(fs.existsSync(`${DESTDIR}/etc/systemd/system/multi-user.target.wants/et-cm33.service`)).toBe(true);
  });
});
