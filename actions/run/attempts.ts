import { setTimeout as sleep } from "node:timers/promises";
import { FirmwareError, UserError } from "../formats/errors.ts";
import { lastLines } from "../formats/text.ts";
import { log } from "../host/log.ts";
import { stopwatch, withProgress } from "../host/progress.ts";
import { runTethered } from "../host/tethered.ts";
import type { VerdictSettings } from "../settings/run.ts";
import { NpuNotEmulated } from "../targets/npu-not-emulated.ts";
import type { Rig } from "../targets/rig.ts";
import { type Journal, RigError, BeyondEmulator } from "../targets/route.ts";
import { BOOT_POLL_MS, isStarting } from "../targets/waiting.ts";
import { errored, failed, type Outcome } from "../report/run/outcome.ts";

const POWER_CYCLE_SECONDS = 120;

export interface Attempts {
  outcome: Outcome;
  /** The errors that were retried. */
  earlierErrors: string[];
  stoppedAtNpu?: boolean;
}

async function powerCycle({ powerCycle: command, place }: Rig, journal: Journal): Promise<void> {
  if (command === undefined) {
    await withProgress("Power-cycling the board", async () => place?.powerCycle?.());
    journal("Power cycle", "Done, through labgrid.");
    return;
  }
  const [shell, flag] = process.platform === "win32" ? ["cmd.exe", "/c"] : ["/bin/sh", "-c"];
  const { exitCode, timedOut, output } = await withProgress("Power-cycling the board", () =>
    runTethered(shell, [flag, command], {
      timeoutSeconds: POWER_CYCLE_SECONDS,
      env: place?.env,
      signal: place?.lost,
    }),
  );
  journal("Power cycle", output || "Done.");
  if (exitCode === 0) return;
  const ending = timedOut ? `did not finish in ${POWER_CYCLE_SECONDS} s` : `exited with ${exitCode}`;
  throw new UserError(`The "power-cycle" command ${ending}:\n${lastLines(output, 10)}`);
}

/** Runs until the firmware has been judged. Only the rig's errors are tried again. */
export async function runWithRetries(
  rig: Rig,
  attempt: () => Promise<Outcome>,
  settings: VerdictSettings,
  journal: Journal,
): Promise<Attempts> {
  const hasPower = (rig.powerCycle ?? rig.place?.powerCycle) !== undefined;
  const retries = settings.retries ?? Number(hasPower);
  const earlierErrors: string[] = [];
  let sincePowerCycle = rig.place?.sincePowerOn;
  for (;;) {
    let outcome: Outcome;
    try {
      // Once the place is lost, whatever the board did may be another job's doing.
      outcome = await attempt().finally(() => rig.place?.lost.throwIfAborted());
    } catch (error) {
      if (isStarting(error, sincePowerCycle)) {
        await sleep(BOOT_POLL_MS);
        continue;
      }
      if (error instanceof BeyondEmulator) {
        outcome = { ...errored(error.message), fault: error.places, beyondEmulator: true };
        return { outcome, earlierErrors, stoppedAtNpu: error instanceof NpuNotEmulated };
      }
      if (error instanceof FirmwareError) outcome = failed(error.message);
      else if (error instanceof RigError) outcome = errored(error.message);
      else if (error instanceof UserError) return { outcome: errored(error.message), earlierErrors };
      else throw error;
    }
    if (outcome.verdict !== "error" || earlierErrors.length >= retries) return { outcome, earlierErrors };

    earlierErrors.push(outcome.message);
    journal(`Attempt ${earlierErrors.length}`, outcome.message);
    log.warning(`Attempt ${earlierErrors.length} of ${retries + 1} ended in an error. ${outcome.message}`);
    if (!hasPower) continue;
    await powerCycle(rig, journal);
    sincePowerCycle = stopwatch();
  }
}
