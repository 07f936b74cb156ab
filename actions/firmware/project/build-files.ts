import fs from "node:fs";
import path from "node:path";
import { UserError } from "../../formats/errors.ts";
import { displayPath } from "../../host/files.ts";

const BUILD_FILE = /^(CMakeLists\.txt|.*\.cmake|CMake\w*Presets\.json|mcux_include\.json)$/;
const DEEPEST = 4;

export function requireCmakeProject(folder: string): void {
  if (fs.existsSync(path.join(folder, "CMakeLists.txt"))) return;
  const cause = fs.existsSync(folder) ? "has no CMakeLists.txt" : "does not exist";
  throw new UserError(
    `The project ${displayPath(folder)} ${cause}. "project" must name a CMake project's top folder.`,
  );
}

/** The text of a project's own CMake files, less comments, to see what it asks for. */
export function readBuildFiles(folder: string, depth = 0): string {
  const entries = fs.readdirSync(folder, { withFileTypes: true });
  if (depth > 0 && entries.some(({ name }) => name === "CMakeCache.txt")) return "";
  return entries
    .map((entry) => {
      const file = path.join(folder, entry.name);
      if (entry.isFile() && BUILD_FILE.test(entry.name))
        return `${fs.readFileSync(file, "utf8").replace(/^[ \t]*#.*/gm, "")}\n`;
      const isOwnFolder = entry.isDirectory() && !/^(\.|node_modules$|mcuxsdk$)/.test(entry.name);
      return isOwnFolder && depth < DEEPEST ? readBuildFiles(file, depth + 1) : "";
    })
    .join("");
}

/** The version in a project's `cmake_minimum_required`. */
export function minimumCmakeOf(folder: string): string[] {
  const text = fs.readFileSync(path.join(folder, "CMakeLists.txt"), "utf8");
  return /^\s*cmake_minimum_required\s*\(\s*VERSION\s+"?(\d+\.\d+)/im.exec(text)?.slice(1) ?? [];
}

/** The environment variables that can change how a project with these CMake files is configured. */
export function variablesReadBy(buildFiles: string): string[] {
  const named = [...buildFiles.matchAll(/\bp?env\{(\w+)\}/gi)].map(([, name = ""]) => name);
  return ["CFLAGS", "CXXFLAGS", "ASMFLAGS", "LDFLAGS", "CPATH", ...named];
}

/** Such as `git describe`, whose answer can change while no file does. */
export function runsPrograms(buildFiles: string): boolean {
  return /\bexecute_process\s*\(/i.test(buildFiles);
}
