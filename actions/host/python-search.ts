import fs from "node:fs";
import path from "node:path";
import { compareVersions } from "../formats/units.ts";
import { findOnPath, tryRun } from "./process.ts";

export interface Python {
  executable: string;
  /** Such as "3.12". */
  version: string;
}

export interface VersionRange {
  oldest: string;
  newest?: string;
}

const NAMES = ["python3", "python", "python3.13", "python3.12", "python3.11", "python3.10"];
const DESCRIBE =
  "import os, sys; print('%d.%d' % sys.version_info[:2]); print(os.path.abspath(sys.executable))";

export function pythonIn(prefix: string): string {
  return path.join(prefix, process.platform === "win32" ? "python.exe" : "bin/python3");
}

/** GitHub's images keep several Pythons that are not on PATH, each with a marker of a whole install. */
function toolCachePythons(): string[] {
  const root = path.join(process.env.RUNNER_TOOL_CACHE ?? "", "Python");
  const versions = process.env.RUNNER_TOOL_CACHE && fs.existsSync(root) ? fs.readdirSync(root) : [];
  return versions
    .filter((version) => /^[\d.]+$/.test(version))
    .sort((a, b) => compareVersions(b, a))
    .map((version) => path.join(root, version, process.arch))
    .filter((prefix) => fs.existsSync(`${prefix}.complete`))
    .map(pythonIn);
}

/** The first Python in the range, and a description of each one before it that is not. */
export async function searchPython(
  named: string | undefined,
  { oldest, newest }: VersionRange,
): Promise<{ found?: Python; unfit: string[] }> {
  const unfit: string[] = [];
  for (const name of named === undefined ? [...NAMES, ...toolCachePythons()] : [named]) {
    const command = fs.existsSync(name) && !fs.statSync(name).isDirectory() ? name : findOnPath(name);
    if (command === undefined) continue;
    const { exitCode, stdout } = await tryRun(command, ["-I", "-S", "-X", "utf8", "-c", DESCRIBE]);
    const [version, executable] = stdout.trim().split(/\r?\n/);
    if (exitCode !== 0 || !version || !executable) continue;
    if (compareVersions(version, oldest) >= 0 && compareVersions(version, newest ?? version) <= 0)
      return { found: { executable, version }, unfit };
    unfit.push(`${command} is ${version}`);
  }
  return { unfit };
}
