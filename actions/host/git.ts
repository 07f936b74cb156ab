import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { UserError } from "../formats/errors.ts";
import { lastLines } from "../formats/text.ts";
import { remove } from "./files.ts";
import { maskSecret } from "./log.ts";
import { type Finished, tryRun } from "./process.ts";
import { requireTool } from "./system-tools.ts";

export interface Remote {
  /** A URL, or the absolute path of a repository. */
  url: string;
  token?: string;
}

const ATTEMPTS = 3;
const STALL_SECONDS = 60;
const PASSING_FAULT =
  /early EOF|RPC failed|unexpected disconnect|Connection reset|error: (5\d\d|429)|too slow/i;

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
    ["gc.auto", "0"],
    ["maintenance.auto", "false"],
    ["http.lowSpeedLimit", "1"],
    ["http.lowSpeedTime", String(STALL_SECONDS)],
  ];
  if (path.isAbsolute(remote.url) || remote.url.startsWith("file:")) {
    const server = "git -c uploadpack.allowFilter=true -c uploadpack.allowAnySHA1InWant=true upload-pack";
    config.push(["remote.origin.uploadpack", server]);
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
    await clone.git(
      [
        "fetch",
        "--quiet",
        "--depth=1",
        "--no-tags",
        "--filter=blob:none",
        "--end-of-options",
        "origin",
        revision,
      ],
      `Cannot fetch ${revision} from`,
    );
    clone.commit = (await clone.git(["rev-parse", "FETCH_HEAD^{commit}"])).trim();
    return clone;
  }

  async git(args: readonly string[], failure = `git ${args[0] ?? ""} failed for`): Promise<string> {
    let result: Finished;
    for (let attempt = 1; ; attempt++) {
      result = await tryRun(requireTool("git"), args, { cwd: this.folder, env: gitEnvironment(this.remote) });
      if (result.exitCode === 0) return result.stdout;
      if (attempt === ATTEMPTS || !PASSING_FAULT.test(result.output)) break;
      await sleep(attempt * 1000);
    }
    throw new UserError(
      `${failure} ${this.remote.url}:\n${lastLines(result.output, 6)}\nCheck the revision and the network. "git-mirror" names another source, and "git-token" opens a private one.`,
    );
  }

  /** Writes the files that match `patterns` (gitignore syntax; "!" leaves out). */
  async checkout(patterns: readonly string[] = ["/*"]): Promise<void> {
    fs.mkdirSync(path.join(this.folder, ".git", "info"), { recursive: true });
    fs.writeFileSync(path.join(this.folder, ".git", "info", "sparse-checkout"), `${patterns.join("\n")}\n`);
    const sparse = ["-c", "core.sparseCheckout=true", "-c", "core.sparseCheckoutCone=false"];
    await this.git([...sparse, "read-tree", "-mu", this.commit], "Cannot fetch the files of");
  }

  /** Leaves the plain files. */
  dropHistory(): void {
    remove(path.join(this.folder, ".git"));
  }
}
