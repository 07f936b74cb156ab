// The real pyOCD, on a simulated debug port.
import { afterEach, beforeEach, expect, test } from "vitest";
import { readElf } from "../../actions/host/elf-file.ts";
import { startDebugPort } from "../support/board/debug-port.ts";
import { buildForeignFirmware } from "../support/board/firmware.ts";
import { cliJson } from "../support/cli.ts";
import { scratch } from "../support/files.ts";
import { expectVerdict, type Inputs, startRun } from "./support.ts";

let port: Awaited<ReturnType<typeof startDebugPort>>;
beforeEach(async () => {
  port = await startDebugPort();
});
afterEach(() => port.stop());

function optionsFor(target = "mps2_an521") {
  const cwd = scratch({
    "an521/board.json": '{ "extends": "qemu", "via": ["pyocd"] }',
    "an521/run.json": JSON.stringify({ pyocd: { target } }),
  });
  // pyOCD keeps its packs and their index there.
  return { cwd, env: { XDG_DATA_HOME: cwd, ET_CM33_LOCK_DIR: `${cwd}/locks` } };
}

function run(inputs: Inputs = {}, target?: string) {
  const elf = inputs.elf ?? buildForeignFirmware("qemu", "Hello\n");
  return startRun({ board: "./an521", probe: port.probe, retries: 0, elf, ...inputs }, optionsFor(target))
    .done;
}

test("writes every byte of the image, and leaves the chip reset and running, past a core that is off", async () => {
  port.chip.hasIdleCore = true;
  const file = buildForeignFirmware("qemu", "Hello\n");
  const result = await run({ elf: file });
  expectVerdict(result, "flashed");
  expect(result.read("run.log")).toMatch(
    /pyOCD: reset[^]*Error reading AP#3 IDR: .*SWD\/JTAG communication failure/,
  );
  const elf = readElf(file);
  const stored = elf.segments.filter(({ loadable, fileSize }) => loadable && fileSize > 0);
  expect(stored.length).toBeGreaterThan(0);
  for (const segment of stored)
    expect(Buffer.from(port.readBytes(segment.loadAddress, segment.fileSize))).toEqual(
      elf.segmentBytes(segment),
    );
  expect(port.chip).toMatchObject({ resets: 2, isHalted: false });
});

test("an image outside the chip's memory is an error, though pyOCD only warns", async () => {
  const elf = buildForeignFirmware("qemu", "Hello\n", ["-Wl,--defsym=CODE=0x70000000"]);
  expectVerdict(
    await run({ elf, waive: ["segment-outside-memory", "vector-table"] }),
    "error",
    "was not written",
  );
});

test("a chip without power, an unknown target and a missing probe are each named", async () => {
  expectVerdict(await run({}, "mimxrt798sgfob"), "error", "pyocd pack install");
  expectVerdict(await run({ probe: "cmsisdap:0000NONE0000" }), "error", "No probe was found");
  port.chip.isPowered = false;
  expectVerdict(await run(), "error", "cannot reach the chip");
});

test("doctor finds the tool, and says that it lists no such probe", async () => {
  const { code, stdout } = await cliJson(
    ["doctor", "--board=./an521", "--via=pyocd", "--probe=0000NONE0000"],
    optionsFor(),
  );
  expect([code, stdout]).toEqual([2, expect.stringContaining("pyOCD does not list 0000NONE0000")]);
});
