import { setTimeout as sleep } from "node:timers/promises";
import { type Boot, replyBytes } from "../../formats/console-records.ts";
import { decodeReply } from "../../formats/mailbox.ts";
import { formatRoundedBytes } from "../../formats/units.ts";
import { stopwatch } from "../../host/progress.ts";
import type { VerdictSettings } from "../../settings/run.ts";
import { FirmwareEnded, type Journal, RigError, BeyondEmulator, type Target } from "../routes/route.ts";
import type { Exchange, Trial } from "../trial.ts";
import { errored, failed, type Outcome, type Reading } from "./outcome.ts";
import { judgeOutputs } from "./outputs.ts";
import { patternsOf, readPatterns } from "./patterns.ts";
import { readRecords } from "./records.ts";

const DEFAULT_TIMEOUT_SECONDS = 60;
/** For a reading that came just in time to finish its hold. */
const GRACE_SECONDS = 5;
const POLL_MS = 20;
const MAX_CONSOLE_BYTES = 32 * 1024 * 1024;

type Judgement = Reading & { passed?: Boot };

/** Our firmware must pass by its records, and then satisfy any patterns as well. */
function judgeFor(
  { exchange }: Trial,
  target: Target,
  settings: VerdictSettings,
): (output: string) => Judgement {
  const patterns = patternsOf(settings);
  const byPatterns = (output: string): Reading => readPatterns(output, patterns, target.loss?.());
  if (!exchange) return byPatterns;
  return (output) => {
    const reading = readRecords(output, exchange, target.mayBeStale ?? false);
    if (!reading.passed) return reading;
    // The verdict is the last line, so nothing is still to come.
    const { outcome } = byPatterns(output.slice(Math.max(0, output.lastIndexOf("et-cm33 boot "))));
    return outcome.verdict === "fail" ? { outcome, holdSeconds: 0 } : reading;
  };
}

async function checkReply(
  outcome: Outcome,
  boot: Boot,
  exchange: Exchange,
  target: Target,
): Promise<Outcome> {
  if (!exchange.workload) return outcome;
  const inMemory = exchange.reply && (await target.readMemory?.(exchange.reply));
  const reply = decodeReply(inMemory ?? replyBytes(boot));
  if ("problem" in reply) return errored(`The outputs cannot be read: ${reply.problem}.`);
  if (reply.runId !== exchange.runId) return errored("The outputs in the mailbox are from another run.");
  return { ...outcome, ...judgeOutputs(reply, exchange.workload) };
}

function isGarbled(output: string): boolean {
  // eslint-disable-next-line no-control-regex -- control characters are the subject
  const strange = output.slice(0, 4096).match(/[\x00-\x08\x0e-\x1a\ufffd]/g)?.length ?? 0;
  return strange >= 16 && strange > Math.min(output.length, 4096) / 4;
}

function timedOut({ outcome }: Reading, output: string, target: Target, seconds: number): Outcome {
  const opening = `No verdict within ${seconds} s.`;
  if (output.trim() === "") return failed(`${opening} The firmware printed nothing. ${target.silenceHint}`);
  if (target.isWire && isGarbled(output))
    return errored(`${opening} The console shows only garbage. Check "baud" and the wiring.`);
  return { ...outcome, message: `${opening} ${outcome.message}` };
}

/** Follows the console until it gives a verdict, or the time is up. */
export async function watch(
  target: Target,
  trial: Trial,
  settings: VerdictSettings,
  journal: Journal,
): Promise<Outcome> {
  const { exchange } = trial;
  const timeout = settings.timeout ?? DEFAULT_TIMEOUT_SECONDS;
  const judge = judgeFor(trial, target, settings);
  const elapsed = stopwatch();
  let deadline = target.started ? Infinity : timeout;
  const startClock = (): number => (deadline = elapsed() + timeout);
  target.started?.then(startClock, startClock);
  let output = "";
  let reading = judge(output);
  let since = 0;
  let request = exchange?.serialRequest;
  let pause = POLL_MS;
  try {
    for (;;) {
      // The last look comes after the deadline, so that a slow host does not fail firmware that was in time.
      const now = elapsed();
      const latest = await target.read();
      if (latest.length > MAX_CONSOLE_BYTES)
        return failed(
          `The firmware printed more than ${formatRoundedBytes(MAX_CONSOLE_BYTES)} and no verdict.`,
        );
      if (latest !== output) {
        const judging = stopwatch();
        const next = judge((output = latest));
        if (next.outcome.verdict !== reading.outcome.verdict || next.holdSeconds !== reading.holdSeconds)
          since = now;
        reading = next;
        pause = Math.max(POLL_MS, judging() * 4000);
      }
      // Only once: firmware that restarts must not get a second chance.
      if (request && /^et-cm33 ready\b.*\r?\n/m.test(output)) {
        await target.send?.(request);
        request = undefined;
      }
      if (deadline < Infinity && now - since >= reading.holdSeconds) break;
      if (now >= deadline && reading.holdSeconds === Infinity)
        return timedOut(reading, output, target, timeout);
      if (now >= deadline + GRACE_SECONDS)
        return timedOut(
          { ...reading, outcome: failed("Its output never settled.") },
          output,
          target,
          timeout,
        );
      await sleep(pause);
    }
  } catch (error) {
    const { outcome, holdSeconds } = reading;
    // A failure that has been seen stands, or a lost link would earn it a retry.
    const isCutOff = error instanceof RigError || error instanceof BeyondEmulator;
    if (isCutOff && outcome.verdict === "fail" && holdSeconds < Infinity) return outcome;
    if (!(error instanceof FirmwareEnded)) throw error;
    const isBad = outcome.verdict === "fail" || outcome.verdict === "error";
    if (holdSeconds === Infinity || error.exitCode !== 0)
      return { ...outcome, ...failed(isBad ? `${error.message} ${outcome.message}` : error.message) };
  } finally {
    journal("Console", output);
  }
  const { outcome, passed } = reading;
  return passed && exchange ? checkReply(outcome, passed, exchange, target) : outcome;
}
