import fs from "node:fs";
import path from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { buildBoardRunner, buildForeignFirmware } from "../support/board/firmware.ts";
import type { ProbeFault } from "../support/board/probe-tools.ts";
import { type SimulatedRt700, startRt700 } from "../support/board/rt700.ts";
import { cliJson } from "../support/cli.ts";
import { scratch } from "../support/files.ts";
import { standInOutput, writeStandInModel } from "../support/firmware.ts";
import { CIFARNET_GOOD, expectVerdict, type Inputs, processesWith, startRun } from "./support.ts";

let board: SimulatedRt700;
let runner: Awaited<ReturnType<typeof buildBoardRunner>>;

beforeAll(async () => {
  board = await startRt700();
  runner = await buildBoardRunner("rt700");
});
beforeEach(() => board.powerOn());
afterAll(() => board.stop());

const start = (inputs: Inputs = {}, env: NodeJS.ProcessEnv = {}) =>
  startRun(
    { elf: runner.elf, model: runner.model, probe: board.serial, "serial-port": board.port, ...inputs },
    { env: { ...board.env, ...env } },
  );
const run = (inputs?: Inputs, env?: NodeJS.ProcessEnv) => start(inputs, env).done;
const cifarnet = (output: string): Inputs => ({
  elf: buildForeignFirmware("rt700", output),
  board: "rt700",
  model: undefined,
  "expect-profile": "cifarnet",
});

/** A line that flips one bit, this far into what it carries. */
function flippingByte(position: number) {
  return (bytes: Buffer) => {
    if (position >= 0 && position < bytes.length) bytes[position]! ^= 1;
    position -= bytes.length;
    return bytes;
  };
}

describe.each(["jlink", "linkserver"])("%s", (via) => {
  test("flashes, sends the request and checks every output, past noise at reset", async () => {
    let noise = Buffer.from([0, 0xff, 0xfe]);
    board.state.fromBoard = (bytes) => Buffer.concat([noise, bytes, (noise = Buffer.alloc(0))]);
    const result = await run({ via });
    expectVerdict(result, "pass", "1,000 values");
    expect(result.json).toMatchObject({ outputsChecked: true, via, warnings: [] });
    expect(board.state.calls).toEqual([
      expect.stringContaining(board.serial),
      expect.stringContaining(board.serial),
    ]);
  });

  test.each<[ProbeFault, RegExp]>([
    ["no probe", /flash failed\. No (J-Link|probe) was found/],
    ["busy", /flash failed\. The probe is in use/],
    ["no target", /flash failed\. The probe cannot reach the chip/],
    ["write fails", /flash failed\. The flash was not written/],
    ["no download", /shows no download/],
    ["reset fails", /reset failed/],
  ])("%s is named, even when the tool exits with 0", async (fault, message) => {
    Object.assign(board.state, { fault, alwaysExitsZero: true });
    expectVerdict(await run({ via }), "error", message);
    expect(board.state.calls).toHaveLength(fault === "reset fails" ? 2 : 1);
  });

  test("an earlier firmware's output does not count", async () => {
    board.print(CIFARNET_GOOD);
    board.state.diesBeforeMain = true;
    expectVerdict(await run({ ...cifarnet(CIFARNET_GOOD), via, timeout: 0.3 }), "fail", "printed nothing");
  });

  test("doctor finds the tool, the probe and the port, and flashes nothing", async () => {
    const args = ["doctor", "--board=rt700", `--via=${via}`, `--serial-port=${board.port}`];
    expect((await cliJson([...args, "--probe=999"], { env: board.env })).stdout).toMatch(
      new RegExp(`does not list 999.*${board.serial}`),
    );
    expect(board.state.calls).toEqual([expect.not.stringMatching(/-Device|flash/)]);
  });
});

test.each<[ProbeFault, RegExp]>([
  ["loader fails", /not written[^]*RAMCode/],
  ["wrong image", /linked for it/],
  ["unknown device", /Install a newer one/],
])("J-Link's %s is named", async (fault, message) => {
  board.state.fault = fault;
  expectVerdict(await run(), "error", message);
});

test.each<[string, Inputs, RegExp]>([
  ["no tool", { "probe-tool": "/nowhere/JLinkExe" }, /was not found\. Install SEGGER/],
  ["no such port", { "serial-port": "/nowhere/ttyACM0" }, /does not exist/],
  ["a file for a port", { "serial-port": import.meta.filename }, /not a serial port/],
  ["a folder for a port", { "serial-port": import.meta.dirname }, /not a serial port/],
  ["a way that the board lacks", { via: "remoteproc" }, /Valid values: jlink, linkserver/],
])("%s stops the run before the flashing", async (_, inputs, message) => {
  expectVerdict(await run(inputs), "error", message);
  expect(board.state.calls).toEqual([]);
});

test("a connection that works at the second attempt is no fault", async () => {
  board.state.fault = "slow to connect";
  expectVerdict(await run({ "serial-port": undefined }), "flashed");
});

test("a tool that hangs is ended", async () => {
  board.state.fault = "hang";
  const mark = scratch();
  expectVerdict(await run({ "flash-timeout": 0.5 }, { HANG_MARK: mark }), "error", "did not finish in 0.5 s");
  await vi.waitFor(() => expect(processesWith(`HANG_MARK=${mark}`)).toEqual([]), 30_000);
});

