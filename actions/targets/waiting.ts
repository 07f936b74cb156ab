import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { UserError } from "../formats/errors.ts";
import { log } from "../host/log.ts";
import { stopwatch } from "../host/progress.ts";
import { BoardAbsent } from "./route.ts";

const DEFAULT_WAIT_SECONDS = 600;
const BOOT_SECONDS = 120;
export const BOOT_POLL_MS = 1000;
const POLL_MS = 250;
const REMINDER_SECONDS = 30;

/** One folder for every runner and user of the machine, so neither TMPDIR nor RUNNER_TEMP will do. */
export function lockFolder(): string {
  const shared = process.platform === "win32" ? (process.env.ProgramData ?? os.tmpdir()) : "/tmp";
  const folder = process.env.ET_CM33_LOCK_DIR || path.join(shared, "et-cm33-locks");
  if (fs.mkdirSync(folder, { recursive: true }) !== undefined) fs.chmodSync(folder, 0o777);
  return folder;
}

/** This job, for those who wait for it. */
export function describeHolder(): string {
  const { GITHUB_REPOSITORY, GITHUB_RUN_ID, GITHUB_JOB, RUNNER_NAME, USER } = process.env;
  const who = GITHUB_RUN_ID
    ? `${GITHUB_REPOSITORY ?? ""} run ${GITHUB_RUN_ID}, job ${GITHUB_JOB ?? ""} on ${RUNNER_NAME ?? os.hostname()}`
    : `${USER ?? "someone"} on ${os.hostname()}`;
  return `${who} (process ${process.pid}, since ${new Date().toISOString().replace(/\.\d+/, "")})`;
}

/** Whether `error` may only mean that a board which has just had its power back is not up yet. */
export function isStarting(error: unknown, sincePowerOn: (() => number) | undefined): boolean {
  return error instanceof BoardAbsent && sincePowerOn !== undefined && sincePowerOn() < BOOT_SECONDS;
}

/** Repeats `take` until it gets something, and names who is in the way. */
export async function waitForBoard<Taken extends object>(
  take: () => Promise<Taken | string> | Taken | string,
  waitSeconds = DEFAULT_WAIT_SECONDS,
): Promise<Taken> {
  const elapsed = stopwatch();
  let reminders = 0;
  for (;;) {
    const taken = await take();
    if (typeof taken !== "string") return taken;
    if (elapsed() >= waitSeconds)
      throw new UserError(
        `The board was not free within ${waitSeconds} s: ${taken}. Raise "lock-timeout", or cancel that job.`,
      );
    if (elapsed() >= reminders * REMINDER_SECONDS) {
      log.info(`Waiting for a board: ${taken}.`);
      reminders++;
    }
    await sleep(POLL_MS);
  }
}
