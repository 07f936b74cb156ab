import fs from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { findBoard } from "../../actions/boards/boards.ts";
import { gatherIngredients } from "../../actions/firmware/ingredients.ts";
import { apiHeader } from "../../actions/firmware/model-api-header.ts";
import { apiName, placeModels } from "../../actions/firmware/model-api-interface.ts";
import { encodeRequest } from "../../actions/formats/mailbox.ts";
import { loadModel } from "../../actions/model/load.ts";
import { cli, cliJson } from "../support/cli.ts";
import { fixture, scratch, writeTree } from "../support/files.ts";
import { standInMethod, standInPackage, writeStandInModel } from "../support/firmware.ts";
import { buildPte, ethosUDelegate, type ProgramSpec, writeModel } from "../support/pte.ts";
import { descriptorOf, start } from "./emulator.ts";

const onQemu = ["--board=qemu", "--toolchain=system", "--executorch-package", standInPackage];

describe("an app with two models", () => {
  const cwd = scratch();
  const models = [
    writeStandInModel(path.join(cwd, "Wake-Word.qemu.pte"), "counting"),
    writeStandInModel(path.join(cwd, "command.pte")),
  ];
  const args = [
    ...onQemu,
    "--app",
    fixture("firmware/two-models"),
    ...models.flatMap((file) => ["--model", file]),
  ];
  let elf: string;

  beforeAll(async () => {
    const { json, stderr } = await cliJson(["build-firmware", ...args], { cwd });
    expect(stderr).not.toMatch(/warning|error/);
    elf = json.elf;
  });

  function run(command?: ProgramSpec | Buffer, request?: Buffer) {
    const writes = placeModels(
      descriptorOf(elf),
      models.map((file) => loadModel(file)),
    );
    if (command) writes[1].data = Buffer.isBuffer(command) ? command : buildPte(command);
    return start(elf, { writes, request });
  }

  test("keeps each model's state until it is reset, and says when one is not loaded", async () => {
    const { text, verdict } = await run();
    expect(text).toContain("early: the model is not loaded\nresults: 20 2 21 20\n");
    expect(verdict.result).toBe("pass");
  });

  test("gives each model half of the spare room, and pools that hold both", () => {
    const { models: places, layout } = descriptorOf(elf);
    expect(places).toMatchObject([
      {
        name: "wake_word",
        address: 0x80000000,
        size: 0x200000,
        interface: "(float32[1000]) -> (float32[1000])",
      },
      { name: "command", address: 0x80200000, size: 0x200000 },
    ]);
    expect(layout.method?.size).toSatisfy((size) => size > 16_000 && size < 18_000);
  });

  test("under test, reports its pools and inferences ahead of the line that a host may stop at", async () => {
    const { text } = await run(undefined, encodeRequest({ runId: "0123456789abcdef" }));
    const before = text.slice(0, text.indexOf("results:"));
    expect(before).toMatch(/^et-cm33 time cycles=\d+ hz=20000000 count=4 /m);
    expect(before).toMatch(/^et-cm33 pool name=method used=16000 /m);
    expect(before).toMatch(/^et-cm33 pool name=stack /m);
  });

  test("takes another model with the same inputs and outputs", async () => {
    expect((await run({ ...standInMethod(), constants: [4096] })).text).toContain("results: 20 2 21 20\n");
  });

  const other = "the model at 0x80200000 has other inputs or outputs than the firmware was built for";
  test.each<[string, ProgramSpec | Buffer, string]>([
    ["another shape", { ...standInMethod(), inputs: [{ shape: [10, 100] }] }, other],
    ["another dtype", { ...standInMethod(), outputs: [{ shape: [1000], dtype: "int32" }] }, other],
    ["an input for an output", { inputs: [{ shape: [1000] }, { shape: [1000] }], outputs: [] }, other],
    ["other scales", { methods: [standInMethod(), { name: "et_cm33_quantization_0badcafe" }] }, other],
    ["no model", Buffer.alloc(64), "there is no ExecuTorch program (ET12) at 0x80200000"],
    ["a failed kernel", standInMethod("error"), "the inference failed in aten::add.out, instruction 0"],
    ["a pool that runs out", standInMethod("hungry"), "the scratch pool holds"],
  ])("gets %s as an error in words, and its other model goes on", async (_, replacement, words) => {
    const { text } = await run(replacement);
    expect(text).toContain(`command: ${words}`);
    expect(text).toContain("results: 20 -1 21 20\n");
  });

  test("builds unchanged with its models embedded", async () => {
    await cli(["build-firmware", ...args, "--layout=model=embedded"], { cwd });
    expect((await start(elf)).text).toContain("results: 20 2 21 20\n");
  });

  test("no longer finds the header of a model that has gone, and is told which there are", async () => {
    const { code, stderr } = await cli(["build-firmware", ...args.slice(0, -2), "--layout=model=embedded"], {
      cwd,
    });
    expect([code, stderr]).toEqual([
      1,
      expect.stringContaining("This build has et_cm33/models/wake_word.h."),
    ]);
  });
});

test("an app that includes no model's header gets no pools, and is told", async () => {
  const cwd = scratch({ "app/main.c": "int app_main(void) { return 0; }" });
  const model = writeStandInModel(path.join(cwd, "keywords.pte"));
  const { json, stderr } = await cliJson(["build-firmware", ...onQemu, "--app=app", "--model", model], {
    cwd,
  });
  expect(stderr).toContain('include "et_cm33/models/keywords.h"');
  expect(Object.keys(descriptorOf(json.elf).layout)).toEqual(["stack", "mailbox"]);
});

