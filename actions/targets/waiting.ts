import os from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { UserError } from "../formats/errors.ts";
import { log } from "../host/log.ts";
import { stopwatch } from "../host/progress.ts";

const DEFAULT_WAIT_SECONDS = 600;
const POLL_MS = 250;
const REMINDER_SECONDS = 30;

/** This job, for those who wait for it. */
export function describeHolder(): string {
  const { GITHUB_REPOSITORY, GITHUB_RUN_ID, GITHUB_JOB, RUNNER_NAME, USER } = process.env;
  const who = GITHUB_RUN_ID
    ? `${GITHUB_REPOSITORY ?? ""} run ${GITHUB_RUN_ID}, job ${GITHUB_JOB ?? ""} on ${RUNNER_NAME ?? os.hostname()}`
    : `${USER ?? "someone"} on ${os.hostname()}`;
  return `${who} (process ${process.pid}, since ${new Date().toISOString().replace(/\.\d+/, "")})`;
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
