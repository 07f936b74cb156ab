import fs from "node:fs";
import path from "node:path";
import { UserError } from "../formats/errors.ts";
import { compareVersions } from "../formats/units.ts";
import { cacheRoot } from "./cache/location.ts";
import { type Caching, type Entry, provide } from "./cache/store.ts";
import { executableName, findOnPath, run, tryRun } from "./process.ts";
import { withProgress } from "./progress.ts";
import { installCommand } from "./system-tools.ts";

export interface PythonSettings extends Caching {
  /** The interpreter that environments are made from. */
  python?: string;
  pipIndex?: string;
}

export interface Python {
  executable: string;
  /** Such as "3.12". */
  version: string;
}

export interface PythonEnvironment extends Entry {
  bin: string;
  python: string;
}

export interface EnvironmentRecipe {
  kind: string;
  label: string;
  /** The arguments of each `pip install`, in order. Pin every package. */
  installs: readonly (readonly string[])[];
  localOnly?: boolean;
  versions?: VersionRange;
  /** What to try when pip fails. */
  advice?: string;
}

interface VersionRange {
  oldest: string;
  newest?: string;
}

const DESCRIBE =
  "import os, sys; print('%d.%d' % sys.version_info[:2]); print(os.path.abspath(sys.executable))";

export async function findPython(
  named: string | undefined,
  range: VersionRange = { oldest: "3.10" },
): Promise<Python> {
  const names =
    named === undefined
      ? ["python3", "python", "python3.13", "python3.12", "python3.11", "python3.10"]
      : [named];
  const seen: string[] = [];
  for (const name of names) {
    const command = fs.existsSync(name) ? name : findOnPath(name);
    if (command === undefined) continue;
    const { exitCode, stdout } = await tryRun(command, ["-I", "-S", "-X", "utf8", "-c", DESCRIBE]);
    const [version, executable] = stdout.trim().split(/\r?\n/);
    if (exitCode !== 0 || !version || !executable) continue;
    if (
      compareVersions(version, range.oldest) >= 0 &&
      compareVersions(version, range.newest ?? version) <= 0
    ) {
      return { executable, version };
    }
    seen.push(`${command} is ${version}`);
  }
  const wanted =
    range.newest === undefined ? `${range.oldest} or later` : `${range.oldest} to ${range.newest}`;
  throw new UserError(
    `Python ${wanted} is needed, but ${seen.join(", ") || `${named ?? "python3"} was not found`}. Install it (${installCommand("python3")}), or name one with "python".`,
  );
}

/** Debian ships Python without the part that puts pip into an environment. */
export async function canMakeEnvironments(named: string | undefined): Promise<boolean> {
  const python = await findPython(named).catch(() => undefined);
  return (
    python !== undefined && (await tryRun(python.executable, ["-I", "-c", "import ensurepip"])).exitCode === 0
  );
}

function environmentPaths(root: string): { bin: string; python: string } {
  const bin = path.join(root, process.platform === "win32" ? "Scripts" : "bin");
  return { bin, python: path.join(bin, executableName("python")) };
}

/** Scripts name their interpreter by its full path. Windows launchers cannot be edited: use `python -m`. */
function relocateScripts(from: string, to: string): void {
  const { bin } = environmentPaths(from);
  for (const entry of fs.readdirSync(bin, { withFileTypes: true })) {
    if (!entry.isFile()) continue;
    const content = fs.readFileSync(path.join(bin, entry.name));
    if (content.includes(0) || !content.includes(from)) continue;
    fs.writeFileSync(
      path.join(bin, entry.name),
      content.toString().replaceAll(from, () => to),
    );
  }
}

/** A cached virtual environment with pinned packages. */
export async function providePythonEnvironment(
  recipe: EnvironmentRecipe,
  settings: PythonSettings,
): Promise<PythonEnvironment> {
  const base = await findPython(settings.python, recipe.versions);
  const entry = await provide(
    {
      ...recipe,
      key: {
        packages: recipe.installs,
        // An environment links to its interpreter and names its own folder.
        python: [fs.realpathSync(base.executable), base.version, process.platform, process.arch],
        location: cacheRoot(),
      },
      build: (folder, finalFolder) =>
        withProgress(`Installing ${recipe.label}`, async (setStatus) => {
          await run(base.executable, ["-m", "venv", folder], {
            failure: `Cannot create a Python environment (${installCommand("python3")}).`,
          });
          for (const install of recipe.installs) {
            await run(
              environmentPaths(folder).python,
              ["-m", "pip", "install", "--no-input", "--no-compile", ...install],
              {
                env: {
                  PIP_DISABLE_PIP_VERSION_CHECK: "1",
                  ...(settings.pipIndex && { PIP_INDEX_URL: settings.pipIndex }),
                },
                onLine: (line) => {
                  setStatus(line.trim().slice(0, 80));
                },
                failure: `Cannot install ${recipe.label}. ${recipe.advice ?? 'Check the network, or name a mirror with "pip-index".'}`,
              },
            );
          }
          relocateScripts(folder, finalFolder);
        }),
    },
    settings,
  );
  return { ...entry, ...environmentPaths(entry.path) };
}
