import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { UserError } from "../formats/errors.ts";
import { cacheRoot } from "./cache/location.ts";
import { type Caching, type Entry, provide } from "./cache/store.ts";
import { remove } from "./files.ts";
import { executableName, run, tryRun } from "./process.ts";
import { productPath } from "./product.ts";
import { withProgress } from "./progress.ts";
import { type Python, pythonIn, searchPython, type VersionRange } from "./python-search.ts";
import { installCommand } from "./system-tools.ts";

export interface PythonSettings extends Caching {
  /** The interpreter that environments are made from. */
  python?: string;
  pipIndex?: string;
  condaMirror?: string;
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
  /** Further installs that depend on what those brought. `key` stands for them in the cache. */
  corrections?: { key: unknown; installs(python: string): Promise<string[][]> };
  /** Modules to import once, so that the cache holds the bytecode of what is used and of nothing else. */
  precompiled?: readonly string[];
  /** Folders of site-packages to leave out. */
  unused?: readonly string[];
  localOnly?: boolean;
  versions?: VersionRange;
  /** What to try when pip fails. */
  advice?: string;
}

const ANY_PYTHON: VersionRange = { oldest: "3.10" };
/** For a machine that has only Pythons that a recipe cannot use. */
const SPARE_PYTHON = "3.12.15";
const CONDA_INSTALLER = "py-rattler==0.30.0";

function describeLack(named: string | undefined, { oldest, newest }: VersionRange, unfit: string[]): string {
  const wanted = newest === undefined ? `${oldest} or later` : `${oldest} to ${newest}`;
  return `Python ${wanted} is needed, but ${unfit.join(", ") || `${named ?? "python3"} was not found`}.`;
}

export async function findPython(
  named: string | undefined,
  range: VersionRange = ANY_PYTHON,
): Promise<Python> {
  const { found, unfit } = await searchPython(named, range);
  if (found) return found;
  const fix =
    named !== undefined
      ? 'Name another with "python", or leave that out.'
      : unfit.length > 0
        ? 'Name one with "python".'
        : `Install it (${installCommand("python3")}), or name one with "python".`;
  throw new UserError(`${describeLack(named, range, unfit)} ${fix}`);
}

export function provideCondaInstaller(settings: PythonSettings, advice?: string): Promise<PythonEnvironment> {
  const recipe = {
    kind: "conda-installer",
    label: "the installer of conda-forge's packages",
    localOnly: true,
  };
  return providePythonEnvironment({ ...recipe, advice, installs: [[CONDA_INSTALLER]] }, settings);
}

/** One that is installed, or else conda-forge's, which any other Python can install. */
async function providePython(range: VersionRange, settings: PythonSettings): Promise<Python> {
  const { found, unfit } = await searchPython(settings.python, range);
  if (found) return found;
  if (settings.python !== undefined || range === ANY_PYTHON) return findPython(settings.python, range);
  const label = `Python ${SPARE_PYTHON}`;
  const advice = `${describeLack(undefined, range, unfit)} Name one with "python", or check the network, "pip-index" and "conda-mirror".`;
  const { condaMirror: channel = "conda-forge" } = settings;
  const entry = await provide(
    {
      kind: "python",
      label,
      // It names its own folder.
      key: { version: SPARE_PYTHON, platform: [process.platform, process.arch], location: cacheRoot() },
      async build(folder, finalFolder) {
        const { python } = await provideCondaInstaller(settings, advice);
        const url = path.isAbsolute(channel) ? pathToFileURL(channel).href : channel;
        const args = [
          productPath("python", "install_conda.py"),
          folder,
          finalFolder,
          url,
          `python==${SPARE_PYTHON}`,
        ];
        await withProgress(`Installing ${label}`, () =>
          run(python, args, { failure: `Cannot install ${label}. ${advice}` }),
        );
      },
    },
    settings,
  );
  return findPython(pythonIn(entry.path), range);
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
  const base = await providePython(recipe.versions ?? ANY_PYTHON, settings);
  const entry = await provide(
    {
      ...recipe,
      key: {
        packages: recipe.installs,
        ...(recipe.corrections && { corrections: recipe.corrections.key }),
        // An environment links to its interpreter and names its own folder.
        python: [fs.realpathSync(base.executable), base.version, process.platform, process.arch],
        location: cacheRoot(),
      },
      build: (folder, finalFolder) =>
        withProgress(`Installing ${recipe.label}`, async (setStatus) => {
          await run(base.executable, ["-m", "venv", folder], {
            failure: `Cannot create a Python environment (${installCommand("python3")}).`,
          });
          const { python } = environmentPaths(folder);
          const pipInstall = (install: readonly string[]): Promise<string> =>
            run(python, ["-m", "pip", "install", "--no-input", "--no-compile", ...install], {
              env: {
                PIP_DISABLE_PIP_VERSION_CHECK: "1",
                ...(settings.pipIndex && { PIP_INDEX_URL: settings.pipIndex }),
              },
              onLine: (line) => {
                setStatus(line.trim().slice(0, 80));
              },
              failure: `Cannot install ${recipe.label}. ${recipe.advice ?? 'Check the network, or name a mirror with "pip-index".'}`,
            });
          for (const install of recipe.installs) await pipInstall(install);
          for (const install of (await recipe.corrections?.installs(python)) ?? []) await pipInstall(install);
          const lib = process.platform === "win32" ? "Lib" : `lib/python${base.version}`;
          for (const name of recipe.unused ?? []) remove(path.join(folder, lib, "site-packages", name));
          if (recipe.precompiled) {
            setStatus("compiling");
            // A module that fails here fails again in use, where it is explained.
            await tryRun(python, ["-I", "-c", `import ${recipe.precompiled.join()}`]);
          }
          relocateScripts(folder, finalFolder);
        }),
    },
    settings,
  );
  return { ...entry, ...environmentPaths(entry.path) };
}
