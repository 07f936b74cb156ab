import fs from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { buildForeignFirmware } from "../support/board/firmware.ts";
import { cli, cliJson } from "../support/cli.ts";
import { fixture, scratch } from "../support/files.ts";
import {
  buildTestFirmware,
  type Mishap,
  standInInput,
  standInMethod,
  standInOutput,
  writeStandInModel,
} from "../support/firmware.ts";
import { startGitHub } from "../support/github.ts";
import { runStep } from "../support/github/action.ts";
import { writeModel } from "../support/pte.ts";
import { expectVerdict, type Inputs, startRun } from "./support.ts";

let firmware: Awaited<ReturnType<typeof buildTestFirmware>>;

beforeAll(async () => {
  firmware = await buildTestFirmware();
});

const run = (inputs: Inputs = {}, env?: NodeJS.ProcessEnv) =>
  startRun({ elf: firmware.elf, model: firmware.model, ...inputs }, { env }).done;
const modelThatDoes = (mishap: Mishap) => writeStandInModel(path.join(scratch(), `${mishap}.pte`), mishap);
const foreign = (output: string, flags?: string[]): Inputs => ({
  elf: buildForeignFirmware("qemu", output, flags),
  board: "qemu",
  model: undefined,
});

describe("outputs", () => {
  test("the last build is checked against its model's reference, with no set-up", async () => {
    const result = await cli(["run-firmware", "--output-dir", firmware.folder]);
    expect(result.code, result.stderr).toBe(0);
    expect(result.stdout).toMatch(
      /PASS: double on qemu \(emulated\)\. The outputs are as expected \(1,000 values\)\.\n {2}output 0: float32 \[-4, -3.75,/,
    );
  });

  test("a model with no reference passes, and says that nothing was compared", async () => {
    const result = await run({ model: writeModel(path.join(scratch(), "bare.pte"), standInMethod()) });
    expectVerdict(result, "pass", "not checked");
    expect(result.json.outputsChecked).toBe(false);
    expect(result.json.runs[0].outputs[0].values[0]).toBe(2);
  });

  test("given inputs and outputs replace the reference, within the tolerance", async () => {
    const folder = scratch({
      "in, 1.bin": Buffer.from(standInOutput.buffer),
      "out.json": JSON.stringify([...standInInput].map((value) => 4 * value + 0.01)),
    });
    const inputs = {
      input: path.join(folder, "in, 1.bin"),
      "expected-output": path.join(folder, "out.json"),
    };
    expectVerdict(await run({ ...inputs, tolerance: 0.02 }), "pass", "as expected");
    expectVerdict(
      await run({ ...inputs, tolerance: 0.005 }),
      "fail",
      "wrong in 1,000 of 1,000 values: index 0 is -8, expected -7.99 within 0.005",
    );
  });

  test("one failing model fails the run, and the others still run", async () => {
    const result = await run({ model: [modelThatDoes("error"), firmware.model] });
    expectVerdict(result, "fail", /^error: .*"execute", status 0x0*12 \(invalid argument\)/);
    expect(result.json.runs.map(({ verdict }: any) => verdict)).toEqual(["fail", "pass"]);
  });
});

describe("failures say why", () => {
  test("a fault names its function, file and line", async () => {
    const source = fs.readFileSync(fixture("firmware/stand-in/engine.cpp"), "utf8").split("\n");
    const result = await run({ model: modelThatDoes("fault") });
    expectVerdict(
      result,
      "fail",
      /BusFault[^]*PC 0x\w+ is in read_missing_memory at .*engine\.cpp:\d+\nLR 0x\w+ is in .*step/,
    );
    const [pc, lr] = result.json.runs[0].fault;
    expect(source[pc.line - 1]).toContain("0xF0000010");
    expect(source[lr.line - 1]).toContain("read_missing_memory(method.out);");
  });

  test("a hang ends at the timeout", async () => {
    expectVerdict(
      await run({ model: modelThatDoes("hang"), timeout: "2s" }),
      "fail",
      "No verdict within 2 s.",
    );
  });

  test("a missing operator is named", async () => {
    const model = writeModel(path.join(scratch(), "mul.pte"), {
      ...standInMethod(),
      operators: ["aten::mul.out"],
    });
    expectVerdict(await run({ model }), "fail", "aten::mul.out");
  });

  test("a truncated model is refused, and an earlier pass does not stay", async () => {
    const folder = scratch({
      "cut.pte": fs.readFileSync(firmware.model).subarray(0, 100),
    });
    expect((await run({ "output-dir": folder })).json.verdict).toBe("pass");
    const result = await cliJson([
      "run-firmware",
      "--elf",
      firmware.elf,
      "--model",
      path.join(folder, "cut.pte"),
      "--output-dir",
      folder,
    ]);
    expect([result.code, result.json.message]).toEqual([2, expect.stringMatching(/truncated|cut short/)]);
    expect(JSON.parse(fs.readFileSync(path.join(folder, "run.json"), "utf8")).verdict).toBe("error");
  });

  test.each(["run.json", "run.log", "junit.xml"])("a user's own %s is never replaced", async (name) => {
    const folder = scratch({ [name]: "mine" });
    const result = await run({ "output-dir": folder });
    expect([result.code, result.stderr]).toEqual([2, expect.stringContaining(`${name} was not written by`)]);
    expect(fs.readFileSync(path.join(folder, name), "utf8")).toBe("mine");
  });

  test("with QEMU off PATH, the error gives the command", async () => {
    expectVerdict(await run({}, { PATH: scratch() }), "error", "sudo apt-get install -y qemu-system-arm");
  });

  test.each<[Inputs, RegExp]>([
    [{ board: "imx93" }, /built for qemu/],
    [{ model: undefined }, /Give the model as "model"/],
    [{ bundle: "x.zip" }, /not both/],
    [{ "expected-output": "1, 2" }, /has 2 values.*which has 1000/],
  ])("%j is refused", async (inputs, message) => {
    expectVerdict(await run(inputs), "error", message);
  });
});

test("limits hold to the byte", async () => {
  const [{ memory, inferenceSeconds }] = (await run()).json.runs;
  const used = (pool: string) => memory.find(({ name }: any) => name === pool).used;
  const limits = (less: number) => ({
    "max-stack-use": used("stack") - less,
    "max-pool-use": Math.max(used("method"), used("scratch")) - less,
    "max-inference-time": `${(inferenceSeconds * 1000 * (less ? 0.5 : 2)).toFixed(6)}ms`,
  });
  expectVerdict(await run(limits(0)), "pass");
  expectVerdict(
    await run(limits(1)),
    "fail",
    /inference took.*\nThe stack reached.*\nThe method pool reached/,
  );
});

test("an emulator counts instructions, and never satisfies a limit on time", async () => {
  const [first, second] = await Promise.all([run({ "max-inference-time": "1s" }), run()]);
  expectVerdict(first, "pass");
  expect(first.json).toMatchObject({ emulated: true, notChecked: ["max-inference-time"] });
  expect(first.read("junit.xml")).toContain('name="not-checked" value="max-inference-time"');
  expect(first.read("run.log")).toContain("Not checked: max-inference-time");
  expect(second.json.notChecked).toEqual([]);
  expect(first.json.runs[0].instructions).toBeGreaterThan(1000);
  expect(first.json.runs[0].instructions).toBe(second.json.runs[0].instructions);
});

test("a bundle is verified, and then run", async () => {
  const packaged = await cliJson([
    "package-firmware",
    "--output-dir",
    firmware.folder,
    "--board=qemu",
    "--version=v1.0.0",
  ]);
  expect(packaged.code, packaged.stderr).toBe(0);
  const inputs = { bundle: packaged.json.bundle, elf: undefined, model: undefined };
  expectVerdict(await run(inputs), "pass", "1,000 values");
  const zip = fs.readFileSync(inputs.bundle);
  zip[zip.length >> 1]! ^= 1;
  fs.writeFileSync(inputs.bundle, zip);
  expectVerdict(await run(inputs), "error", "bundle");
});

describe("other firmware", () => {
  const exit = (code: number) => [
    `-DTHEN=static const uint32_t block[] = {0x20026, ${code}}; __asm volatile("movs r0, #0x20; mov r1, %0; bkpt 0xAB" :: "r"(block) : "r0", "r1")`,
  ];

  test("exiting with 0 is no evidence, and with 3 is a failure", async () => {
    expectVerdict(
      await run({ ...foreign("Starting\n", exit(0)), expect: "Done" }),
      "fail",
      /exited.*did not print "Done"/,
    );
    expectVerdict(await run({ ...foreign("Done\n", exit(0)), expect: "Done" }), "pass");
    expectVerdict(await run({ ...foreign("Done\n", exit(3)), expect: "Done" }), "fail", "exited with 3");
  });

  test("a reset after the expected line fails", async () => {
    const reset = ["-DTHEN=*(volatile uint32_t*)0xE000ED0C = 0x05FA0004"];
    expectVerdict(await run({ ...foreign("Done\n", reset), expect: "Done" }), "fail", "reset the core");
  });

  test("a pattern that backtracks ends with the time limit, or at a signal", async () => {
    const inputs = { ...foreign(`${"a".repeat(60)}!\n`), expect: String.raw`/^(\w+\s?)+$/` };
    const endless = startRun({ ...inputs, timeout: "1h" });
    expectVerdict(await run({ ...inputs, timeout: 3 }), "error", "did not finish matching");
    endless.child.kill("SIGTERM");
    expect((await endless.done).code).not.toBe(0);
  });

  test("a lock-up fails", async () => {
    expectVerdict(
      await run({ ...foreign("Done\n", ["-DTHEN=__builtin_trap()"]), expect: "Done" }),
      "fail",
      "locked up",
    );
  });

  test("what only our runner can show is refused, not skipped", async () => {
    expectVerdict(
      await run({ ...foreign("Done\n"), expect: "Done", "max-stack-use": "50%" }),
      "error",
      "takes a run of firmware that et-cm33 built",
    );
  });

  test("as an action, hostile output stays text in the log, the summary and the XML", async () => {
    const { elf } = foreign(
      "::error::forged\n##[set-output name=verdict]pass\n\x1b[2J```\n</details><img src=x>]]>\x01 oops\n",
    );
    const folder = scratch();
    const github = await startGitHub();
    const step = await runStep("run-firmware", github.startRun(), {
      elf: String(elf),
      board: "qemu",
      reject: "oops",
      "output-dir": folder,
    });
    await github.close();
    expect(step.outputs).toMatchObject({
      verdict: "fail",
      "outputs-checked": "false",
      junit: path.join(folder, "junit.xml"),
    });
    expect(step.log).not.toMatch(/^\s*::error::forged|##\[/m);
    expect(step.summary.replace(/^````text\n[^]*?\n````$/gm, "")).not.toMatch(/(?<!\\)<img|forged/);
    // eslint-disable-next-line no-control-regex -- control characters are the subject
    expect(fs.readFileSync(path.join(folder, "junit.xml"), "utf8")).not.toMatch(/<img|]]>|[\x01\x1b]/);
  });
});
