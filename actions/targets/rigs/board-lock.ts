import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { messageOf } from "../../formats/errors.ts";
import { tryLockFile } from "../../host/exclusive-file.ts";
import { writeFileAtomically } from "../../host/files.ts";
import { sha256 } from "../../host/hash.ts";
import { log } from "../../host/log.ts";
import { ROUTE_TABLE } from "../table.ts";
import type { Rig } from "../rig.ts";
import { describeHolder, waitForBoard } from "../waiting.ts";

/** One folder for every runner and user of the machine, so neither TMPDIR nor RUNNER_TEMP will do. */
function lockFolder(): string {
  const shared = process.platform === "win32" ? (process.env.ProgramData ?? os.tmpdir()) : "/tmp";
  const folder = process.env.ET_CM33_LOCK_DIR || path.join(shared, "et-cm33-locks");
  if (fs.mkdirSync(folder, { recursive: true }) !== undefined) fs.chmodSync(folder, 0o777);
  return folder;
}

function holderOf(file: string): string {
  try {
    return fs.readFileSync(`${file}.holder`, "utf8").slice(0, 300);
  } catch {
    return "another job";
  }
}

function nameHolder(file: string): void {
  try {
    writeFileAtomically(`${file}.holder`, describeHolder());
  } catch (error) {
    // The lock holds without its label, as in a sticky folder where another user wrote the last one.
    log.debug(messageOf(error));
  }
}

/** Takes all of a rig's resources or none, so that two jobs cannot each hold a half. */
function tryHold(rig: Rig): { release: () => void } | { holder: string } {
  const releases: (() => void)[] = [];
  const release = (): void => {
    for (const next of releases) next();
  };
  for (const resource of ROUTE_TABLE[rig.via].locks(rig)) {
    const file = path.join(lockFolder(), sha256(resource).slice(0, 16));
    const unlock = tryLockFile(file);
    if (!unlock) {
      release();
      return { holder: `${rig.name} is held by ${holderOf(file)}` };
    }
    releases.push(unlock);
    nameHolder(file);
  }
  return { release };
}

/** Runs `work` on the first of the rigs that is free, while no other job on this machine can have it. */
export async function withFreeRig<Result>(
  rigs: readonly Rig[],
  work: (rig: Rig) => Promise<Result>,
): Promise<Result> {
  const { rig, release } = await waitForBoard(() => {
    const holders: string[] = [];
    for (const candidate of rigs) {
      const hold = tryHold(candidate);
      if ("release" in hold) return { rig: candidate, ...hold };
      holders.push(hold.holder);
    }
    return holders.join("; ");
  }, rigs[0]?.lockTimeout);
  try {
    return await work(rig);
  } finally {
    release();
  }
}
