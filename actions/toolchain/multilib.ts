import fs from "node:fs";
import path from "node:path";
import { isInside, remove, subfolders, withScratchFolder } from "../host/files.ts";
import { log } from "../host/log.ts";
import { run } from "../host/process.ts";
import { CORTEX_M33_FLAGS, type Toolchain, toolPath } from "./toolchain.ts";

/** Every way to compile for a Cortex-M33: each float ABI, with and without DSP. */
const M33_VARIANTS = [
  CORTEX_M33_FLAGS,
  ["-mcpu=cortex-m33", "-mthumb", "-mfloat-abi=softfp"],
  ["-mcpu=cortex-m33", "-mthumb", "-mfloat-abi=soft"],
  ["-mcpu=cortex-m33+nodsp", "-mthumb", "-mfloat-abi=hard"],
];

const TEST_PROGRAM = `#include <cmath>
#include <cstdio>
#include <vector>
int main(int count, char**) {
  std::vector<float> values(count, 2.0f);
  return std::printf("%d", static_cast<int>(std::sqrt(values.at(0) / 3.0)));
}
`;

/** The folders that hold one subfolder per multilib: newlib, libgcc and the C++ configuration headers. */
function multilibParents(root: string): string[] {
  return [
    path.join(root, "arm-none-eabi", "lib"),
    ...subfolders(path.join(root, "lib", "gcc", "arm-none-eabi")),
    ...subfolders(path.join(root, "arm-none-eabi", "include", "c++")).map((folder) =>
      path.join(folder, "arm-none-eabi"),
    ),
  ].filter((folder) => fs.existsSync(folder) && isInside(fs.realpathSync(root), fs.realpathSync(folder)));
}

/**
 * Removes the libraries of other cores. The compiler says which are whose. The default ones stay,
 * since CMake links its compiler checks without the project's flags.
 */
export async function keepCortexM33Libraries(toolchain: Toolchain): Promise<void> {
  const ask = async (args: string[]): Promise<string> => (await run(toolPath(toolchain, "gcc"), args)).trim();
  const kept = await Promise.all(M33_VARIANTS.map((flags) => ask([...flags, "-print-multi-directory"])));
  const all = (await ask(["-print-multi-lib"])).split(/\r?\n/).map((line) => line.replace(/;.*/, ""));
  // "thumb/v7e-m+fp/hard" gives "thumb" and "thumb/v7e-m+fp" too, so that no empty folder is left.
  const folders = all.flatMap((name) =>
    name.split("/").map((_, depth, parts) => parts.slice(0, depth + 1).join("/")),
  );
  const foreign = folders.filter(
    (name) => name !== "." && !kept.some((keep) => `${keep}/`.startsWith(`${name}/`)),
  );
  for (const parent of multilibParents(toolchain.root)) {
    for (const folder of foreign.map((name) => path.join(parent, name))) {
      if (fs.existsSync(folder) && isInside(fs.realpathSync(parent), fs.realpathSync(folder))) remove(folder);
    }
  }
  log.info(
    `Kept the libraries for the Cortex-M33 (${[...new Set(kept)].join(", ")}). For other cores, set "multilib: all".`,
  );
}

/** Links a C++ program against both C libraries, as firmware does. */
export function proveByLinking(toolchain: Toolchain): Promise<void> {
  return withScratchFolder(async (cwd) => {
    const compiler = toolPath(toolchain, "g++");
    const failure = "The toolchain cannot link a Cortex-M33 program, so it was not installed.";
    fs.writeFileSync(path.join(cwd, "test.cpp"), TEST_PROGRAM);
    await run(compiler, [...CORTEX_M33_FLAGS, "-c", "test.cpp"], { cwd, failure });
    for (const library of [[], ["--specs=nano.specs"]]) {
      await run(
        compiler,
        [
          ...CORTEX_M33_FLAGS,
          "--specs=nosys.specs",
          "-Wl,--gc-sections",
          ...library,
          "test.o",
          "-o",
          "test.elf",
        ],
        { cwd, failure },
      );
    }
  });
}
