import fs from "node:fs";
import path from "node:path";
import { expect } from "vitest";
import { type CliOptions, startCli } from "../support/cli.ts";
import { scratch } from "../support/files.ts";
import { standInInput, standInMethod, standInOutput } from "../support/firmware.ts";
import { writeModel } from "../support/pte.ts";

export type Inputs = Record<string, string | number | boolean | string[] | undefined>;

export function flagsOf(inputs: Inputs) {
  return Object.entries(inputs).flatMap(([name, value]) =>
    [value ?? []].flat().map((item) => `--${name}=${item}`),
  );
}

export function startRun(inputs: Inputs, options: CliOptions = {}) {
  const folder = scratch();
  const args = ["run-firmware", ...flagsOf({ "output-dir": folder, ...inputs }), "--format=json"];
  const job = startCli(args, { ...options, env: { XDG_CONFIG_HOME: folder, ...options.env } });
  const read = (name: string) => fs.readFileSync(path.join(folder, name), "utf8");
  return { ...job, folder, done: job.done.then((result) => Object.assign(result, { folder, read })) };
}

export type RunResult = Awaited<ReturnType<typeof startRun>["done"]>;

const EXIT_CODES = { pass: 0, flashed: 0, fail: 1, error: 2 };
const JUNIT_MARKS = {
  pass: 'failures="0" errors="0" skipped="0"',
  flashed: "<skipped",
  fail: "<failure",
  error: "<error",
};

/** The verdict must be the same in the exit code and in every report. */
export function expectVerdict(
  result: RunResult,
  verdict: keyof typeof EXIT_CODES,
  message: RegExp | string = "",
) {
  expect([result.json.verdict, result.code], result.stderr).toEqual([verdict, EXIT_CODES[verdict]]);
  expect(result.json.message).toMatch(message);
  expect(JSON.parse(result.read("run.json"))).toEqual(result.json);
  expect(result.read("junit.xml")).toContain(JUNIT_MARKS[verdict]);
  expect(result.read("run.log")).toContain(`Verdict: ${verdict}`);
}

/** The live processes that have this variable, which every descendant of a job inherits, or this argument. */
export function processesWith(item: string, list: "environ" | "cmdline" = "environ") {
  return fs.readdirSync("/proc").filter((pid) => {
    try {
      return (
        /^\d+$/.test(pid) && fs.readFileSync(`/proc/${pid}/${list}`, "latin1").split("\0").includes(item)
      );
    } catch {
      return false;
    }
  });
}

export const TUTORIAL_START = "CM33: ethosu_init done\nI [runner.cpp:1] Method 'forward' loaded.\n\f";
export const TUTORIAL_DRIVER = `I: Test Case 1: NPU config match
I: Test Case 2: NPU arch match
I: Test Case 3: bus_status_error 0x0, status 0x20
I: cmd_parse_error 0x0 wd_fault 0x0 ecc_fault: 0x0
I: cmd_end_reached 0x1
`;
export const TUTORIAL_RESULT = `I [runner.cpp:2] 1 inferences finished
CM33: 1 output(s):
  Output[0]: dtype=6, numel=1, nbytes=4
    [0]=1073741824 (float raw)
`;
export const TUTORIAL_END =
  "I [runner.cpp:3] Model run: 1\nI [runner.cpp:4] Program complete, exiting.\nI [runner.cpp:5] \x04\n";
export const TUTORIAL_GOOD = TUTORIAL_START + TUTORIAL_DRIVER + TUTORIAL_RESULT + TUTORIAL_END;

export const CIFARNET_GOOD = `CIFARNET example using a ExecuTorch model
Model executed successfully.
Core/NPU Frequency: 324 MHz
Inference time: 907 us
Detected: cat (99%)
Output[0][3]: 127
Program complete, exiting.
`.replaceAll("\n", "\r\n");

export const npy = (description: string, shape: string, data: ArrayBufferView, fortran = "False") => {
  const header =
    `{'descr': '${description}', 'fortran_order': ${fortran}, 'shape': (${shape}), }`.padEnd(117) + "\n";
  return Buffer.concat([
    Buffer.from(`\x93NUMPY\x01\x00\x76\x00${header}`, "latin1"),
    Buffer.from(data.buffer),
  ]);
};

export function amendSidecar(model: string, changes: object) {
  const file = model.replace(/\.pte$/, ".json");
  const sidecar = JSON.parse(fs.readFileSync(file, "utf8"));
  const reference = { ...sidecar.reference, ...(changes as { reference?: object }).reference };
  fs.writeFileSync(file, JSON.stringify({ ...sidecar, ...changes, reference }));
}

/** A model with state for the stand-in, whose reference may be wrong in one step. */
export function writeSequenceModel(steps: number, wrongStep?: number, name = "counting") {
  const each = (values: (step: number) => Float32Array) =>
    Float32Array.from(Array.from({ length: steps }, (_, step) => [...values(step)]).flat());
  const model = writeModel(
    path.join(scratch(), `${name}.pte`),
    { ...standInMethod(), name: "counting" },
    {
      inputs: [each((step) => standInInput.map((value) => value + step))],
      outputs: [each((step) => standInOutput.map((value) => value + (step === wrongStep ? 0 : 3 * step)))],
    },
  );
  amendSidecar(model, { reference: { steps } });
  return model;
}
