import fs from "node:fs";
import path from "node:path";
import { UserError } from "../formats/errors.ts";
import { provide } from "../host/cache/store.ts";
import { displayPath } from "../host/files.ts";
import { pinRevision } from "../host/git-revision.ts";
import { type Remote, remoteFor, ShallowClone } from "../host/git.ts";
import { log } from "../host/log.ts";
import { withProgress } from "../host/progress.ts";
import { gitSettingsFor } from "../sdk/git-token.ts";
import { DEFAULT_EXECUTORCH_REF, type ExecutorchSourceSettings } from "../settings/executorch.ts";
import { SPARSE_PATTERNS } from "./layout.ts";

export const EXECUTORCH_URL = "https://github.com/pytorch/executorch";

const DEFAULT_REF_COMMIT = "e4d02f41f7909e8ed5bf4a14ffc520d733453d9f";
const NO_SUCH_COMMIT = /not our ref|unadvertised object|no such remote ref/i;
const SUBMODULES_FILE = ".et-cm33-submodules.json";

export interface ExecutorchSource {
  /** A cache entry or the user's checkout: never write here. */
  path: string;
  /** "local" for a checkout. */
  ref: string;
  /** Absent for a checkout, which may hold changes of its own. */
  commit?: string;
  /** The release in version.txt, such as "1.2.0". */
  version: string;
  /** The commit of each submodule, by its path. Empty for a checkout. */
  submodules: Record<string, string>;
}

/** More of the repository than building the libraries takes. */
export interface ExtraSources {
  /** In gitignore syntax, such as "/examples/nxp/". */
  paths?: readonly string[];
  /** Submodules to fill, by path. */
  submodules?: readonly string[];
}

type Submodules = ExecutorchSource["submodules"];

function readVersion(root: string, label: string): string {
  const missing = ["version.txt", "schema/program.fbs"].find((name) => !fs.existsSync(path.join(root, name)));
  if (missing !== undefined) {
    throw new UserError(
      `${label} is not ExecuTorch's source: it has no ${missing}. "source" must name the top folder of a checkout, or a fork's URL.`,
    );
  }
  return /\d+\.\d+\.\d+/.exec(fs.readFileSync(path.join(root, "version.txt"), "utf8"))?.[0] ?? "unknown";
}

/** Tells a source that is out of reach from one that lacks the ref. scripts/demo recognises the first. */
async function reaching<Result>(remote: Remote, ref: string, request: Promise<Result>): Promise<Result> {
  try {
    return await request;
  } catch (error) {
    if (!(error instanceof UserError && /^Cannot (fetch|reach)/.test(error.message))) throw error;
    if (/disk may be full/.test(error.message)) throw error;
    throw new UserError(
      NO_SUCH_COMMIT.test(error.message)
        ? `${remote.url} has no commit ${ref}. Check "ref".`
        : `Cannot reach ExecuTorch's source. ${error.message} "source" names a local checkout.`,
    );
  }
}

async function listSubmodules(clone: ShallowClone): Promise<Submodules> {
  const tree = await clone.git(["ls-tree", "-r", "-d", clone.commit]);
  const links = [...tree.matchAll(/^160000 commit (\w+)\t(.+)$/gm)];
  return Object.fromEntries(links.map(([, commit = "", name = ""]) => [name, commit]));
}

async function fillSubmodule(
  clone: ShallowClone,
  name: string,
  commit: string | undefined,
  settings: ExecutorchSourceSettings,
): Promise<void> {
  if (commit === undefined) throw new UserError(`This ExecuTorch has no submodule ${name}. Check "ref".`);
  const url = (await clone.git(["config", "--file", ".gitmodules", `submodule.${name}.url`])).trim();
  const remote = remoteFor(url, gitSettingsFor(url, settings));
  const submodule = await ShallowClone.fetch(remote, commit, path.join(clone.folder, name));
  await submodule.checkout();
  submodule.dropHistory();
}

/** ExecuTorch's source: the user's checkout, or the needed part of a ref, fetched once. */
export async function provideExecutorchSource(
  settings: ExecutorchSourceSettings,
  extra: ExtraSources = {},
): Promise<ExecutorchSource> {
  const { source } = settings;
  if (source !== undefined && path.isAbsolute(source)) {
    if (settings.ref !== undefined)
      log.warning(`"ref" is ignored: the checkout ${displayPath(source)} is built as it is.`);
    return { path: source, ref: "local", version: readVersion(source, displayPath(source)), submodules: {} };
  }

  const ref = settings.ref ?? DEFAULT_EXECUTORCH_REF;
  const url = source ?? EXECUTORCH_URL;
  const access = gitSettingsFor(url, settings);
  const remote = remoteFor(url, access);
  const commit =
    ref === DEFAULT_EXECUTORCH_REF && remote.url === EXECUTORCH_URL
      ? DEFAULT_REF_COMMIT
      : await reaching(remote, ref, pinRevision(url, ref, access));
  const paths = [...SPARSE_PATTERNS, ...(extra.paths ?? [])];
  const label = `ExecuTorch's source at ${ref}`;

  const entry = await provide(
    {
      kind: "executorch-source",
      label,
      key: { commit, paths, submodules: extra.submodules },
      build: (folder) =>
        withProgress(`Fetching ${label}`, async () => {
          const clone = await reaching(remote, commit, ShallowClone.fetch(remote, commit, folder));
          const [submodules] = await Promise.all([listSubmodules(clone), clone.checkout(paths)]);
          for (const name of extra.submodules ?? [])
            await fillSubmodule(clone, name, submodules[name], settings);
          clone.dropHistory();
          readVersion(folder, `${ref} of ${remote.url}`);
          fs.writeFileSync(path.join(folder, SUBMODULES_FILE), JSON.stringify(submodules));
        }),
    },
    settings,
  );
  const submodules = JSON.parse(
    fs.readFileSync(path.join(entry.path, SUBMODULES_FILE), "utf8"),
  ) as Submodules;
  return { path: entry.path, ref, commit, version: readVersion(entry.path, label), submodules };
}
