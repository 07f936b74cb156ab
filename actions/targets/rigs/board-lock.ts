import fs from "node:fs";
import path from "node:path";
import { messageOf } from "../../formats/errors.ts";
import { tryLockFile } from "../../host/exclusive-file.ts";
import { writeFileAtomically } from "../../host/files.ts";
import { sha256 } from "../../host/hash.ts";
import { log } from "../../host/log.ts";
import { ROUTE_TABLE } from "../table.ts";
import type { Claim, Rig } from "../rig.ts";
import { describeHolder, lockFolder, waitForBoard } from "../waiting.ts";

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
function claimOnThisMachine(rig: Rig): Claim {
  const unlocks: (() => void)[] = [];
  const release = (): void => {
    for (const unlock of unlocks.splice(0)) unlock();
  };
  const take = (): Rig | string => {
    for (const resource of ROUTE_TABLE[rig.via].locks(rig)) {
      const file = path.join(lockFolder(), sha256(resource).slice(0, 16));
      const unlock = tryLockFile(file);
      if (!unlock) {
        release();
        return `${rig.name} is held by ${holderOf(file)}`;
      }
      unlocks.push(unlock);
      nameHolder(file);
    }
    return rig;
  };
  return { take, release };
}

async function claim(rig: Rig): Promise<Claim> {
  if (rig.labgridPlace === undefined) return claimOnThisMachine(rig);
  return (await import("../labgrid/place.ts")).claimPlace(rig);
}

/** Runs `work` on the first of the rigs that is free, while no other job can have it. */
export async function withFreeRig<Result>(
  rigs: readonly Rig[],
  work: (rig: Rig) => Promise<Result>,
): Promise<Result> {
  const claims = new Map<Rig, Claim>();
  const releaseAllBut = async (kept?: Rig): Promise<void> => {
    for (const [rig, each] of claims) if (rig !== kept && claims.delete(rig)) await each.release();
  };
  try {
    const held = await waitForBoard(async () => {
      const holders: string[] = [];
      for (const rig of rigs) {
        const wish = claims.get(rig) ?? (await claim(rig));
        claims.set(rig, wish);
        const taken = await wish.take();
        if (typeof taken !== "string") return releaseAllBut(rig).then(() => taken);
        holders.push(taken);
      }
      return holders.join("; ");
    }, rigs[0]?.lockTimeout);
    return await work(held);
  } finally {
    await releaseAllBut();
  }
}
