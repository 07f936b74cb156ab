import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { describe, expect, test, vi } from "vitest";
import { writeModelHeader } from "../../actions/formats/model-header.ts";
import { listFiles } from "../../actions/host/files.ts";
import { Outputs } from "../../actions/host/outputs/outputs.ts";
import { loadModel } from "../../actions/model/load.ts";
import { copyModel, publishModel } from "../../actions/model/publish.ts";
import { cli, cliJson } from "../support/cli.ts";
import { scratch } from "../support/files.ts";
import { buildPte, ethosUDelegate, writeModel } from "../support/pte.ts";

const one = Float32Array.of(1);
const sum = { inputs: [one, one], outputs: [Float32Array.of(2)] };
const modelIn = (folder = scratch()) =>
  writeModel(path.join(folder, "sum.pte"), { operators: ["aten::add.out"] }, sum);

test("a test set beside a model is copied, and never read whole", () => {
  const testSet = path.join(scratch({ "set.npz": "samples" }), "set.npz");
  const [model, outputs] = [{ ...loadModel(modelIn()), testSet }, new Outputs(scratch())];
  const reading = vi.spyOn(fs, "readFileSync");
  for (const content of ["samples", "samples", "others"]) {
    fs.writeFileSync(testSet, content);
    publishModel(model, outputs);
  }
  const read = reading.mock.calls.map(([file]) => String(file));
  reading.mockRestore();
  expect(read.filter((file) => file.endsWith(".npz"))).toEqual([]);
  expect(fs.readFileSync(path.join(outputs.folder, "models/sum.reference/test-set.npz"), "utf8")).toBe(
    "others",
  );
});

test("inspect-model describes every method", async () => {
  const model = writeModel(path.join(scratch(), "two words.pte"), {
    methods: [
      { name: "encode", delegates: [ethosUDelegate({ scratchBytes: 1536 })], plannedBuffers: [64] },
      {
        inputs: [{ shape: [1, 3, 2, 2], dimOrder: [0, 2, 3, 1] }],
        operators: ["aten::add.out", "aten::add.out"],
      },
    ],
  });
  const { code, json } = await cliJson(["inspect-model", "--model", model]);
  expect(code).toBe(0);
  expect(json).toMatchObject({
    schemaVersion: 1,
    hasReference: false,
    methods: [
      {
        name: "encode",
        operators: [],
        plannedBuffers: [64],
        delegates: [{ id: "EthosUBackend", scratchBytes: 1536 }],
      },
      {
        name: "forward",
        operators: ["aten::add.out"],
        operatorCalls: { "aten::add.out": 2 },
        inputs: [{ bytes: 48 }],
      },
    ],
  });
  const { stdout } = await cli(["inspect-model", "--model", model]);
  expect(stdout).toMatch(/ethos-u65-256, Ethos_U65_High_End, Shared_Sram, .* scratch 1,536 B/);
  expect(stdout).toContain("float32[1,3,2,2] channels-last");
});

test("inspect-model exits with 2 and no stack trace for a file that is no model", async () => {
  const cwd = scratch({ "m.pte": "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n" });
  const { code, stderr } = await cli(["inspect-model", "--model", "m.pte"], { cwd });
  expect([code, stderr]).toEqual([
    2,
    expect.stringMatching(/^error: The model m.pte is a Git LFS pointer.*\n$/),
  ]);
});

test.each<[string, string, RegExp]>([
  ["m.pte", "", /is empty/],
  ["m.pte", "\x1c\0\0\0TFL3\0\0", /TensorFlow Lite/],
  ["m.h", "char m[] = {28, 0, 0, 0, 0x54, 0x46, 0x4c, 0x33};", /TensorFlow Lite/],
  ["m.ptd", "\x1c\0\0\0FT01\0\0", /only weights/],
  ["m.bpte", "\x1c\0\0\0BP08\0\0", /bundled program/],
  ["m.pte", "\x1c\0\0\0ET13\0\0", /format is not ET12/],
  ["m.pt2", "PK\x03\x04\0\0", /zip archive/],
  ["m.onnx", "\x08\x08\x12\x07pytorch", /ONNX/],
  ["m.pte", "\n<!DOCTYPE html>", /web page/],
  ["m.py", "import torch", /Give it as "script"/],
  ["m.h", "extern char model[];", /holds no array of bytes/],
  ["m.pte", "some text", /not an ExecuTorch program/],
])("%s with %j is refused by name", (name, content, cause) => {
  expect(() => loadModel(path.join(scratch({ [name]: Buffer.from(content, "latin1") }), name))).toThrow(
    cause,
  );
});

test("a file over the size limit is refused unread", () => {
  const file = modelIn();
  fs.truncateSync(file, 2 ** 28 + 1);
  expect(() => loadModel(file)).toThrow(/limit is 256.0 MiB/);
});

test("a header saved as UTF-16 is read", () => {
  const text = `\ufeff${writeModelHeader(buildPte(), { alignment: 16 })}`;
  expect(loadModel(path.join(scratch({ "m.h": Buffer.from(text, "utf16le") }), "m.h")).bytes).toEqual(
    buildPte(),
  );
});

