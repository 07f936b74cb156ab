import fs from "node:fs";
import { DISK_FULL, UserError } from "../formats/errors.ts";
import type { Finished } from "./process.ts";

/** A tool removes its half-written file, so a disk that was full has a little room again. */
const NEARLY_FULL_BYTES = 1024 * 1024;
const STOPPED =
  /terminated with signal|Killed signal terminated|interrupted by user|memory exhausted|out of memory allocating/;

/** CMake often fails without saying why, and other tools say it in the user's language. */
function isDiskFull(output: string, folder: string): boolean {
  if (/No space left on device|quota exceeded/i.test(output)) return true;
  const { bavail, blocks, bsize } = fs.statfsSync(folder);
  // Some file systems report no size at all.
  return blocks > 0 && bavail * bsize < NEARLY_FULL_BYTES;
}

/** The error for a build in `folder` that failed through no fault of its code, if it did. */
export function machineFault(
  what: string,
  { exitCode, output }: Finished,
  folder: string,
): UserError | undefined {
  if (isDiskFull(output, folder)) return new UserError(`${what}. ${DISK_FULL}`);
  if (exitCode !== -1 && !STOPPED.test(output)) return undefined;
  return new UserError(
    `${what}: a build tool was stopped, perhaps for lack of memory. Free some, and run it again.`,
  );
}
