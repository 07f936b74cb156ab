// An app with messages on the simulated i.MX 93: under test, and then in service.
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { readElf } from "../../actions/host/elf-file.ts";
import { buildBoardApp } from "../support/board/firmware.ts";
import { type SimulatedImx93, startImx93, STOCK_DEVICE_TREE } from "../support/board/imx93.ts";
import { cliJson } from "../support/cli.ts";
import { repoRoot, scratch, writeTree } from "../support/files.ts";
import { standInMethod, standInPackage, writeStandInModel } from "../support/firmware.ts";
import { writeModel } from "../support/pte.ts";
import { expectVerdict, type Inputs, startRun } from "./support.ts";

const APP = `#include "et_cm33/app.h"
#include "et_cm33/board.h"
#include "et_cm33/messages.h"
#include "et_cm33/models/double.h"
// As when the kernel slows a hot chip down.
uint32_t board_npu_hz(void) {
  static int reads;
  return reads++ ? 500000000 : 800000000;
}
int app_main(void) {
  if (!double_load() || !double_run()) et_cm33_model_fail();
  for (int line = 0; line < 500; ++line) et_cm33_log("More than the trace holds.");
  et_cm33_log("The model is loaded.");
  for (;;) __asm volatile("wfi");
}`;

const MANUAL = fs.readFileSync(path.join(repoRoot, "docs/guide/deploying.md"), "utf8");
const READ_TRACE = /`(.*\/trace0.*?)`/.exec(MANUAL)![1]!;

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
    expect(result.json.runs[0]).toMatchObject({ coreMegahertz: 32, npuMegahertz: 500, clocksVaried: true });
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
    const trace = await board.shell(READ_TRACE.replace("remoteproc0", "remoteproc1"));
    expect((await board.state()).events).not.toContain("oops");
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

    await board.powerOn({
      reserved: STOCK_DEVICE_TREE,
      keepsFiles: true,
      channelCloses: true,
      coreName: "remoteproc-cm33",
    });
    expect((await board.shell("systemctl boot")).exitCode).toBe(0);
    await expectLoaded();
    const clip = path.join(scratch({ clip: `${"x".repeat(496)}sey` }), "clip");
    const read = await board.shell(`python3 /opt/et-cm33/deploy/read_messages.py ${clip}`);
    expect(read.output).toBe(`hello\n${"x".repeat(496)}\nyes\n`);

    await board.shell("systemctl sleep");
    expect((await board.state()).state).toBe("offline");
    await board.shell("systemctl wake");
    await expectLoaded();

    await board.shell("systemctl stop et-cm33.service; systemctl sleep; systemctl wake");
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
    [{ coreName: "other", coreCompatible: "other" }, "no remoteproc core"],
    [
      { reserved: STOCK_DEVICE_TREE.map((node) => ({ ...node, user: "firmware/enclave" as const })) },
      "belongs to /firmware/enclave",
    ],
  ])("leaves a board with %j as it is", async (state, words) => {
    await board.set(state);
    expect(await install()).toMatchObject({ exitCode: 1, output: expect.stringContaining(words) });
    expect([(await board.state()).files, board.hasWrittenMemory()]).toEqual([[], false]);
  });

  const layOut = (cwd: string, DESTDIR: string, ...args: string[]) =>
    spawnSync("sh", [path.join(bundle, "deploy/install.sh"), ...args], {
      cwd,
      env: { ...process.env, DESTDIR },
      encoding: "utf8",
    });

  test("lays its files out for an image, and replaces only what it wrote", () => {
    const cwd = scratch({ "rootfs/opt/et-cm33.new/notes": "mine" });
    for (const time of ["first", "again"]) expect(layOut(cwd, "rootfs").status, time).toBe(0);
    const inImage = (name: string) => fs.readFileSync(path.join(cwd, "rootfs", name));
    expect(inImage("lib/firmware/et-cm33-service.elf")).toEqual(fs.readFileSync(firmware.elf));
    expect(String(inImage("etc/systemd/system/multi-user.target.wants/et-cm33.service"))).toContain("start");
    expect(fs.existsSync(path.join(bundle, "rootfs"))).toBe(false);

    writeTree(cwd, { "rootfs/opt/et-cm33/models/kept.pte": "mine" });
    for (const args of [[], ["--remove"]])
      expect(layOut(cwd, "rootfs", ...args)).toMatchObject({
        status: 2,
        stderr: expect.stringContaining("models/kept.pte"),
      });
    fs.rmSync(path.join(cwd, "rootfs/opt/et-cm33/models/kept.pte"));
    expect(layOut(cwd, "rootfs", "--remove").status).toBe(0);
    expect(execFileSync("find", [".", "!", "-type", "d"], { cwd, encoding: "utf8" })).toBe(
      "./rootfs/opt/et-cm33.new/notes\n",
    );
  });

  test("takes no image that lies in the bundle, or whose links lead out of it", () => {
    expect(layOut(bundle, "rootfs").stderr).toContain("inside the bundle");
    expect(fs.existsSync(path.join(bundle, "rootfs"))).toBe(false);
    const [image, outside] = [scratch(), scratch()];
    fs.symlinkSync(outside, path.join(image, "lib"));
    expect(layOut(image, image)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("leads out of"),
    });
    expect([fs.readdirSync(image), fs.readdirSync(outside)]).toEqual([["lib"], []]);
  });
});
