import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { cliJson } from "../support/cli.ts";
import { fixture, scratch } from "../support/files.ts";
import { standInPackage, writeStandInModel } from "../support/firmware.ts";
import { expectVerdict, type Inputs, npy, startRun } from "./support.ts";

async function buildApp(app: string, ...more: string[]) {
  const folder = scratch();
  const args = ["--board=qemu", "--toolchain=system", `--app=${app}`, `--output-dir=${folder}`];
  const built = await cliJson(["build-firmware", ...args, ...more]);
  expect(built.code, built.stderr).toBe(0);
  return built.json.elf as string;
}

const appOf = (body: string) =>
  buildApp(
    scratch({ "main.c": `#include <stdio.h>\n#include "et_cm33/app.h"\nint app_main(void) { ${body} }\n` }),
  );

describe("an app that listens", () => {
  let listener: Inputs;
  const run = (inputs: Inputs) => startRun({ ...listener, ...inputs }).done;

  beforeAll(async () => {
    const model = writeStandInModel(path.join(scratch(), "double.pte"));
    const engine = `--executorch-package=${standInPackage}`;
    listener = {
      model,
      elf: await buildApp(fixture("run/listener"), `--model=${model}`, engine, "--layout=frames=147KiB"),
    };
  });

  test("takes a file in order, replies, and reports its stack, pools and inferences", async () => {
    const clip = path.join(scratch({ clip: Buffer.alloc(5000, 3) }), "clip");
    const messages = [
      `send-file ${clip}`,
      "send total",
      "expect doubled 30000",
      "send total",
      "expect /^doubled 0$/",
    ];
    const result = await run({ messages, expect: "et-cm33 listener is up" });
    expectVerdict(result, "pass", "answered as expected");
    const { inferences, instructions, memory } = result.json.runs.at(-1);
    expect(inferences).toBe(2);
    expect(instructions).toBeGreaterThan(1000);
    expect(memory.map(({ name }: any) => name)).toEqual(expect.arrayContaining(["stack", "method"]));
    expect(result.read("run.log")).toContain("doubled 30000\ndoubled 0");
  });

  const files = scratch({
    "ones.rgb": Buffer.alloc(224 * 224 * 3, 1),
    "row.npy": npy("|u1", "1, 224, 3", new Uint8Array(224 * 3).fill(2)),
    "photo.PNG": "",
  });
  const fill = (rest: string) => `fill ${path.join(files, rest)}`;

  test("reads each frame that the host fills, raw or from a .npy", async () => {
    const sum = (total: number) => ["send frame", "send total", `expect /^doubled ${2 * total}$/`];
    const messages = [fill("ones.rgb"), ...sum(150_528), fill("row.npy at 1KiB"), ...sum(150_528 + 672)];
    expectVerdict(await run({ messages }), "pass");
  });

  const answered = ["send total", "expect doubled"];
  test.each<[string, Inputs, RegExp]>([
    [
      "a wrong reply",
      { messages: ["send total", "expect doubled 7"], timeout: 2 },
      /did not reply "doubled 7"/,
    ],
    ["one reply for two", { messages: [...answered, "expect doubled"], timeout: 2 }, /did not reply/],
    ["a rejected reply", { messages: answered, reject: "/^doubled 0$/" }, /printed: doubled 0/],
    ["a fault after the reply", { messages: [...answered, "send fault"] }, /faulted[^]*main\.c/],
    ["a reset after the reply", { messages: [...answered, "send reset"] }, /reset the core/],
    ["a return before the reply", { messages: ["send return", "expect doubled"] }, /did not reply/],
    ["too much stack", { messages: answered, "max-stack-use": 16 }, /The stack reached/],
    ["a word that only our records hold", { expect: "build", timeout: 2 }, /did not print "build"/],
    ["a frame outside its area", { messages: ["send beyond", "expect doubled"] }, /past the end of the area/],
    [
      "a message longer than its buffer",
      { messages: ["send short", "send 12345", "expect doubled"] },
      /a message of 5 bytes came, and the app's buffer holds 4/,
    ],
    ["a failed check", { messages: ["send check", "expect doubled"] }, /The check "asked" failed/],
  ])("fails on %s", async (_, inputs, message) => {
    expectVerdict(await run(inputs), "fail", message);
  });

  test.each<[Inputs, RegExp]>([
    [{ messages: "send-file missing.raw" }, /missing\.raw does not exist/],
    [{ messages: [fill("ones.rgb at 4KiB"), "send frame"] }, /needs 154,624 B of frames.* has 151,552 B/],
    [{ messages: [fill("photo.PNG"), "send frame"] }, /is an image file/],
    [{ messages: fill("ones.rgb") }, /nothing tells the app/],
    [{ "min-accuracy": "90%" }, /"min-accuracy" needs a test set with labels/],
    [{ model: undefined }, /reads the model double from memory/],
  ])("%j is refused", async (inputs, message) => {
    expectVerdict(await run(inputs), "error", message);
  });
});

test("an app that prints for ever passes on its patterns, and is never called hung", async () => {
  const elf = await appOf('for (;;) { puts("tick"); for (volatile int wait = 0; wait < 200000; ++wait); }');
  expectVerdict(await startRun({ elf, expect: "tick", timeout: 2 }).done, "pass", "all that was expected");
  const unjudged = await startRun({ elf, timeout: 2 }).done;
  expectVerdict(unjudged, "fail", 'Give "expect" to judge an app that never returns');
  expect(unjudged.json.message).not.toContain("hung");
});

test("an app that prints the expected line and then returns 1 fails", async () => {
  const elf = await appOf('puts("started"); for (volatile int wait = 0; wait < 3000000; ++wait); return 1;');
  expectVerdict(await startRun({ elf, expect: "started" }).done, "fail");
});
