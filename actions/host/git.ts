import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { UserError } from "../formats/errors.ts";
import { lastLines } from "../formats/text.ts";
import { remove, withScratchFolder } from "./files.ts";
import { maskSecret } from "./log.ts";
import { stallSeconds } from "./network.ts";
import { type Finished, tryRun } from "./process.ts";
import { requireTool } from "./system-tools.ts";

export interface Remote {
  /** A URL, or the absolute path of a repository. */
  url: string;
  token?: string;
  /** The token only lifts GitHub's limit on anonymous fetches. */
  isTokenOptional?: boolean;
}

const ATTEMPTS = 3;
const FIRST_ANSWER_SECONDS = 10;
const PASSING_FAULT =
  /early EOF|RPC failed|unexpected disconnect|Connection reset|error: (5\d\d|429)|too slow/i;
/** GitHub throttles with these too. Git answers a 401 by asking for a name. */
const REFUSAL = /could not read Username|Authentication failed|error: 40[13]|HTTP 40[13]/i;
/** A folder serves what GitHub serves. Compressing for a pipe would only cost time. */
const LOCAL_SERVER =
  "git -c uploadpack.allowFilter=true -c uploadpack.allowAnySHA1InWant=true -c pack.window=0 -c pack.compression=0 upload-pack";

export function isCommit(revision: string): boolean {
  return /^[\da-f]{40}$/i.test(revision);
}

