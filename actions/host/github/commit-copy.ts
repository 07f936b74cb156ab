// Another commit of the user's repository, in a folder of its own. Nothing is written to the user's checkout.
import fs from "node:fs";
import path from "node:path";
import { messageOf, UserError } from "../../formats/errors.ts";
import { remove } from "../files.ts";
import { remoteFor, ShallowClone } from "../git.ts";
import { askGit } from "./checkout.ts";

export interface CommitSource {
  /** A checkout that may have the commit. It also shows whether submodules and LFS files are wanted. */
  checkout: string;
  /** Where to fetch the commit otherwise. */
  url: string | undefined;
  /** Goes only to the GitHub that this job runs on. */
  token: string | undefined;
}

const SUBMODULE_MODE = "160000";

/** As actions/checkout does, a job reaches its GitHub's SSH addresses with the token. */
function withToken(url: string, token: string | undefined): ReturnType<typeof remoteFor> {
  const server = process.env.GITHUB_SERVER_URL ?? "https://github.com";
  const overSsh = [`git@${new URL(server).host}:`, `ssh://git@${new URL(server).host}/`];
  const prefix = token && process.env.GITHUB_ACTIONS && overSsh.find((each) => url.startsWith(each));
  return remoteFor(prefix ? `${server}/${url.slice(prefix.length)}` : url, { githubToken: token });
}

async function usesLfs(checkout: string): Promise<boolean> {
  const folder = await askGit(["rev-parse", "--git-common-dir"], checkout);
  const objects = path.resolve(checkout, folder ?? ".git", "lfs", "objects");
  return fs.existsSync(objects) && fs.readdirSync(objects).length > 0;
}

async function fetchFiles(
  { checkout, url, token }: CommitSource,
  commit: string,
  folder: string,
): Promise<ShallowClone> {
  let failure: unknown;
  // A shallow or partial checkout lacks the commit, or some of its files.
  for (const remote of [{ url: checkout }, ...(url === undefined ? [] : [withToken(url, token)])]) {
    try {
      remove(folder);
      const clone = await ShallowClone.fetch(remote, commit, folder);
      await clone.checkout();
      await clone.git(["update-ref", "--no-deref", "HEAD", commit]);
      if (await usesLfs(checkout)) {
        await clone.git(["lfs", "install", "--local", "--skip-repo"]);
        await clone.git(["lfs", "pull"], "Cannot fetch the LFS files of");
      }
      return clone;
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      failure = error;
    }
  }
  // The last line is advice on upstream's repositories.
  throw new UserError(
    messageOf(failure).replace(/Check the revision.*$/, 'A private submodule needs "checkout-token".'),
  );
}

async function submoduleUrl(clone: ShallowClone, name: string, parentUrl = ""): Promise<string | undefined> {
  const listed = ["config", "--file", ".gitmodules", "--null", "--get-regexp", "^submodule\\."];
  const entries = (await clone.git(listed)).split("\0").map((entry) => entry.split("\n"));
  const pathKey = entries.find(([key, value]) => key?.endsWith(".path") && value === name)?.[0];
  const url = entries.find(([key]) => key === pathKey?.replace(/path$/, "url"))?.[1];
  if (!url?.startsWith(".")) return url;
  const [, host = "", rest = ""] = /^(\w+:\/\/[^/]*|[^/]+:)?(.*)/.exec(parentUrl) ?? [];
  return host + path.posix.join(rest, url);
}

/** Fills `folder` with the commit's files, and with its submodules and LFS files if the checkout has its own. */
export async function copyCommit(source: CommitSource, commit: string, folder: string): Promise<void> {
  const clone = await fetchFiles(source, commit, folder);
  for (const { path: name, mode, id } of await clone.listTree()) {
    if (mode !== SUBMODULE_MODE) continue;
    const checkout = path.join(source.checkout, name);
    const isThere = fs.existsSync(path.join(checkout, ".git"));
    // Git leaves an empty folder for one that is not wanted. With none, the change has moved or removed it.
    if (!isThere && fs.existsSync(checkout) && fs.readdirSync(checkout).length === 0) continue;
    const url = await submoduleUrl(clone, name, source.url);
    await copyCommit(
      { ...source, url, checkout: isThere ? checkout : source.checkout },
      id,
      path.join(folder, name),
    );
  }
}
