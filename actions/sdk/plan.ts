import path from "node:path";
import * as z from "zod";
import { UserError } from "../formats/errors.ts";
import { didYouMean } from "../formats/suggest.ts";
import { compareVersions } from "../formats/units.ts";
import { pinRevision } from "../host/git-revision.ts";
import { log } from "../host/log.ts";
import type { SdkSettings } from "../settings/sdk.ts";
import { gitSettingsFor } from "./git-token.ts";
import { provideManifestFiles } from "./manifest-files.ts";
import { fixedPartOf } from "./path-filter.ts";
import type { SdkProfile } from "./profile.ts";
import { type ManifestFiles, type Project, resolveManifest } from "./west-manifest.ts";

const NXP_MANIFEST = "https://github.com/nxp-mcuxpresso/mcuxsdk-manifests";

export interface PlannedProject extends Pick<Project, "name" | "url" | "submodules"> {
  commit: string;
  /** Relative to mcuxsdk/. The core project's is ".". */
  path: string;
  /** The project is fetched only for the paths that were asked for. */
  partial: boolean;
}

/** Everything that decides which files an SDK has. */
export interface FetchPlan {
  version: string;
  manifestCommit?: string;
  projects: PlannedProject[];
  /** Each list leaves paths out on its own. */
  exclusions: string[][];
  /** Fetched whatever the exclusions say. */
  paths: string[];
}

function checkAge(version: string, { oldest }: SdkProfile): void {
  const number = /^v(2\d\.\d\d\.\d\d)/.exec(version)?.[1];
  if (!oldest || number === undefined || compareVersions(number, oldest.version.slice(1)) >= 0) return;
  throw new UserError(`SDK ${version} ${oldest.reason}. Use ${oldest.version} or later.`);
}

function isOutside(relative: string): boolean {
  return relative.split("/", 1)[0] === "..";
}

/** A manifest that imports NXP's may put the SDK anywhere, so paths are taken from the core project. */
function relativeToCore(projects: readonly Project[]): Project[] {
  const core = projects.find((project) => path.posix.basename(project.path) === "mcuxsdk");
  if (!core) throw new UserError('The manifest has no project at mcuxsdk/. Check "sdk-manifest".');
  return projects.map((project) => ({
    ...project,
    path: isOutside(project.path)
      ? `../${project.path}`
      : path.posix.relative(`/${core.path}`, `/${project.path}`) || ".",
  }));
}

function boardProjects(
  projects: readonly Project[],
  files: readonly ManifestFiles[],
  profile: SdkProfile,
): string[] {
  const lists = files.map((some) => some[`boards/${profile.board}.yml`]);
  const listed = z.object({ repo_list: z.array(z.string()) }).safeParse(lists.find(Boolean)).data?.repo_list;
  if (!listed)
    log.notice(`This release lists no projects for ${profile.board}, so all public ones are fetched.`);
  // Unlike `west update_board`, this passes over the private projects that some lists name.
  return projects
    .filter((project) => project.active && !isOutside(project.path))
    .filter((project) => (listed ? listed.includes(project.name) : !project.path.startsWith("devices/")))
    .map(({ name }) => name);
}

function findProject(name: string, projects: readonly Project[], version: string): Project {
  const found =
    projects.find((project) => project.name === name) ??
    projects.find((project) => project.name.toLowerCase() === name.toLowerCase());
  if (!found) {
    const hint = didYouMean(
      name,
      projects.map((project) => project.name),
    );
    throw new UserError(`SDK ${version} has no project "${name}".${hint} Use a name from its west manifest.`);
  }
  if (found.path.startsWith("../.."))
    throw new UserError(
      `The project ${name} lies outside the folder that holds mcuxsdk/. Fetch it yourself.`,
    );
  return found;
}

/** The innermost project that holds a path, and the public ones that lie below it. */
function holdersOf(pattern: string, projects: readonly Project[]): Project[] {
  const fixed = `${fixedPartOf(pattern)}/`;
  const around = projects.filter((project) => fixed.startsWith(`${project.path}/`));
  const innermost = around.sort((a, b) => b.path.length - a.path.length).slice(0, 1);
  return [...innermost, ...projects.filter((project) => project.active && project.path.startsWith(fixed))];
}

function trimming(settings: SdkSettings, profile: SdkProfile): Pick<FetchPlan, "exclusions" | "paths"> {
  return {
    exclusions: settings.sdkScope === "minimal" ? [profile.foreign, profile.unused] : [profile.foreign],
    paths: [...new Set([...profile.paths, ...settings.sdkPaths])].sort(),
  };
}

/** An SDK that is one repository, with its submodules. */
export async function planRepository(
  url: string,
  settings: SdkSettings,
  profile: SdkProfile,
): Promise<FetchPlan> {
  const version = settings.sdkVersion ?? profile.version;
  const commit = await pinRevision(url, version, gitSettingsFor(url, settings));
  const project = {
    name: path.basename(url, ".git"),
    url,
    commit,
    path: ".",
    submodules: true,
    partial: false,
  };
  return { version, projects: [project], ...trimming(settings, profile) };
}

/** Reads the manifest, and chooses the projects and paths for a board. */
export async function planSdk(settings: SdkSettings, profile: SdkProfile): Promise<FetchPlan> {
  const version = settings.sdkVersion ?? profile.version;
  checkAge(version, profile);
  const manifest = settings.sdkManifest ?? NXP_MANIFEST;
  const top = await provideManifestFiles(manifest, version, gitSettingsFor(manifest, settings));
  const files = [top.files];
  const all = relativeToCore(
    await resolveManifest(top.files, async ({ url, revision }) => {
      const imported = await provideManifestFiles(url, revision, gitSettingsFor(url, settings));
      files.push(imported.files);
      return imported.files;
    }),
  );

  const wanted = [
    ...profile.projects,
    ...settings.sdkProjects,
    ...(settings.sdkScope === "minimal" ? [] : boardProjects(all, files, profile)),
  ];
  const whole = new Set(wanted.map((name) => findProject(name, all, version)));
  const { exclusions, paths } = trimming(settings, profile);
  const holders = new Set(paths.flatMap((pattern) => holdersOf(pattern, all)));
  const projects = await Promise.all(
    all
      .filter((project) => whole.has(project) || holders.has(project))
      .map(async (project) => ({
        name: project.name,
        url: project.url,
        commit: await pinRevision(project.url, project.revision, gitSettingsFor(project.url, settings)),
        path: project.path,
        submodules: project.submodules,
        partial: !whole.has(project),
      })),
  );
  return { version, manifestCommit: top.commit, projects, exclusions, paths };
}
