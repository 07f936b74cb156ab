import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf } from "../formats/errors.ts";
import { log } from "./log.ts";

/** How long the lock of a killed process lasts. */
const STALE_MS = 10_000;

/**
 * Lets one process at a time work on `target`, so that two jobs do not do the same work.
 * A stalled holder can lose the lock: work must still end in a rename.
 */
export async function withLock<Result>(
  target: string,
  what: string,
  work: () => Promise<Result>,
): Promise<Result> {
  const { default: lockfile } = await import("proper-lockfile");
  fs.mkdirSync(path.dirname(target), { recursive: true });
  let release: (() => Promise<void>) | undefined;
  for (let attempt = 0; release === undefined; attempt++) {
    try {
      release = await lockfile.lock(target, {
        realpath: false,
        stale: STALE_MS,
        update: 1000,
        onCompromised: () => undefined,
      });
    } catch (error) {
      if (codeOf(error) !== "ELOCKED") throw error;
      if (attempt % 300 === 0) log.info(`Waiting for another job that is working on ${what}...`);
      await sleep(100);
    }
  }
  try {
    return await work();
  } finally {
    await release().catch(() => undefined);
  }
}
