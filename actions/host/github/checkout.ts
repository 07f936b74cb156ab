import path from "node:path";
import { UserError } from "../../formats/errors.ts";
import { findOnPath, tryRun } from "../process.ts";
import { runContext } from "./context.ts";

/** Git's answer. Undefined when it has none, or is not installed. */
export async function askGit(args: readonly string[], cwd?: string): Promise<string | undefined> {
  const git = findOnPath("git");
  if (!git) return undefined;
  // In a container job the workspace belongs to another user.
  const { exitCode, stdout } = await tryRun(git, ["--no-optional-locks", "-c", "safe.directory=*", ...args], {
    cwd,
  });
  return exitCode === 0 ? stdout.trim() : undefined;
}

/** The top of the checkout that holds the working folder. */
export async function repositoryRoot(): Promise<string | undefined> {
  const up = await askGit(["rev-parse", "--show-cdup"]);
  return up === undefined ? undefined : path.resolve(up);
}

/** The commit in the working folder. A job without git gets its sources as a plain archive. */
export function headCommit(): Promise<string | undefined> {
  return askGit(["rev-parse", "--verify", "HEAD"]);
}

/** The commit that a revision names. As for `git checkout`, `A...` is where HEAD left A. */
export async function resolveRevision(revision: string): Promise<string> {
  const [first = "", second] = revision.split("...");
  const commitOf = async (name: string): Promise<string | undefined> => {
    const ask = (ref: string): Promise<string | undefined> =>
      askGit(["rev-parse", "--verify", "--end-of-options", `${ref || "HEAD"}^{commit}`]);
    return (await ask(name)) ?? ask(`origin/${name}`);
  };
  const [one, other] = await Promise.all([commitOf(first), commitOf(second ?? first)]);
  const commit = one && other && (await askGit(["merge-base", one, other]));
  if (commit) return commit;
  throw new UserError(
    `The baseline ${revision} is neither a file nor a git revision of this checkout. Check the name, or fetch it first.`,
  );
}

/** The commit that `head` was merged into, if the working folder holds such a merge. */
export async function mergedInto(head: string): Promise<string | undefined> {
  // A shallow clone hides a commit's parents, except in its raw text.
  const [, first, second] =
    /^tree \w+\nparent (\w+)\nparent (\w+)/.exec((await askGit(["cat-file", "commit", "HEAD"])) ?? "") ?? [];
  return second === head ? first : undefined;
}

/** pull_request_target checks out the default branch, whose pass would be credited to the pull request. */
export async function requirePullRequestCheckout(): Promise<void> {
  const context = runContext();
  const head = context?.pullRequest?.head.sha;
  if (context?.event !== "pull_request_target" || head === undefined) return;
  if ((await headCommit()) === head || (await mergedInto(head)) !== undefined) return;
  throw new UserError(
    "This run was started by pull_request_target, and has not checked out the pull request's head or its merge, so its result would be another commit's. Build on pull_request, and let report.yml comment for forks: see docs/guide/workflows.md.",
  );
}
