import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { scratch, writeTree } from "../files.ts";
import type { GitHub } from "../github.ts";

export type Tree = Record<string, string>;

export function gitIn(cwd: string, ...args: string[]) {
  const config = ["user.name=test", "user.email=test@example.com", "protocol.file.allow=always"];
  return execFileSync("git", [...config.flatMap((item) => ["-c", item]), ...args], { cwd, stdio: "pipe" })
    .toString()
    .trim();
}

/** A real repository whose commits the stand-in for GitHub knows of. */
export function createHistory(github: GitHub) {
  const origin = scratch();
  gitIn(origin, "init", "-q", "-b", "main");

  /** The commit has exactly these files. */
  function commit(tree: Tree, ...parents: string[]) {
    for (const name of fs.readdirSync(origin))
      if (name !== ".git") fs.rmSync(path.join(origin, name), { recursive: true });
    writeTree(origin, tree);
    gitIn(origin, "add", "-A");
    const message = `Change ${github.state.nextId()}`;
    const sha = gitIn(
      origin,
      "commit-tree",
      gitIn(origin, "write-tree"),
      "-m",
      message,
      ...parents.flatMap((parent) => ["-p", parent]),
    );
    github.state.commits.set(sha, parents);
    github.state.trees.set(sha, tree);
    return sha;
  }

  /** As actions/checkout leaves it: one commit deep. */
  function checkOut(sha: string) {
    const cwd = scratch();
    gitIn(cwd, "init", "-q");
    gitIn(cwd, "remote", "add", "origin", origin);
    gitIn(cwd, "fetch", "-q", "--depth=1", "origin", sha);
    gitIn(cwd, "checkout", "-q", sha);
    return cwd;
  }

  const treeOf = (sha: string) => github.state.trees.get(sha)!;

  /** A pull request that makes these changes to `base`, and GitHub's test merge of it. */
  function propose(base: string, changes: Tree) {
    const tree = { ...treeOf(base), ...changes };
    const pull = github.openPull({ base, head: commit(tree, base) });
    return { pull, sha: commit(tree, base, pull.head.sha) };
  }

  return { origin, commit, checkOut, treeOf, propose };
}
