import { setTimeout as sleep } from "node:timers/promises";
import { FirmwareError, UserError } from "../formats/errors.ts";
import { lastLines } from "../formats/text.ts";
import { log } from "../host/log.ts";
import { stopwatch, withProgress } from "../host/progress.ts";
import { runTethered } from "../host/tethered.ts";
import type { VerdictSettings } from "../settings/run.ts";
import type { Rig } from "./rigs/rig.ts";
import { BoardAbsent, type Journal, RigError, type Route, BeyondEmulator } from "./routes/route.ts";
import type { Trial } from "./trial.ts";
import { errored, failed, type Outcome } from "./verdict/outcome.ts";
import { watch } from "./verdict/watch.ts";

const POWER_CYCLE_SECONDS = 120;
const BOOT_SECONDS = 120;
const BOOT_POLL_MS = 1000;

export interface Attempts {
  outcome: Outcome;
  /** The errors that were retried. */
  earlierErrors: string[];
  runId?: string;
}

async function powerCycle(command: string, journal: Journal): Promise<void> {
  const [shell, flag] = process.platform === "win32" ? ["cmd.exe", "/c"] : ["/bin/sh", "-c"];
  const { exitCode, timedOut, output } = await withProgress("Power-cycling the board", () =>
    runTethered(shell, [flag, command], { timeoutSeconds: POWER_CYCLE_SECONDS }),
  );
  journal("Power cycle", output || "Done.");
  if (exitCode === 0) return;
  const ending = timedOut ? `did not finish in ${POWER_CYCLE_SECONDS} s` : `exited with ${exitCode}`;
  throw new UserError(`The "power-cycle" command ${ending}:\n${lastLines(output, 10)}`);
}

function runOnce(route: Route, trial: Trial, settings: VerdictSettings, journal: Journal): Promise<Outcome> {
  return route.run(trial, journal, async (target): Promise<Outcome> => {
    if (target) return watch(target, trial, settings, journal);
    return {
      verdict: "flashed",
      message: 'The firmware was loaded, with no console to judge it by. Give "serial-port" to get a pass.',
    };
  });
}

/** Runs until the firmware has been judged. Only the rig's errors are tried again. */
export async function runWithRetries(
  rig: Rig,
  route: Route,
  plan: () => Trial,
  settings: VerdictSettings,
  journal: Journal,
): Promise<Attempts> {
  const retries = settings.retries ?? (rig.powerCycle === undefined ? 0 : 1);
  const earlierErrors: string[] = [];
  let sincePowerCycle: (() => number) | undefined;
  for (;;) {
    let outcome: Outcome;
    let runId: string | undefined;
    try {
      const trial = plan();
      runId = trial.exchange?.runId;
      outcome = await runOnce(route, trial, settings, journal);
    } catch (error) {
      if (error instanceof BoardAbsent && sincePowerCycle && sincePowerCycle() < BOOT_SECONDS) {
        await sleep(BOOT_POLL_MS);
        continue;
      }
      if (error instanceof BeyondEmulator) {
        outcome = { ...errored(error.message), fault: error.places, beyondEmulator: true };
        return { outcome, earlierErrors, runId };
      }
      if (error instanceof FirmwareError) outcome = failed(error.message);
      else if (error instanceof RigError) outcome = errored(error.message);
      else if (error instanceof UserError) return { outcome: errored(error.message), earlierErrors };
      else throw error;
    }
    if (outcome.verdict !== "error" || earlierErrors.length >= retries)
      return { outcome, earlierErrors, runId };

    earlierErrors.push(outcome.message);
    journal(`Attempt ${earlierErrors.length}`, outcome.message);
    log.warning(`Attempt ${earlierErrors.length} of ${retries + 1} ended in an error. ${outcome.message}`);
    if (rig.powerCycle === undefined) continue;
    await powerCycle(rig.powerCycle, journal);
    sincePowerCycle = stopwatch();
  }
}
