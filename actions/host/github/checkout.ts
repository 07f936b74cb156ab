import { findOnPath, tryRun } from "../process.ts";

/** The commit in the working folder. A job without git gets its sources as a plain archive. */
export async function headCommit(): Promise<string | undefined> {
  const git = findOnPath("git");
  if (!git) return undefined;
  // In a container job the workspace belongs to another user.
  const { exitCode, stdout } = await tryRun(git, ["-c", "safe.directory=*", "rev-parse", "--verify", "HEAD"]);
  return exitCode === 0 ? stdout.trim() : undefined;
}
