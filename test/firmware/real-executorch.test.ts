// The engine on real ExecuTorch: the wheel has its headers, and its Python extension exports the runtime.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { imageFiles, writeGenerated } from "../../actions/firmware/generated-files.ts";
import { placeApiModels } from "../../actions/firmware/model-api.ts";
import { BYTES } from "../../actions/firmware/pool-needs.ts";
import { CORTEX_M33_FLAGS } from "../../actions/toolchain/toolchain.ts";
import { loadModel } from "../../actions/model/load.ts";
import { cliJson } from "../support/cli.ts";
import { fixture, repoRoot, scratch, writeTree } from "../support/files.ts";

const python = process.env.TEST_EXPORT_PYTHON!;
const run = (program: string, args: string[], cwd?: string) =>
  execFileSync(program, args, { cwd, encoding: "utf8", stdio: "pipe" });
const wheel = path.join(
  run(python, ["-c", "import sysconfig; print(sysconfig.get_path('platlib'))"]).trim(),
  "executorch",
);
const runner = path.join(repoRoot, "firmware/runner");
const flags = [
  ...["-Wall", "-Werror", "-DC10_USING_CUSTOM_GENERATED_MACROS", `-I${runner}`, `-I${runner}/include`],
  ...["include", "include/executorch/runtime/core/portable_type/c10"].map(
    (folder) => `-isystem${wheel}/${folder}`,
  ),
];

test("the engine compiles for the Cortex-M33, where its structures are no larger than the pools assume", () => {
  const limits = {
    et_cm33_loaded_method: BYTES.fixed,
    "et::EValue": BYTES.value,
    "executorch::aten::TensorImpl": BYTES.tensor,
    "et::BoxedEvalueList<int64_t>": BYTES.list,
    "et::CompileSpec": BYTES.compileSpec,
    "et::TensorMeta": BYTES.resolvedArgument,
  };
  const cwd = scratch({
    "engine.cpp": [
      '#include "model/executorch_engine.cpp"',
      '#include "model/executorch_platform.cpp"',
      ...Object.entries(limits).map(([type, bytes]) => `static_assert(sizeof(${type}) <= ${bytes});`),
    ].join("\n"),
  });
  const target = [
    ...CORTEX_M33_FLAGS,
    "-Os",
    "-std=c++17",
    "-fno-exceptions",
    "-fno-rtti",
    "-DET_LOG_ENABLED=0",
  ];
  run("arm-none-eabi-g++", [...flags, ...target, "-c", "engine.cpp"], cwd);
  const needed = run("arm-none-eabi-nm", ["-Cu", "engine.o"], cwd);
  expect(needed).toContain("Method::step()");
  // Each of these would cost every firmware kilobytes.
  expect(needed).not.toMatch(/__aeabi_d|printf|malloc/);
});

test("a fresh export with state gives its reference at each call, after a failure and a reset too", async () => {
  const cwd = scratch();
  const exported = await cliJson(
    [
      ...["export-model", "--board=qemu", "--script", fixture("firmware/on-host/tally.py")],
      ...["--exporter-python", python, "--git-mirror", cwd],
    ],
    { cwd },
  );
  expect(exported.code, exported.stderr).toBe(0);
  const tally = loadModel(exported.json.path);
  const models = [tally, loadModel(path.join(repoRoot, "firmware/examples/add/add.pte"))];
  const { inputs, outputs, steps } = tally.reference!;
  const floats = ({ data }: { data: Buffer }) => [...new Float32Array(Uint8Array.from(data).buffer)];
  const integers = ({ data }: { data: Buffer }) =>
    [...new BigInt64Array(Uint8Array.from(data).buffer)].map(Number);

  const layout = {
    stack: { size: 0 },
    model: { kind: "embedded" as const, size: 0, sha256: "" },
    method: { size: 65536 },
    scratch: { size: 4096 },
  };
  const plan: any = { layout, heapBytes: 0, apiModels: placeApiModels(models, layout) };
  const generated = path.join(cwd, "generated");
  writeGenerated(generated, imageFiles(plan, { board: "host", program: "project", layout } as any));
  writeTree(generated, {
    "reference_inputs.h": `const int64_t tokens[] = {${integers(inputs[0])}};\nconst float gains[] = {${floats(inputs[1])}};\n`,
  });
  const bindings = path.join(wheel, "extension/pybindings");
  const sources = [
    ...["crc32", "line"].map((name) => `core/${name}`),
    ...[
      "executorch_engine",
      "executorch_platform",
      "failure",
      "load",
      "pool",
      "pte",
      "run",
      "standalone",
    ].map((name) => `model/${name}`),
  ];
  run(
    "gcc",
    [
      ...[...flags, "-I.", "-Iinclude", "-fPIC", "-shared", "-Wl,-z,noexecstack", "-o", "calls.so"],
      ...sources.map((name) => `${runner}/${name}.cpp`),
      ...["image.S", "models.c", fixture("firmware/on-host/calls.c"), "-lstdc++", `-Wl,-rpath,${bindings}`],
      path.join(
        bindings,
        fs.readdirSync(bindings).find((name) => name.startsWith("_portable_lib."))!,
      ),
    ],
    generated,
  );
  // The extension needs an interpreter around it.
  const printed = run(python, ["-c", "import ctypes; ctypes.CDLL('./calls.so').run_all()"], generated);

  const [totals, winners] = [floats(outputs[0]), integers(outputs[1])];
  const expected = Array.from({ length: steps }, (_, step) =>
    [...totals.slice(6 * step, 6 * step + 6), ...winners.slice(2 * step, 2 * step + 2)].map((value) =>
      expect.closeTo(value, 4),
    ),
  );
  const calls = (label: string) =>
    [...printed.matchAll(new RegExp(`^${label}: (.*)`, "gm"))].map(([, values]) =>
      values.split(" ").map(Number),
    );
  expect(steps).toBeGreaterThan(1);
  expect(calls("fresh")).toEqual(expected);
  expect(calls("reset")).toEqual(expected);
  expect(printed).toContain("\nsum: 5\n");
  const failing = tally.program.methods[0].instructions.findIndex(
    (call) => call.kind === "kernel" && call.operator === "aten::embedding.out",
  );
  expect(printed).toContain(`bad: the inference failed in aten::embedding.out, instruction ${failing}\n`);
});
