import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { wrapperSource } from "../../actions/executorch/generate.ts";
import type { Kernel } from "../../actions/executorch/kernels.ts";
import { type OwnCodeLimits, ownCodeOf, sourcesIn } from "../../actions/executorch/own-kernels.ts";
import { SourceTree } from "../../actions/executorch/source-tree.ts";
import { CORTEX_M33_FLAGS } from "../../actions/toolchain/toolchain.ts";
import { fixture, repoRoot, scratch } from "../support/files.ts";

const project = path.join(repoRoot, "firmware/executorch/project");
const SOFT_FLOAT = ["-mcpu=cortex-m33+nofp", "-mfloat-abi=soft"];

function runOnQemu(program: string, args: string[]) {
  const cwd = scratch();
  const link =
    "--gc-sections,--entry=start,--undefined=vectors,--section-start=.vectors=0x10000000,-Ttext=0x10001000,-Tdata=0x38000000";
  execFileSync(
    "arm-none-eabi-g++",
    [
      ...[
        "-std=gnu++17",
        "-fno-exceptions",
        "--specs=nano.specs",
        "--specs=nosys.specs",
        "-nostartfiles",
        `-Wl,${link}`,
      ],
      ...[`-I${project}/include`, fixture("executorch/kernels", program), ...args, "-o", "check.elf"],
    ],
    { cwd, stdio: "pipe" },
  );
  const qemu = ["-M", "mps2-an505", "-display", "none", "-semihosting", "-kernel", "check.elf"];
  return spawnSync("qemu-system-arm", qemu, { cwd, encoding: "utf8", timeout: 200_000 }).stderr;
}

describe("int8 layers", () => {
  let layers: string[];
  beforeAll(() => {
    const cwd = scratch();
    const sources = sourcesIn("layers").map((name) => path.join(project, name));
    const flags = [...CORTEX_M33_FLAGS, "-O2", "-std=gnu++17", "-Wall", "-Werror", `-I${project}/include`];
    execFileSync("arm-none-eabi-g++", [...flags, "-c", ...sources], { cwd });
    layers = [...flags, "-w", ...fs.readdirSync(cwd).map((name) => path.join(cwd, name))];
  });

  test("random layers equal their definitions", () => {
    expect(runOnQemu("layers.cpp", [...layers, "-DROUNDS=3000"])).toBe("3000 layers are equal\n");
  });

  test("so do those that the exporter packs, prunes or plans scratch for, within their memory", () => {
    const cases = path.join(scratch(), "cases.bin");
    execFileSync(
      process.env.TEST_EXPORT_PYTHON!,
      [fixture("executorch/kernels/packed_cases.py"), cases, "800"],
      {
        env: { ...process.env, PYTHONPATH: path.join(repoRoot, "python") },
      },
    );
    expect(runOnQemu("packed.cpp", [...layers, `-DCASES="${cases}"`])).toBe("800 layers are equal\n");
  });
});

test.each([
  ["an FPU", CORTEX_M33_FLAGS],
  ["no FPU", SOFT_FLOAT],
])("conversions round and saturate as in PyTorch with %s, for NaN and infinities too", (_, flags) => {
  expect(runOnQemu("quantize.cpp", [...flags, "-Os", "-DROUNDS=20"])).toBe("60000 values are equal\n");
});

describe("which code is built", () => {
  const files = {
    "op_convert.cpp": "",
    "op_linear.cpp": "arm_fully_connected_s8(&context);",
    "op_mul.cpp": "",
    "runtime/core/exec_aten/util/tensor_util.h": "",
  };
  const tree = new SourceTree(scratch(files), Object.keys(files));
  const convert: Kernel = {
    name: "quantized_decomposed::quantize_per_tensor.out",
    dtypes: ["float32", "int8"],
    symbol: "upstream",
    source: "op_convert.cpp",
    library: "quantized_kernels",
  };
  const linear = { ...convert, name: "cortex_m::quantized_linear.out", source: "op_linear.cpp" };
  const mul = { ...convert, name: "aten::mul.out", source: "op_mul.cpp" };
  const includes = (kernel: Kernel, limits: Partial<OwnCodeLimits> = {}) => {
    const own = ownCodeOf(kernel, tree, { flags: [], patched: [], covered: [], ...limits });
    return wrapperSource(kernel.source, [{ ...kernel, ...own }]).match(/\w+(?=\.(h|cpp)>)/g);
  };

  test("ours alone, unless a dtype needs ExecuTorch's", () => {
    expect(includes(convert)).toEqual(["quantize_kernels", "boxing"]);
    expect(includes(linear)).toEqual(["cmsis_layers", "op_linear", "boxing"]);
    expect(includes(mul, { covered: [mul.name] })).toEqual(["float_kernels", "boxing"]);
    expect(includes(mul)).toEqual(["op_mul", "float_kernels", "boxing"]);
    for (const dtypes of [undefined, ["float32", "int32"]] as Kernel["dtypes"][])
      expect(includes({ ...convert, dtypes })).toEqual([
        "saturation",
        "op_convert",
        "quantize_kernels",
        "boxing",
      ]);
  });

  test.each([{ flags: ["-DET_CM33_UPSTREAM_KERNELS"] }, { patched: Object.keys(files) }])(
    "upstream's alone with %j",
    (limits) => {
      expect(includes(convert, limits)).toEqual(["op_convert", "boxing"]);
      expect(includes(mul, limits)).toEqual(["op_mul", "boxing"]);
      expect(includes(linear, limits)).toEqual(["op_linear", "boxing"]);
    },
  );
});