/** `https://host/owner/name` becomes `<mirror>/owner/name`. A mirror is a base URL or a folder. */
export function mirrored(url: string, mirror: string | undefined): string {
  if (mirror === undefined || !/^https?:\/\//.test(url)) return url;
  const base = mirror.replace(/[\\/]+$/, "");
  const address = base + new URL(url).pathname.replace(/(\.git)?\/*$/, "");
  return path.isAbsolute(base) && fs.existsSync(`${address}.git`) ? `${address}.git` : address;
}

export interface GitSettings {
  gitMirror?: string;
  gitToken?: string;
  githubToken?: string;
}

/** Whether `url` is on the GitHub that this job runs on, which is the only one that knows its token. */
function isOnGitHub(url: string): boolean {
  return url.startsWith(`${process.env.GITHUB_SERVER_URL ?? "https://github.com"}/`);
}

/** Where to ask for the repository that the world knows as `url`. */
export function remoteFor(url: string, settings: GitSettings): Remote {
  const { gitMirror, gitToken, githubToken } = settings;
  const jobToken = gitMirror === undefined && isOnGitHub(url) ? githubToken : undefined;
  return {
    url: mirrored(url, gitMirror),
    token: gitToken ?? jobToken,
    isTokenOptional: gitToken === undefined,
  };
}

/** An address without its user and password, for keys and records. */
export function publicUrl(url: string): string {
  return url.replace(/^(https?:\/\/)[^/]*@/, "$1");
}

/** Git ignores depth and filters for a plain path. */
function transportUrl({ url }: Remote): string {
  return path.isAbsolute(url) ? pathToFileURL(url).href : url;
}

/** Settings travel in the environment, so that a token reaches no file and no process listing. */
function gitEnvironment(remote: Remote): NodeJS.ProcessEnv {
  const config: [string, string][] = [
    ["core.autocrlf", "false"],
    ["core.eol", "lf"],
    ["core.longpaths", "true"],
    ["core.fsmonitor", "false"],
    ["core.hooksPath", ".git/no-hooks"],
    // Version 2 lets a client ask for any commit or file by its id.
    ["protocol.version", "2"],
    ["gc.auto", "0"],
    ["maintenance.auto", "false"],
    ["http.lowSpeedLimit", "1"],
    ["http.lowSpeedTime", String(stallSeconds())],
  ];
  if (path.isAbsolute(remote.url) || remote.url.startsWith("file:")) {
    config.push(["remote.origin.uploadpack", LOCAL_SERVER]);
  } else if (remote.token && /^https?:/.test(remote.url)) {
    const credentials = Buffer.from(`x-access-token:${remote.token}`).toString("base64");
    maskSecret(credentials);
    config.push([`http.${new URL(remote.url).origin}/.extraheader`, `Authorization: Basic ${credentials}`]);
  }
  config.push(["remote.origin.url", transportUrl(remote)]);
  const inherited = Number(process.env.GIT_CONFIG_COUNT ?? 0);
  return {
    GIT_TERMINAL_PROMPT: "0",
    GIT_LFS_SKIP_SMUDGE: "1",
    GIT_DIR: undefined,
    GIT_WORK_TREE: undefined,
    GIT_INDEX_FILE: undefined,
    LC_ALL: "C",
    GIT_CONFIG_COUNT: String(inherited + config.length),
    ...Object.fromEntries(
      config.flatMap(([key, value], index) => [
        [`GIT_CONFIG_KEY_${inherited + index}`, key],
        [`GIT_CONFIG_VALUE_${inherited + index}`, value],
      ]),
    ),
  };
}

/**
 * Git has no limit on connecting, and waits minutes for a host that drops packets. Its packet trace
 * shows when the first answer has come.
 */
async function runUntilAnswered(remote: Remote, args: readonly string[], cwd: string): Promise<Finished> {
  const trace = path.resolve(cwd, ".git", "packets");
  const seconds = Math.min(FIRST_ANSWER_SECONDS, stallSeconds());
  const silence = new AbortController();
  const timer = setTimeout(() => {
    if (!fs.statSync(trace, { throwIfNoEntry: false })?.size) silence.abort();
  }, seconds * 1000);
  const env = { ...gitEnvironment(remote), GIT_TRACE_PACKET: trace };
  const result = await tryRun(requireTool("git"), args, { cwd, env, signal: silence.signal }).finally(() => {
    clearTimeout(timer);
  });
  return silence.signal.aborted ? { ...result, output: `No answer came in ${seconds} s.` } : result;
}

/** Runs git with `remote` as "origin", and tries again after a fault that may pass. */
async function runGit(
  remote: Remote,
  args: readonly string[],
  options: { cwd: string; failure: string; input?: string },
): Promise<string> {
  const isFirstContact = /^https?:/.test(remote.url) && (args[0] === "fetch" || args[0] === "ls-remote");
  let result: Finished;
  let wasRefused = false;
  for (let attempt = 1; ; attempt++) {
    // A stale GITHUB_TOKEN must not close a public repository.
    const asked = attempt === ATTEMPTS && remote.isTokenOptional && wasRefused ? { url: remote.url } : remote;
    result = await (isFirstContact
      ? runUntilAnswered(asked, args, options.cwd)
      : tryRun(requireTool("git"), args, { ...options, env: gitEnvironment(asked) }));
    if (result.exitCode === 0) return result.stdout;
    wasRefused = isOnGitHub(remote.url) && REFUSAL.test(result.output);
    if (attempt === ATTEMPTS || !(wasRefused || PASSING_FAULT.test(result.output))) break;
    await sleep(attempt * 1000);
  }
  const fix = /No space left|quota exceeded|write error|(unable|failed) to write/i.test(result.output)
    ? 'The disk may be full. Free some space; "et-cm33 prune" empties old caches.'
    : 'Check the revision and the network. "git-mirror" names another source, and "git-token" opens a private one.';
  throw new UserError(`${options.failure} ${remote.url}:\n${lastLines(result.output, 6)}\n${fix}`);
}

/** The commit of each ref that matches one of `patterns`, by the ref's full name. */
export function listRefs(remote: Remote, patterns: readonly string[]): Promise<Map<string, string>> {
  // A repository of its own keeps the "origin" of an enclosing checkout out of it.
  return withScratchFolder(async (cwd) => {
    const options = { cwd, failure: "Cannot reach" };
    await runGit(remote, ["init", "--quiet", "--template="], options);
    const peeled = patterns.map((pattern) => `${pattern}^{}`);
    // The server then leaves out the refs of its pull requests, which can be tens of thousands.
    const kinds = patterns.every((pattern) => /^refs\/(tags|heads)\//.test(pattern))
      ? ["--tags", "--heads"]
      : [];
    const listing = await runGit(remote, ["ls-remote", ...kinds, "origin", ...patterns, ...peeled], options);
    // An annotated tag's commit follows the tag, and replaces it.
    return new Map(
      [...listing.matchAll(/^(\w+)\t(.+?)(?:\^\{\})?$/gm)].map(([, commit = "", ref = ""]) => [ref, commit]),
    );
  });
}

/** A file, or the commit of a submodule, in a commit's tree. */
export interface TreeEntry {
  path: string;
  mode: string;
  id: string;
}

/** A shallow clone that holds one commit's trees, and fetches file contents only when asked. */
export class ShallowClone {
  readonly folder: string;
  private readonly remote: Remote;
  commit = "";

  private constructor(remote: Remote, folder: string) {
    this.remote = remote;
    this.folder = folder;
  }

  /** `revision` is a tag, a branch, a full commit or any other ref. */
  static async fetch(remote: Remote, revision: string, folder: string): Promise<ShallowClone> {
    const clone = new ShallowClone(remote, folder);
    fs.mkdirSync(folder, { recursive: true });
    await clone.git(["init", "--quiet", "--template="]);
    const shallow = ["--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--filter=blob:none"];
    await clone.git(
      ["fetch", ...shallow, "--end-of-options", "origin", revision],
      `Cannot fetch ${revision} from`,
    );
    clone.commit = (await clone.git(["rev-parse", "FETCH_HEAD^{commit}"])).trim();
    return clone;
  }

  git(args: readonly string[], failure = `git ${args[0] ?? ""} failed for`, input?: string): Promise<string> {
    return runGit(this.remote, args, { cwd: this.folder, failure, input });
  }

  async listTree(): Promise<TreeEntry[]> {
    const listing = await this.git(["ls-tree", "-r", "-z", this.commit]);
    return listing
      .split("\0")
      .slice(0, -1)
      .map((line) => {
        const tab = line.indexOf("\t");
        return { path: line.slice(tab + 1), mode: line.slice(0, 6), id: line.slice(tab - 40, tab) };
      });
  }

  /** Writes the files that match `patterns` (gitignore syntax; "!" leaves out). */
  async checkout(patterns: readonly string[] = ["/*"]): Promise<void> {
    fs.mkdirSync(path.join(this.folder, ".git", "info"), { recursive: true });
    fs.writeFileSync(path.join(this.folder, ".git", "info", "sparse-checkout"), `${patterns.join("\n")}\n`);
    const sparse = ["-c", "core.sparseCheckout=true", "-c", "core.sparseCheckoutCone=false"];
    await this.git([...sparse, "read-tree", "-mu", this.commit], "Cannot fetch the files of");
  }

  /** Writes a selection from `listTree`, fetched in one request. */
  async checkoutEntries(entries: readonly TreeEntry[]): Promise<void> {
    const lines = entries.map(({ path: name, mode, id }) => `${mode} ${id}\t${name}\0`);
    await this.git(["update-index", "-z", "--index-info"], undefined, lines.join(""));
    const tree = (await this.git(["write-tree", "--missing-ok"])).trim();
    remove(path.join(this.folder, ".git", "index"));
    await this.git(["read-tree", "-mu", tree], "Cannot fetch the files of");
  }

  /** Leaves the plain files. */
  dropHistory(): void {
    remove(path.join(this.folder, ".git"));
  }
}
