import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { machineFault } from "../host/machine-fault.ts";
import { FirmwareError, UserError } from "../formats/errors.ts";
import { lastLines } from "../formats/text.ts";
import type { BuildTools } from "../host/build-tools.ts";
import { forwardSlashes } from "../host/files.ts";
import { tryRun } from "../host/process.ts";
import { withProgress } from "../host/progress.ts";
import { type Toolchain, toolPath } from "../toolchain/toolchain.ts";
import type { Plan } from "./plan.ts";

export const COMPILER_FLAGS = ["-Os", "-g1", "-fno-pic", "-ffunction-sections", "-fdata-sections"];

/** Variables that would change the libraries without changing their cache key. */
const AMBIENT = [
  ...["CFLAGS", "CXXFLAGS", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"],
  ...["CMAKE_BUILD_TYPE", "CMAKE_TOOLCHAIN_FILE", "CMAKE_C_COMPILER_LAUNCHER", "CMAKE_CXX_COMPILER_LAUNCHER"],
];

export interface CompileTools extends BuildTools {
  toolchain: Toolchain;
  cpuFlags: readonly string[];
  flatc: string;
}

/** A CMake command whose arguments are taken literally. */
export function cmakeSet(name: string, values: readonly string[]): string {
  return `set(${name}${values.map((value) => ` "${value.replace(/[\\"$;]/g, "\\$&")}"`).join("")})\n`;
}

function describePlan(
  plan: Plan,
  { toolchain, cpuFlags, flatc }: CompileTools,
  flags: readonly string[],
): string {
  const tool = (name: string): string[] => [forwardSlashes(toolPath(toolchain, name))];
  return [
    cmakeSet("CMAKE_C_COMPILER", tool("gcc")),
    cmakeSet("CMAKE_CXX_COMPILER", tool("g++")),
    cmakeSet("CMAKE_AR", tool("ar")),
    cmakeSet("CMAKE_OBJCOPY", tool("objcopy")),
    cmakeSet("TOOLCHAIN_ROOT", [forwardSlashes(toolchain.root)]),
    cmakeSet("FLATC", [forwardSlashes(flatc)]),
    cmakeSet("FLAGS", [...cpuFlags, ...COMPILER_FLAGS]),
    cmakeSet("USER_FLAGS", flags),
    cmakeSet("DEFINITIONS", plan.definitions),
    cmakeSet(
      "LIBRARIES",
      plan.libraries.map(({ name }) => name),
    ),
    ...plan.libraries.map(({ name, sources }) => cmakeSet(`${name}_SOURCES`, sources)),
  ].join("");
}

/** Builds the plan's libraries in `folder`, which holds the sources and firmware/executorch. They land in out/lib. */
export async function compile(
  folder: string,
  plan: Plan,
  tools: CompileTools,
  flags: readonly string[],
): Promise<void> {
  for (const [name, text] of Object.entries({
    ...plan.generated,
    "plan.cmake": describePlan(plan, tools, flags),
  })) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), text);
  }
  const options = {
    cwd: folder,
    env: { ...Object.fromEntries(AMBIENT.map((name) => [name, undefined])), NINJA_STATUS: "[%f/%t] " },
  };
  await withProgress("Compiling ExecuTorch", async (setStatus) => {
    const makeProgram = `-DCMAKE_MAKE_PROGRAM=${forwardSlashes(tools.ninja)}`;
    const configured = await tryRun(tools.cmake, ["-S.", "-Bout", "-GNinja", makeProgram], options);
    if (configured.exitCode !== 0) {
      const what = "Cannot configure ExecuTorch's build";
      throw (
        machineFault(what, configured, folder) ??
        new UserError(`${what}:\n${lastLines(configured.output, 30)}`)
      );
    }
    const finished = await tryRun(tools.ninja, ["-Cout", `-j${os.availableParallelism()}`], {
      ...options,
      onLine(line) {
        const [, done, total] = /^\[(\d+)\/(\d+)\]/.exec(line) ?? [];
        if (done && total) setStatus(`${done} of ${total} steps`);
      },
    });
    if (finished.exitCode === 0) return;
    const fault = machineFault("ExecuTorch did not compile", finished, folder);
    if (fault) throw fault;
    // Ninja repeats the failed command, which is long, on the line after FAILED.
    const diagnostics = finished.output
      .replace(/^\[\d+\/\d+\] .*\n|(?<=^FAILED: .*\n).*\n/gm, "")
      .replaceAll(`${forwardSlashes(folder)}/`, "");
    throw new FirmwareError(
      `ExecuTorch did not compile with GCC ${tools.toolchain.gccVersion}. Check "executorch-patches", "executorch-flags" and "ref".\n${diagnostics.trim().split("\n", 40).join("\n")}`,
    );
  });
}