describe("the sidecar", () => {
  const edited = (edit: (sidecar: any) => void) => {
    const file = modelIn();
    const sidecarFile = file.replace(/pte$/, "json");
    const sidecar = JSON.parse(fs.readFileSync(sidecarFile, "utf8"));
    edit(sidecar);
    fs.writeFileSync(sidecarFile, JSON.stringify(sidecar));
    return file;
  };

  test("gives reference data, and survives a copy under another name", () => {
    const file = edited((sidecar) => (sidecar.reference.outputs[0].absoluteTolerance = 0.5));
    const { reference, name } = loadModel(copyModel(loadModel(file), scratch(), "renamed"));
    expect(name).toBe("renamed");
    expect(reference!.outputs).toMatchObject([
      { dtype: "float32", absoluteTolerance: 0.5, relativeTolerance: 1e-4 },
    ]);
    expect([...reference!.inputs, ...reference!.outputs].map(({ data }) => data.readFloatLE())).toEqual([
      1, 1, 2,
    ]);
  });

  test("opens with fields that a later release adds, and a copy keeps them", () => {
    const file = edited((sidecar) => {
      sidecar.energy = { microjoules: 3 };
      sidecar.reference.outputs[0].name = "sum";
    });
    expect(loadModel(copyModel(loadModel(file), scratch())).sidecar).toMatchObject({
      energy: { microjoules: 3 },
      reference: { outputs: [{ name: "sum" }] },
    });
  });

  test.each<[(sidecar: any) => void, RegExp]>([
    [(sidecar) => (sidecar.sha256 = "0".repeat(64)), /describes another model/],
    [(sidecar) => (sidecar.schemaVersion = 2), /schemaVersion/],
    [(sidecar) => Object.assign(sidecar, { refrence: sidecar.reference, reference: undefined }), /refrence/],
    [(sidecar) => (sidecar.reference.method = "foward"), /Did you mean "forward"/],
    [(sidecar) => sidecar.reference.inputs.pop(), /lists 1 reference inputs, but forward has 2/],
    [(sidecar) => (sidecar.reference.inputs[0].file = "../x.bin"), /below the folder/],
    [(sidecar) => (sidecar.reference.inputs[0].file = "gone.bin"), /gone.bin does not exist/],
    [(sidecar) => (sidecar.reference.outputs[0].file = "sum.pte"), /output 0 is float32\[1\], which takes 4/],
  ])("is refused after %s", (edit, cause) => {
    expect(() => loadModel(edited(edit))).toThrow(cause);
  });

  test("replaces what an earlier export wrote, and removes what the new one lacks", () => {
    const [model, outputs] = [loadModel(modelIn()), new Outputs(scratch())];
    publishModel(model, outputs);
    const bare = loadModel(publishModel({ ...model, sidecar: undefined }, outputs));
    expect(bare.sidecar).toBeUndefined();
    expect(listFiles(path.join(outputs.folder, "models"))).toEqual(["sum.pte"]);
  });

  test.each(["sum.pte", "sum.json", "sum.reference/input-1.bin"])(
    "leaves a user's %s, and writes nothing",
    (name) => {
      const folder = scratch({ [`models/${name}`]: "mine" });
      expect(() => publishModel(loadModel(modelIn()), new Outputs(folder))).toThrow(
        `${name} was not written by et-cm33`,
      );
      expect(listFiles(folder)).toEqual([`models/${name}`]);
      expect(fs.readFileSync(path.join(folder, "models", name), "utf8")).toBe("mine");
    },
  );

  test("export-model leaves a user's model_pte.h, also when that is the model", async () => {
    const array = `// Mine\nconst char model_pte[] = {${[...fs.readFileSync(modelIn())].join()}};\n`;
    const cwd = scratch({ "models/model_pte.h": array, "net.py": "" });
    for (const [args, cause] of [
      [["--model", modelIn()], "was not written by et-cm33"],
      [["--script", "net.py"], "was not written by et-cm33"],
      [["--model", "models/model_pte.h"], "is an input of this step"],
    ] as const) {
      const { code, stderr } = await cli(["export-model", "--board", "qemu", "--output-dir", ".", ...args], {
        cwd,
      });
      expect([code, stderr]).toEqual([2, expect.stringContaining(`model_pte.h ${cause}`)]);
      expect(fs.readFileSync(path.join(cwd, "models/model_pte.h"), "utf8")).toBe(array);
    }
  });

  test("cannot bring in a file from elsewhere through a link", () => {
    const file = modelIn();
    const input = path.join(path.dirname(file), "sum.reference/input-0.bin");
    fs.rmSync(input);
    fs.symlinkSync(path.join(scratch({ secret: "1234" }), "secret"), input);
    expect(() => loadModel(file)).toThrow(/leads out of/);
  });
});

test("export-model turns a .pte into a header that compiles into the board's section, and back", async () => {
  const cwd = scratch({
    "main.c": '#include "model_pte.h"\nconst void *model(void) { return model_pte; }\n',
  });
  const original = fs.readFileSync(modelIn(cwd));
  const { json } = await cliJson(["export-model", "--board", "rt700", "--model", "sum.pte"], { cwd });
  expect(json.header).toBe(path.join(cwd, "build/rt700/models/model_pte.h"));
  expect(loadModel(json.header).reference).toBeDefined();

  const tool = (name: string, ...args: string[]) =>
    execFileSync(`arm-none-eabi-${name}`, args, { cwd }).toString();
  tool(
    "gcc",
    "-Wall",
    "-Wextra",
    "-Werror",
    "-ffreestanding",
    "-c",
    "main.c",
    `-I${path.dirname(json.header)}`,
  );
  expect(tool("objdump", "-h", "main.o")).toMatch(/\.modeldata .* 2\*\*4/);
  tool("objcopy", "-O", "binary", "-j", ".modeldata", "main.o", "model.bin");
  expect(fs.readFileSync(path.join(cwd, "model.bin"))).toEqual(original);

  const back = await cliJson(["export-model", "--board", "qemu", "--model", json.header], { cwd });
  expect(fs.readFileSync(back.json.path)).toEqual(original);
});
