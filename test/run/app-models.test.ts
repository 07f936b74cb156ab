// An app keeps its models' checks: inside its own ELF on the emulator, and in our runner elsewhere.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import type { Elf } from "../../actions/formats/elf.ts";
import { withLatestStacks } from "../../actions/run/task-stacks.ts";
import type { Target } from "../../actions/targets/route.ts";
import { buildBoardApp } from "../support/board/firmware.ts";
import { cli } from "../support/cli.ts";
import { emulatorPython, fixture, scratch } from "../support/files.ts";
import { type Mishap, standInInput, standInPackage, writeStandInModel } from "../support/firmware.ts";
import { amendSidecar, expectVerdict, type Inputs, startRun, writeSequenceModel } from "./support.ts";

const app = fixture("firmware/two-models");
const engine = `--executorch-package=${standInPackage}`;
// The stand-in doubles its input, so a sample's class is the place of its 1. One label of 4 is another.
const TEST_SET =
  'import numpy as np; np.savez("set", inputs=np.eye(4, 1000, dtype="float32"), labels=[0, 1, 2, 9])';

function command(method?: Mishap, expected?: Float32Array<ArrayBuffer>) {
  return writeStandInModel(path.join(scratch(), "command.pte"), method, expected);
}

/** Only `command` has a test set, so the limit must be its script's own. */
function needing(accuracy: string) {
  const settings = `version: 1\nscript: [wake_word.py, { file: command.py, budgets: { accuracy: ${accuracy} } }]`;
  return path.join(scratch({ "et-cm33.yml": settings }), "et-cm33.yml");
}

let [wakeWord, tested] = ["", ""];
beforeAll(() => {
  wakeWord = writeSequenceModel(3, undefined, "wake_word");
  tested = command();
  execFileSync(emulatorPython, ["-c", TEST_SET], { cwd: path.dirname(tested) });
  amendSidecar(tested, { testSet: { file: "set.npz", samples: 4 } });
});

const CHECKED = [
  { name: "wake_word", outputsChecked: true, inferences: 3 },
  { name: "command", outputsChecked: true, accuracy: { samples: 4, correct: 3 } },
  { name: "firmware", verdict: "pass", inferences: 4 },
];

describe("on the emulator", () => {
  let elf: string;
  const run = (model: string, inputs: Inputs = {}) =>
    startRun({ elf, model: [wakeWord, model], via: "emulator", ...inputs }).done;

  beforeAll(async () => {
    ({ elf } = await buildBoardApp("imx93", app, `--model=${wakeWord}`, `--model=${tested}`, engine));
  });

  test("each model meets its reference and its test set in the app's own ELF, and then the app runs", async () => {
    const result = await run(tested, { expect: "results: 20 2 21 20", config: needing("75%") });
    expectVerdict(result, "pass");
    expect(result.json).toMatchObject({ outputsChecked: true, runs: CHECKED });
    expect(result.json.runs.map(({ inRunner }: any) => inRunner)).not.toContain(true);
  });

  test.each<[string, () => string, RegExp]>([
    ["wrong outputs", () => command(undefined, standInInput), /^command: .*[Oo]utput 0/],
    ["a kernel's error", () => command("error"), /^command: The model did not run: .*aten::add/],
    ["a fault", () => command("fault"), /^command: .*faulted[^]*engine\.cpp/],
    ["a hang", () => command("hang"), /^command: .*(did not return|empty loop)/],
  ])("a model fails on %s", async (_, model, message) => {
    expectVerdict(await run(model(), { timeout: 0.2 }), "fail", message);
  });
});

test("on QEMU our runner checks them in the app's place, also in a later step, and its absence shows", async () => {
  const folder = scratch();
  const args = ["--board=qemu", "--toolchain=system", engine, `--app=${app}`, `--output-dir=${folder}`];
  const models = [`--model=${wakeWord}`, `--model=${tested}`];
  const { code, stdout, stderr } = await cli(["pipeline", ...args, ...models, `--config=${needing("80%")}`]);
  expect(code, stderr).toBe(1);
  expect(stdout).toContain("The models ran in our runner");
  expect(stderr).toContain("accuracy of command is 75%");

  const later = { elf: path.join(folder, "firmware.elf"), model: [wakeWord, tested] };
  const { runs } = (await startRun(later).done).json;
  expect(runs).toMatchObject(CHECKED);
  expect(runs.map(({ inRunner }: any) => inRunner)).toEqual([true, true, undefined]);

  fs.rmSync(path.join(folder, "runners"), { recursive: true });
  const alone = await startRun({ ...later, config: needing("80%") }).done;
  expectVerdict(alone, "pass");
  expect(alone.json.outputsChecked).toBe(false);
  expect(alone.json.deferred).toContainEqual({ what: "the outputs of command", to: "pipeline" });
  const testSet = path.join(path.dirname(tested), "set.npz");
  expectVerdict(await startRun({ ...later, "test-set": testSet }).done, "error", "runners/");
});

test("a task's stack is read as the run ends, and a deleted task keeps its last figure", async () => {
  const memory = Buffer.alloc(0x400, 0xa5).fill(0, 0, 0x100);
  const tasks = [
    { bottom: 0x100, size: 0x100, used: 16, name: "worker" },
    { bottom: 0, size: 0x200, used: 300, name: "worker" },
  ];
  tasks.forEach(({ bottom, size, used, name }, index) => {
    [bottom, size, used].forEach((word, at) => memory.writeUInt32LE(word, 32 * index + 4 * at));
    memory.write(name, 32 * index + 16);
  });
  memory[0x140] = 0;
  const elf = { symbol: (name: string) => name === "et_cm33_task_stacks" && { address: 0, size: 0x100 } };
  const target = { readMemory: ({ address, size }: any) => memory.subarray(address, address + size) };
  const reported = [{ name: "stack:worker", used: 16, size: 0x100 }];
  expect(await withLatestStacks(reported, elf as unknown as Elf, target as unknown as Target)).toEqual([
    { name: "stack:worker", used: 0xc0, size: 0x100 },
    { name: "stack:worker-2", used: 300, size: 0x200 },
  ]);
});
