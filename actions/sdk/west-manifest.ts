import path from "node:path";
import picomatch from "picomatch";
import * as z from "zod";
import { UserError } from "../formats/errors.ts";

export interface Project {
  name: string;
  url: string;
  revision: string;
  /** Relative to the workspace, with "/". */
  path: string;
  /** Whether a plain `west update` fetches it. NXP's inactive projects are mostly private. */
  active: boolean;
  /** All of them, or those at these paths. */
  submodules: boolean | string[];
}

/** The YAML files of one repository, parsed, by path. */
export type ManifestFiles = Record<string, unknown>;
export type FetchManifests = (project: Pick<Project, "url" | "revision">) => Promise<ManifestFiles>;

const names = z
  .union([z.string(), z.array(z.string())])
  .default([])
  .transform((value) => [value].flat());
const importMap = z.object({
  file: z.string().default("west.yml"),
  "name-allowlist": names,
  "path-allowlist": names,
  "name-blocklist": names,
  "path-blocklist": names,
  "path-prefix": z.string().default(""),
});
const oneImport = z.preprocess((value) => (typeof value === "string" ? { file: value } : value), importMap);
const imports = z.preprocess(
  (value) => (value === true ? [{}] : !value ? [] : [value].flat()),
  z.array(oneImport),
);
const projectSchema = z.object({
  name: z.string(),
  url: z.string().optional(),
  remote: z.string().optional(),
  "repo-path": z.string().optional(),
  revision: z.string().optional(),
  path: z.string().optional(),
  groups: names,
  submodules: z
    .union([z.boolean(), z.array(z.object({ path: z.string() }).transform((s) => s.path))])
    .default(false),
  import: imports,
});
const manifestSchema = z.object({
  manifest: z.object({
    remotes: z.array(z.object({ name: z.string(), "url-base": z.string() })).nullish(),
    defaults: z.object({ remote: z.string().optional(), revision: z.string().optional() }).nullish(),
    "group-filter": names,
    self: z.object({ import: imports }).nullish(),
    projects: z.array(projectSchema).nullish(),
  }),
});

type Import = z.output<typeof importMap>;
type Manifest = z.output<typeof manifestSchema>["manifest"];

interface Scope {
  files: ManifestFiles;
  prefix: string;
  /** The imports that led here. Each may filter the projects. */
  chain: Import[];
}

const DEEPEST_IMPORT = 16;
const TOP_FILE = oneImport.parse("west.yml");

function invalid(file: string, problem: string): UserError {
  return new UserError(
    `The SDK's manifest ${file} is not valid: ${problem}. Check "sdk-manifest" and the version.`,
  );
}

/** A file, or the YAML files directly in a folder. */
function filesNamedBy({ file }: Import, files: ManifestFiles): string[] {
  const name = path.posix.normalize(file).replace(/\/$/, "");
  const found = Object.keys(files).filter((other) => other === name || path.posix.dirname(other) === name);
  if (found.length === 0) throw invalid(file, "it does not exist");
  return found.sort();
}

function parseManifest(file: string, content: unknown): Manifest {
  if (typeof content === "string") throw invalid(file, content);
  const result = manifestSchema.safeParse(content);
  if (result.success) return result.data.manifest;
  throw invalid(
    file,
    result.error.issues.map((issue) => `${issue.path.join(".")}: ${issue.message}`).join("; "),
  );
}

function allows(filter: Import, project: { name: string; path: string }): boolean {
  // West matches a pattern against the end of the path.
  const listed = (list: "allowlist" | "blocklist"): boolean =>
    filter[`name-${list}`].includes(project.name) ||
    filter[`path-${list}`].some((pattern) => picomatch.isMatch(project.path, `**/${pattern}`, { dot: true }));
  const hasAllowlist = filter["name-allowlist"].length + filter["path-allowlist"].length > 0;
  return listed("allowlist") || (!hasAllowlist && !listed("blocklist"));
}

function urlOf(project: z.output<typeof projectSchema>, manifest: Manifest, file: string): string {
  if (project.url !== undefined) return project.url;
  const remote = manifest.remotes?.find(({ name }) => name === (project.remote ?? manifest.defaults?.remote));
  if (!remote) throw invalid(file, `the project ${project.name} has no URL and no known remote`);
  return `${remote["url-base"]}/${project["repo-path"] ?? project.name}`;
}

/**
 * Lists a manifest's projects as west does: its own imports first, then its projects, then what
 * they import. The first project of a name wins, and so does the first filter for a group.
 */
export async function resolveManifest(
  top: ManifestFiles,
  fetchManifests: FetchManifests,
): Promise<Project[]> {
  const projects = new Map<string, Omit<Project, "active"> & { groups: string[] }>();
  const groupFilters: string[] = [];

  async function follow(wanted: Import, scope: Scope): Promise<void> {
    if (scope.chain.length > DEEPEST_IMPORT) throw invalid(wanted.file, "its imports form a loop");
    const prefix = path.posix.join(scope.prefix, wanted["path-prefix"]);
    for (const file of filesNamedBy(wanted, scope.files))
      await load(file, { files: scope.files, prefix, chain: [...scope.chain, wanted] });
  }

  async function load(file: string, scope: Scope): Promise<void> {
    const manifest = parseManifest(file, scope.files[file]);
    for (const wanted of manifest.self?.import ?? []) await follow(wanted, scope);
    groupFilters.push(...manifest["group-filter"].toReversed());

    const importers = (manifest.projects ?? []).flatMap((entry) => {
      const ownPrefix = entry.import.length === 1 ? (entry.import[0]?.["path-prefix"] ?? "") : "";
      const project = {
        name: entry.name,
        url: urlOf(entry, manifest, file),
        revision: entry.revision ?? manifest.defaults?.revision ?? "master",
        path: path.posix.join(scope.prefix, ownPrefix, entry.path ?? entry.name).replace(/\/$/, ""),
        groups: entry.groups,
        submodules: entry.submodules,
      };
      if (projects.has(project.name) || !scope.chain.every((filter) => allows(filter, project))) return [];
      projects.set(project.name, project);
      return entry.import.map((wanted) => ({ project, wanted }));
    });
    for (const { project, wanted } of importers)
      await follow(wanted, { ...scope, files: await fetchManifests(project) });
  }

  await follow(TOP_FILE, { files: top, prefix: "", chain: [] });
  const isEnabled = (group: string): boolean =>
    groupFilters.find((item) => item.slice(1) === group)?.[0] !== "-";
  return [...projects.values()].map(({ groups, ...project }) => ({
    ...project,
    active: groups.length === 0 || groups.some(isEnabled),
  }));
}
