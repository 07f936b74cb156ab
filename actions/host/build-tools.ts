import path from "node:path";
import { compareVersions } from "../formats/units.ts";
import { executableName, findOnPath, run, tryRun } from "./process.ts";
import { providePythonEnvironment, type PythonSettings } from "./python.ts";

export interface BuildTools {
  cmake: string;
  ninja: string;
}

// CMake 4 refuses projects that declare a minimum below 3.5, as parts of the SDK do.
const PINNED = { cmake: "3.31.10", ninja: "1.13.0" };
const OLDEST_NINJA = "1.10";

async function findAtLeast(tool: string, oldest: string): Promise<string | undefined> {
  const found = findOnPath(tool);
  if (found === undefined) return undefined;
  const version = /\d+\.\d+(\.\d+)?/.exec((await tryRun(found, ["--version"])).stdout)?.[0];
  return version !== undefined && compareVersions(version, oldest) >= 0 ? found : undefined;
}

/** The machine's CMake and Ninja when they are new enough, and pinned ones otherwise. */
export async function provideBuildTools(settings: PythonSettings, oldestCmake = "3.24"): Promise<BuildTools> {
  const [cmake, ninja] = await Promise.all([
    findAtLeast("cmake", oldestCmake),
    findAtLeast("ninja", OLDEST_NINJA),
  ]);
  if (cmake !== undefined && ninja !== undefined) return { cmake, ninja };

  const cmakeVersion = compareVersions(oldestCmake, PINNED.cmake) > 0 ? `${oldestCmake}.*` : PINNED.cmake;
  const environment = await providePythonEnvironment(
    {
      kind: "build-tools",
      label: `CMake ${cmakeVersion} and Ninja ${PINNED.ninja}`,
      installs: [["--only-binary=:all:", `cmake==${cmakeVersion}`, `ninja==${PINNED.ninja}`]],
    },
    settings,
  );
  const cmakeBin = await run(environment.python, [
    "-X",
    "utf8",
    "-c",
    "import cmake; print(cmake.CMAKE_BIN_DIR)",
  ]);
  return {
    cmake: cmake ?? path.join(cmakeBin.trim(), executableName("cmake")),
    ninja: ninja ?? path.join(environment.bin, executableName("ninja")),
  };
}
