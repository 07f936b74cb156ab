import fs from "node:fs";
import path from "node:path";
import pLimit from "p-limit";
import { UserError } from "../formats/errors.ts";
import { isInside, remove } from "../host/files.ts";
import { remoteFor, ShallowClone, type TreeEntry } from "../host/git.ts";
import type { SdkSettings } from "../settings/sdk.ts";
import { gitSettingsFor } from "./git-token.ts";
import { exclusionOf, isLicenceFile, matcherOf } from "./path-filter.ts";
import type { FetchPlan, PlannedProject } from "./plan.ts";

const AT_ONCE = 8;
const SUBMODULE_MODE = "160000";

interface Fetched {
  folder: string;
  /** Relative to mcuxsdk/. */
  path: string;
}

async function submodulesOf(
  project: PlannedProject,
  clone: ShallowClone,
  entries: readonly TreeEntry[],
): Promise<PlannedProject[]> {
  const { submodules } = project;
  const wanted = entries.filter(
    (entry) =>
      entry.mode === SUBMODULE_MODE &&
      (Array.isArray(submodules) ? submodules.includes(entry.path) : submodules),
  );
  if (wanted.length === 0) return [];
  const listing = await clone.git(["config", "--list", "-z", `--blob=${clone.commit}:.gitmodules`]);
  const config = new Map(listing.split("\0").map((item) => item.split("\n") as [string, string]));
  return wanted.map((entry) => {
    const key = [...config].find(([name, value]) => name.endsWith(".path") && value === entry.path)?.[0];
    const url = config.get(key?.replace(/path$/, "url") ?? "");
    if (url === undefined)
      throw new UserError(`${project.name} has no address for its submodule ${entry.path}.`);
    const steps = /^(?:\.\/)?((?:\.\.\/)*)(.*)/.exec(url) ?? [];
    const base = project.url.replace(new RegExp(`(/[^/]+){${(steps[1] ?? "").length / 3}}/?$`), "");
    return {
      ...project,
      url: url.startsWith(".") ? `${base}/${steps[2] ?? ""}` : url,
      commit: entry.id,
      path: path.posix.join(project.path, entry.path),
      submodules: true,
    };
  });
}

/** Moves each project into place, outermost first. A link in one project cannot lead another outside. */
function assemble(fetched: readonly Fetched[], workspace: string): void {
  const placed = fetched.map((item) => ({ ...item, target: path.join(workspace, "mcuxsdk", item.path) }));
  for (const { folder, target, path: name } of placed.sort((a, b) => a.target.length - b.target.length)) {
    let existing = path.dirname(target);
    while (!fs.existsSync(existing)) existing = path.dirname(existing);
    if (!isInside(workspace, target) || !isInside(fs.realpathSync(workspace), fs.realpathSync(existing)))
      throw new UserError(
        `The manifest puts a project at ${name}, which leads outside the SDK. Correct the manifest.`,
      );
    fs.mkdirSync(path.dirname(target), { recursive: true });
    remove(target);
    fs.renameSync(folder, target);
  }
}

/** A project's CMakeLists.txt may insist on a sibling repository, as eIQ's does. An empty one will do. */
function addPlaceholders(root: string, projects: readonly PlannedProject[]): void {
  const demand = /^\s*mcux_add_cmakelists\(\$\{SdkRootDirPath\}\/([\w-]+(?:\/[\w-]+)*)\/?\)/gm;
  for (const project of projects) {
    const list = path.join(root, project.path, "CMakeLists.txt");
    if (!fs.existsSync(list)) continue;
    for (const [, folder = ""] of fs.readFileSync(list, "utf8").matchAll(demand)) {
      const file = path.join(root, folder, "CMakeLists.txt");
      let existing = file;
      while (!fs.lstatSync(existing, { throwIfNoEntry: false })) existing = path.dirname(existing);
      if (existing === file || !isInside(fs.realpathSync(root), fs.realpathSync(existing))) continue;
      fs.mkdirSync(path.dirname(file), { recursive: true });
      fs.writeFileSync(file, '# et-cm33 did not fetch this project. The setting "sdk-projects" adds it.\n');
    }
  }
}

/** Fills `workspace` with mcuxsdk/ as the plan has it. */
export async function fetchSdk(
  plan: FetchPlan,
  workspace: string,
  settings: SdkSettings,
  setStatus: (status: string) => void,
): Promise<void> {
  const exclusions = plan.exclusions.map(exclusionOf);
  const isAskedFor = matcherOf(plan.paths);
  const unmatched = new Set(settings.sdkPaths);
  const fetched: Fetched[] = [];
  const clones = path.join(workspace, ".clones");
  const limit = pLimit(AT_ONCE);
  let started = 0;

  async function fetchProject(project: PlannedProject): Promise<void> {
    const remote = remoteFor(project.url, gitSettingsFor(project.url, settings));
    const clone = await ShallowClone.fetch(remote, project.commit, path.join(clones, String(started++)));
    const prefix = project.path === "." ? "" : `${project.path}/`;
    const entries = (await clone.listTree()).filter((entry) => {
      const name = prefix + entry.path;
      if (isAskedFor(name) || isLicenceFile(entry.path)) return true;
      return !project.partial && !exclusions.some((isExcluded) => isExcluded(name));
    });
    for (const pattern of unmatched) {
      const matches = matcherOf([pattern]);
      if (entries.some((entry) => matches(prefix + entry.path))) unmatched.delete(pattern);
    }
    await clone.checkoutEntries(entries);
    const submodules = await submodulesOf(project, clone, entries);
    clone.dropHistory();
    fetched.push({ folder: clone.folder, path: project.path });
    setStatus(`${fetched.length} of ${Math.max(started, plan.projects.length)} projects`);
    for (const submodule of submodules) await fetchProject(submodule);
  }

  // Every git must have ended before a failure removes its folder.
  const failures: unknown[] = [];
  const attempt = async (project: PlannedProject): Promise<void> => {
    if (failures.length > 0) return;
    await fetchProject(project).catch((error: unknown) => {
      failures.push(
        error instanceof UserError ? new UserError(`SDK project ${project.name}: ${error.message}`) : error,
      );
    });
  };
  await Promise.all(plan.projects.map((project) => limit(attempt, project)));
  if (failures.length > 0) throw failures[0];
  if (unmatched.size > 0) {
    throw new UserError(
      `SDK ${plan.version} has nothing at ${[...unmatched].join(", ")}. Paths are relative to mcuxsdk/, and letter case matters.`,
    );
  }
  assemble(fetched, workspace);
  remove(clones);
  addPlaceholders(path.join(workspace, "mcuxsdk"), plan.projects);
}
