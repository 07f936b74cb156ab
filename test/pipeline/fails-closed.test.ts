// What cannot be checked does not pass, in any step that judges.
import fs from "node:fs";
import { Ajv } from "ajv";
import { expect, it } from "vitest";
import { cliJson } from "../support/cli.ts";
import { repoRoot, scratch, writeTree } from "../support/files.ts";

const CONFIG = "board: qemu\ntoolchain: system\napp: app\n";
const cwd = scratch({ "et-cm33.yml": CONFIG });
const step = (...args: string[]) => cliJson(args, { cwd });
const writeApp = (body: string) => writeTree(cwd, { "app/main.c": `${body}\n` });
const stored = (name: string) => JSON.parse(fs.readFileSync(`${cwd}/build/qemu/${name}`, "utf8"));

it("finds a budget that nothing can measure before it builds", async () => {
  writeApp("int app_main(void) { return 0; }");
  for (const budget of ["accuracy=95%", "npu-cycles=1M"]) {
    const { code, json } = await step("pipeline", "--budget", budget);
    expect([code, json.stages]).toMatchObject([2, [{ name: "Settings", verdict: "error" }]]);
  }
});

it("packages a firmware that passed, and says what ran and what is left", async () => {
  expect((await step("pipeline")).json).toMatchObject({ verdict: "pass", deferred: [] });
  const schema = JSON.parse(fs.readFileSync(`${repoRoot}/data/run.schema.json`, "utf8"));
  const ajv = new Ajv();
  expect(ajv.validate(schema, stored("run.json")), ajv.errorsText()).toBe(true);

  const { json } = await step("package-firmware", "--version", "v1", "--max-inference-time", "1ms");
  expect(json.manifest.tested).toEqual({
    run: { board: "qemu", via: "qemu", emulated: true, outputsChecked: false },
    deferred: [{ what: "max-inference-time", to: "run-firmware on a board" }],
  });
  expect(fs.readFileSync(json.notes, "utf8")).toContain("It ran on an emulated qemu");
});

it("holds run-firmware to the file's budgets, and then makes no bundle", async () => {
  writeTree(cwd, { "et-cm33.yml": `${CONFIG}budgets: { stack: 1%, ITCM: 90% }\n` });
  const { code, json } = await step("run-firmware");
  expect([code, json.deferred]).toEqual([1, [{ what: "ITCM", to: "check-memory" }]]);
  writeTree(cwd, { "et-cm33.yml": CONFIG });
  expect(await step("package-firmware")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("failed run-firmware"),
  });
});

it("makes no bundle after a pipeline that failed a limit which only it was given", async () => {
  expect((await step("pipeline", "--require-outputs")).code).toBe(1);
  expect((await step("package-firmware")).stderr).toContain("failed pipeline");
  expect((await step("pipeline", "--run", "false")).json.notChecked).toEqual(["the run"]);
  expect((await step("package-firmware")).json.manifest.tested.run).toBeUndefined();
});

it("fails a stack that can overflow on a branch which the run does not take", async () => {
  writeApp(`volatile int dump;
__attribute__((noinline)) static int report(void) { volatile char text[9000]; text[dump] = 1; return text[0]; }
int app_main(void) { return dump ? report() : 0; }`);
  const { code, json } = await step("pipeline");
  expect(code).toBe(1);
  expect(json.error).toMatch(/main stack can overflow[^]*9,0\d\d B +[\d,]+ B +report/);
});

it.each(["firmware.jsonc", "Firmware.json", "firmware.json.txt", "firmware.yml", "frimware.json"])(
  "refuses a board's %s, which it would not read",
  async (name) => {
    const folder = scratch({ "mine/board.json": '{"extends": "qemu"}', [`mine/${name}`]: "{}" });
    const { code, stderr } = await cliJson(["pipeline", "--board", "./mine"], { cwd: folder });
    expect([code, stderr]).toEqual([2, expect.stringContaining("Name it firmware.json")]);
  },
);

it("does not pass an app that nothing can run, unless told to leave that", async () => {
  const folder = scratch({ "mine/board.json": '{"extends": "qemu", "via": ["jlink"]}', "app/main.c": "" });
  const { code, json } = await cliJson(["pipeline", "--board", "./mine", "--app", "app"], { cwd: folder });
  expect([code, json.error]).toEqual([2, expect.stringMatching(/Nothing can run.*"run: false"/)]);
});