test("a project links the same API as a CMake target, and a model with other outputs is refused", async () => {
  const cwd = scratch();
  const model = writeStandInModel(path.join(cwd, "twice.pte"));
  const project = ["--project", fixture("firmware/own-project"), "--model", model];
  const { code, stdout, stderr } = await cli(
    ["pipeline", ...onQemu, ...project, "--via=qemu", "--expect=is 42"],
    { cwd },
  );
  expect(code, stdout + stderr).toBe(0);
  expect(stderr).not.toContain("no map");
  const elf = path.join(cwd, "build/qemu/own.elf");
  expect(descriptorOf(elf)).toMatchObject({
    program: "project",
    models: [{ name: "twice", address: 0x80000000 }],
  });

  const other = writeModel(path.join(cwd, "other.pte"), { ...standInMethod(), outputs: [{ shape: [10] }] });
  const checked = await cliJson(["check-firmware", "--elf", elf, "--model", other], { cwd });
  expect(checked.json.findings).toMatchObject([{ id: "model-mismatch", severity: "error" }]);
});

test("an SDK with no Ethos-U driver is refused only for firmware that uses the NPU", async () => {
  const held = ["cmake/toolchain/armgcc.cmake", "examples/_boards/mcimx93evk/variable.cmake"];
  const sdk = scratch(
    Object.fromEntries([...held, "devices/i.MX/i.MX93/MIMX9352/x"].map((name) => [name, ""])),
  );
  const gather = (npu: boolean) =>
    gatherIngredients(
      { board: findBoard("imx93"), sdk, patches: [], outputDir: scratch() } as any,
      { models: [], executorch: false, npu },
      { toolchain: {} as any },
    );
  expect((await gather(false)).sdk?.root).toBe(sdk);
  await expect(gather(true)).rejects.toThrow(/has no Ethos-U driver .* such as v25.09.00/);
});

test.each([
  ["--board=qemu --app=framed", "has no area for them"],
  ["--board=rt700 --layout=frames=1KiB", "frames needs an address"],
  ["--board=imx93 --model=npu.pte --layout=scratch=16KiB", "The NPU cannot reach"],
  ["--board=qemu --model=cpu.pte --model=other/CPU.pte", "would both be et_cm33/models/cpu.h"],
  ["--board=qemu --model=cpu.pte --layout=model=0x80000000+32", "their area has 32 B"],
])("an app is refused with %s", async (args, words) => {
  const cwd = writeTree(scratch(), {
    "app/main.c": '#include "et_cm33/models/cpu.h"',
    "framed/main.c": '#include "et_cm33/frames.h"',
  });
  writeModel(path.join(cwd, "npu.pte"), { delegates: [ethosUDelegate({})] });
  for (const name of ["cpu.pte", "other/CPU.pte"]) writeModel(path.join(cwd, name));
  const nowhere = ["--git-mirror", cwd, "--toolchain-mirror", cwd];
  const app = args.includes("--app") ? [] : ["--app=app"];
  const { code, stderr } = await cli(["build-firmware", ...app, ...args.split(" "), ...nowhere], {
    cwd,
  });
  expect([code, stderr]).toEqual([2, expect.stringContaining(words)]);
  expect(fs.existsSync(path.join(cwd, "build"))).toBe(false);
});

test.each([
  ["keywords", "keywords"],
  ["Wake Word-2.imx93", "wake_word_2"],
  ["3d", "model_3d"],
  ["größe", "gr__e"],
])("the file %s gives the name %s", (name, expected) => {
  expect(apiName({ name })).toBe(expected);
});

test("a header has each tensor's type, shape, strides and quantisation", () => {
  const model = loadModel(
    writeModel(path.join(scratch(), "net.pte"), {
      inputs: [{ dtype: "int8", shape: [1, 3, 4, 5], dimOrder: [0, 2, 3, 1] }],
      outputs: [{ shape: [2] }, { dtype: "bool", shape: [] }],
    }),
  );
  const quantization = {
    inputs: [{ scale: 0.5, zeroPoint: -128, min: -128, max: 127 }],
    outputs: [null, null],
  };
  const header = apiHeader("net", { ...model, sidecar: { schemaVersion: 1, versions: {}, quantization } });
  const defined = Object.fromEntries(
    [...header.matchAll(/^#define NET_(\w+) (.*)/gm)].map((match) => match.slice(1)),
  );
  expect(defined).toMatchObject({
    INPUT_SIZE: "60",
    INPUT_DIM_1: "3",
    INPUT_STRIDE_0: "60",
    INPUT_STRIDE_1: "1",
    INPUT_STRIDE_2: "15",
    INPUT_STRIDE_3: "3",
    INPUT_SCALE: "5.00000000e-1f",
    INPUT_ZERO_POINT: "(-128)",
    OUTPUT_0_BYTES: "8",
    OUTPUT_1_SIZE: "1",
  });
  expect(defined).not.toHaveProperty("OUTPUT_0_SCALE");
  expect(header).toContain("typedef int8_t net_input_t;");
  expect(header).toContain("const net_output_1_t* net_output_1(void)");
});
