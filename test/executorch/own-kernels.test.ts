import { execFileSync, spawnSync } from "node:child_process";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { wrapperSource } from "../../actions/executorch/generate.ts";
import type { Kernel } from "../../actions/executorch/kernels.ts";
import { LAYER_SOURCES, type OwnCodeLimits, ownCodeOf } from "../../actions/executorch/own-kernels.ts";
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

test("random layers equal their definitions", () => {
  const sources = LAYER_SOURCES.map((name) => path.join(project, name));
  expect(runOnQemu("layers.cpp", [...CORTEX_M33_FLAGS, "-O2", "-DROUNDS=3000", ...sources])).toBe(
    "3000 layers are equal\n",
  );
});

test.each([
  ["an FPU", CORTEX_M33_FLAGS],
  ["no FPU", SOFT_FLOAT],
])("conversions round and saturate as in PyTorch with %s, for NaN and infinities too", (_, flags) => {
  expect(runOnQemu("quantize.cpp", [...flags, "-Os", "-DROUNDS=20"])).toBe("60000 values are equal\n");
});

describe("which code is built", () => {
  const files = { "op_convert.cpp": "", "op_linear.cpp": "arm_fully_connected_s8(&context);" };
  const tree = new SourceTree(scratch(files), Object.keys(files));
  const convert: Kernel = {
    name: "quantized_decomposed::quantize_per_tensor.out",
    dtypes: ["float32", "int8"],
    symbol: "upstream",
    source: "op_convert.cpp",
    library: "quantized_kernels",
  };
  const linear = { ...convert, name: "cortex_m::quantized_linear.out", source: "op_linear.cpp" };
  const includes = (kernel: Kernel, limits: Partial<OwnCodeLimits> = {}) => {
    const own = ownCodeOf(kernel, tree, { flags: [], patched: [], ...limits });
    return wrapperSource(kernel.source, [{ ...kernel, ...own }]).match(/\w+(?=\.(h|cpp)>)/g);
  };

  test("ours alone, unless a dtype needs ExecuTorch's", () => {
    expect(includes(convert)).toEqual(["quantize_kernels", "boxing"]);
    expect(includes(linear)).toEqual(["cmsis_layers", "op_linear", "boxing"]);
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
      expect(includes(linear, limits)).toEqual(["op_linear", "boxing"]);
    },
  );
});
