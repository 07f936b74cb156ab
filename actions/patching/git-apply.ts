import fs from "node:fs";
import path from "node:path";
import { withScratchFolder } from "../host/files.ts";
import { type Finished, tryRun } from "../host/process.ts";
import { requireTool } from "../host/system-tools.ts";
import { type FileState, readState } from "./draft.ts";

/** Files by the names that a diff gives them. `undefined` is a file that does not exist. */
export type Files = Map<string, FileState | undefined>;

export type Attempt =
  /** `drift` is how many lines the hunks lay from where the diff says. */
  { files: Files; drift: number } | { complaint: string };

/** `git apply` as a plain tool: no repository and no user's settings have a say. */
function gitApply(cwd: string, diff: Buffer, args: readonly string[]): Promise<Finished> {
  const settings = ["core.autocrlf=false", "core.eol=lf", "apply.ignoreWhitespace=no"];
  return tryRun(
    requireTool("git"),
    [...settings.flatMap((setting) => ["-c", setting]), "apply", "--whitespace=nowarn", ...args],
    {
      cwd,
      input: diff,
      env: {
        LC_ALL: "C",
        GIT_DIR: undefined,
        GIT_WORK_TREE: undefined,
        GIT_CEILING_DIRECTORIES: path.dirname(cwd),
      },
    },
  );
}

function complaintIn({ output }: Finished): string {
  const errors = output.split("\n").filter((line) => /^(error|fatal): /.test(line));
  const telling = errors.filter((line) => !/while searching for|patch does not apply/.test(line));
  return (telling.length > 0 ? telling : errors)
    .map((line) =>
      line.replace(/^\w+: /, "").replace(/^patch failed: (.*)/, "the lines at $1 are not what it expects"),
    )
    .join("; ");
}

/** The files that a diff reads or writes, with `strip` leading folders taken off. */
export function namesIn(diff: Buffer, strip: number): Promise<string[] | { complaint: string }> {
  return withScratchFolder(async (folder) => {
    // Each direction lists one side of a rename.
    const listings = await Promise.all(
      [[], ["--reverse"]].map((flag) => gitApply(folder, diff, [`-p${strip}`, "--numstat", "-z", ...flag])),
    );
    const failed = listings.find(({ exitCode }) => exitCode !== 0);
    if (failed) return { complaint: complaintIn(failed) };
    const rows = listings.flatMap(({ stdout }) => stdout.split("\0").slice(0, -1));
    return [...new Set(rows.map((row) => row.replace(/^\S+\t\S+\t/, "")))];
  });
}

/** Applies a diff to copies of `files`. The caller has checked that their names are plain. */
export function tryDiff(diff: Buffer, files: Files, strip: number, reverse: boolean): Promise<Attempt> {
  return withScratchFolder(async (folder) => {
    for (const [name, state] of files) {
      if (!state) continue;
      fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
      fs.writeFileSync(path.join(folder, name), state.content, { mode: state.executable ? 0o755 : 0o644 });
    }
    const result = await gitApply(folder, diff, [
      `-p${strip}`,
      "--verbose",
      ...(reverse ? ["--reverse"] : []),
    ]);
    if (result.exitCode !== 0) return { complaint: complaintIn(result) };
    const offsets = [...result.output.matchAll(/^Hunk #\d+ succeeded .*\(offset -?(\d+) line/gm)];
    return {
      files: new Map([...files.keys()].map((name) => [name, readState(path.join(folder, name))])),
      drift: offsets.reduce((sum, [, lines]) => sum + Number(lines), 0),
    };
  });
}