test("SIGKILL during the flashing ends the tool and frees the board, under any of its names", async () => {
  board.state.fault = "hang";
  const mark = scratch();
  const holder = start({}, { KILL_MARK: mark, RUNNER_TEMP: mark });
  await vi.waitFor(() => expect(board.state.calls).toHaveLength(1), 60_000);
  const samePort = { probe: undefined, "serial-port": fs.realpathSync(board.port), "lock-timeout": 0 };
  expectVerdict(await run(samePort), "error", `process ${holder.child.pid}`);
  holder.child.kill("SIGKILL");
  await vi.waitFor(() => expect(processesWith(`KILL_MARK=${mark}`)).toEqual([]), 30_000);
  board.state.fault = undefined;
  expectVerdict(await run(samePort), "pass");
});

test("with several boards in the inventory, a job takes one that is free", async () => {
  const other = await startRt700();
  await other.powerOn();
  const entry = (name: string, { port, bin }: SimulatedRt700, probe: string) =>
    `  ${name}:\n    board: mimxrt700evk\n    via: linkserver\n    serial-port: ${port}\n    probe-tool: ${bin}/LinkServer\n    probe: ${probe}\n`;
  const inventory = path.join(
    scratch({ "farm.yml": `rigs:\n${entry("left", board, "OTHER")}${entry("right", other, other.serial)}` }),
    "farm.yml",
  );
  const unwired = { inventory, probe: undefined, "serial-port": undefined };
  board.state.fault = "hang";
  const holder = start({ ...unwired, rig: "left" });
  await vi.waitFor(() => expect(board.state.calls).toHaveLength(1), 60_000);
  const result = await run({ ...unwired, "lock-timeout": 0 });
  holder.kill("SIGTERM");
  await other.stop();
  expectVerdict(result, "pass");
  expect(result.json.rig).toBe("right");
});

describe("our runner", () => {
  test("is only flashed when there is no serial port", async () => {
    const result = await run({ "serial-port": undefined });
    expectVerdict(result, "flashed");
    expect(result.json.outputsChecked).toBe(false);
  });

  test("fails on one wrong value at index 999", async () => {
    const expected = standInOutput.map((value, index) => (index === 999 ? -value : value));
    const model = writeStandInModel(path.join(scratch(), "model.pte"), undefined, expected);
    expectVerdict(await run({ model }), "fail", "index 999");
  });

  test("is not flashed with another model than it embeds", async () => {
    const model = writeStandInModel(path.join(scratch(), "other.pte"), "deep");
    expectVerdict(await run({ model, waive: "model-mismatch" }), "fail", "embeds another model");
    expect(board.state.calls).toEqual([]);
  });

  test("does not pass when the flash keeps an earlier build", async () => {
    expectVerdict(
      await run({ elf: runner.withBuildId("0123456789abcdef"), model: undefined }),
      "pass",
      "not checked",
    );
    board.state.ignoresWrites = true;
    expectVerdict(await run(), "error", "runs build 0123456789abcdef");
  });

  test.each<[string, Partial<SimulatedRt700["state"]>, Inputs, RegExp]>([
    ["a changed byte in the outputs", { fromBoard: flippingByte(3000) }, {}, /arrived damaged/],
    [
      "a changed byte in the request",
      { toBoard: flippingByte(3000) },
      {},
      /request reached the firmware damaged/,
    ],
    [
      "the wrong baud rate",
      { fromBoard: (bytes) => Buffer.alloc(bytes.length, 0xf8) },
      { timeout: 0.5 },
      /only garbage/,
    ],
  ])("%s is the rig's error", async (_, state, inputs, message) => {
    Object.assign(board.state, state);
    expectVerdict(await run(inputs), "error", message);
  });

  test("gets no second chance when it restarts", async () => {
    let printed = "";
    board.state.fromBoard = (bytes) => {
      if (!(printed += bytes).includes("et-cm33 model")) return bytes;
      board.state.fromBoard = () => Buffer.alloc(0);
      void board.restart(() => (board.state.fromBoard = (later) => later));
      return bytes.subarray(
        0,
        Math.max(0, printed.indexOf("et-cm33 model") - (printed.length - bytes.length)),
      );
    };
    expectVerdict(await run({ timeout: 3, retries: 1 }), "fail", "The core restarted");
  });

  test("a cable that is pulled during the run is the rig's error", async () => {
    board.state.toBoard = () => (void board.unplug(), Buffer.alloc(0));
    expectVerdict(await run(), "error", "went away");
  });
});

describe("CifarNet", () => {
  test("passes, with a warning for the missing flash configuration block", async () => {
    const result = await run({ ...cifarnet(CIFARNET_GOOD), "max-inference-time": "1ms" });
    expectVerdict(result, "pass");
    expect(result.json.runs[0].inferenceSeconds).toBe(0.000907);
    expect(result.json.warnings).toEqual([expect.stringContaining("no flash configuration block")]);
  });

  test("fails in spite of its closing banner", async () => {
    const output = "Execution of method forward failed with status 0x%x\r\nProgram complete, exiting.\r\n";
    expectVerdict(await run(cifarnet(output)), "fail", "failed with status");
  });

  test("with nothing to expect, is flashed after a warning", async () => {
    const result = await run({ ...cifarnet(CIFARNET_GOOD), "expect-profile": undefined });
    expectVerdict(result, "flashed");
    expect(result.stderr).toContain("nothing is expected of it");
    expect(result.read("run.log")).toContain("Detected: cat");
  });
});
