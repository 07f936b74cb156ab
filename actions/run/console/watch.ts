import { setTimeout as sleep } from "node:timers/promises";
import { formatRoundedBytes } from "../../formats/units.ts";
import { stopwatch } from "../../host/progress.ts";
import type { VerdictSettings } from "../../settings/run.ts";
import { Conversation } from "../exchange/conversation.ts";
import { consoleLink } from "../../targets/console-link.ts";
import { BeyondEmulator, FirmwareEnded, type Journal, RigError, type Target } from "../../targets/route.ts";
import type { Trial } from "../trial.ts";
import { type Case, judge } from "./judge.ts";
import { Matcher } from "../matcher.ts";
import { errored, failed, type Outcome, type Reading } from "../../report/run/outcome.ts";
import { patternsOf } from "./patterns.ts";
import type { RecordsReading } from "./records.ts";

const DEFAULT_TIMEOUT_SECONDS = 60;
/** For a reading that came just in time to finish its hold. */
const GRACE_SECONDS = 5;
/** For the patterns of the last look, which comes after the deadline. */
const LAST_MATCH_SECONDS = 1;
/** The most work that an emulator does: for each second of the time limit, and besides. */
const WORK_FOR_A_SECOND = 5;
const SPARE_WORK = 30;
/** After so much, a verdict that has held does not linger on. */
const LINGER_WORK = 15;
const POLL_MS = 20;
/** While the firmware takes a batch or a message, the next is soon due. */
const BUSY_POLL_MS = 2;
const MAX_CONSOLE_BYTES = 32 * 1024 * 1024;

export function timeoutOf({ timeout }: VerdictSettings): number {
  return timeout ?? DEFAULT_TIMEOUT_SECONDS;
}

function isGarbled(output: string): boolean {
  // eslint-disable-next-line no-control-regex -- control characters are the subject
  const strange = output.slice(0, 4096).match(/[\x00-\x08\x0e-\x1a\ufffd]/g)?.length ?? 0;
  return strange >= 16 && strange > Math.min(output.length, 4096) / 4;
}

/** The outcome when the target's read throws, or undefined when the error must go on. */
function outcomeAfter(error: unknown, { outcome, holdSeconds }: Reading): Outcome | undefined {
  // A failure that has been seen stands, or a lost link would earn it a retry.
  const isCutOff = error instanceof RigError || error instanceof BeyondEmulator;
  if (isCutOff && outcome.verdict === "fail" && holdSeconds < Infinity) return outcome;
  if (!(error instanceof FirmwareEnded)) return undefined;
  if (holdSeconds < Infinity && error.exitCode === 0) return outcome;
  const isBad = outcome.verdict === "fail" || outcome.verdict === "error";
  return { ...outcome, ...failed(isBad ? `${error.message} ${outcome.message}` : error.message) };
}

class Watch {
  output = "";
  reading: RecordsReading = { outcome: failed(""), holdSeconds: Infinity };
  readonly case: Case;
  readonly #timeout: number;
  /** On an emulator this is the firmware's time, so that no verdict depends on the host's load. */
  readonly #elapsed: () => number;
  #deadline: number;
  /** When the reading, and the console, last changed. */
  #readingSince = 0;
  #outputSince = 0;
  /** An emulator's work when the time limit began, and when the reading last changed. */
  #workAt = { start: 0, reading: 0 };
  #request: Buffer | undefined;

  constructor(target: Target, trial: Trial, settings: VerdictSettings) {
    this.#timeout = timeoutOf(settings);
    const onHost = stopwatch();
    this.#elapsed = () => target.clock?.().seconds ?? onHost();
    this.#deadline = target.started ? Infinity : this.#timeout;
    const startClock = (): number => (this.#deadline = this.#elapsed() + this.#timeout);
    target.started?.then(startClock, startClock);
    this.#request = trial.exchange?.serialRequest;
    const link =
      target.messages ?? consoleLink({ read: () => this.output, send: (bytes) => target.send?.(bytes) });
    this.case = {
      trial,
      target,
      patterns: patternsOf(settings),
      matcher: new Matcher(() =>
        Math.max(
          LAST_MATCH_SECONDS,
          Math.min(this.#timeout, target.clock ? Infinity : this.#deadline - onHost()),
        ),
      ),
      conversation:
        trial.descriptor?.program === "app" || trial.turns.length > 0
          ? new Conversation(trial.turns, link, target)
          : undefined,
    };
  }

  /** Gives the firmware the request or the batch that it waits for, and says whether it did. */
  async #serve(): Promise<boolean> {
    const { target, trial } = this.case;
    // Only once: firmware that restarts must not get a second chance.
    if (this.#request && /^et-cm33 ready\b.*\r?\n/m.test(this.output)) {
      await target.send?.(this.#request);
      this.#request = undefined;
      return true;
    }
    const { boot, isRunning } = this.reading;
    if (!boot || !isRunning || !(await trial.exchange?.batches?.refill(boot, target))) return false;
    this.#deadline = this.#elapsed() + this.#timeout;
    this.#workAt.start = this.#work();
    return true;
  }

  #work(): number {
    return this.case.target.clock?.().work ?? 0;
  }

  /** Firmware that keeps an emulator busy could hold a job for hours. That ends with no verdict. */
  #gaveUp(now: number): Outcome | undefined {
    if (this.#work() - this.#workAt.start < WORK_FOR_A_SECOND * this.#timeout + SPARE_WORK) return undefined;
    const { outcome, holdSeconds } = this.reading;
    if (outcome.verdict === "fail" && holdSeconds < Infinity) return outcome;
    const followed = (now - this.#deadline + this.#timeout).toPrecision(2);
    const sofar = outcome.verdict === "fail" ? ` ${outcome.message}` : "";
    return errored(
      `The firmware keeps the emulator so busy that it gave up after ${followed} s of the firmware's time. Raise "timeout", or run it on a board.${sofar}`,
    );
  }

  #timedOut({ outcome, ifPrinting }: Reading): Outcome {
    const { target } = this.case;
    const opening = `No verdict within ${this.#timeout} s.`;
    if (this.output.trim() === "" && target.pending?.() === undefined)
      return failed(`${opening} The firmware printed nothing. ${target.silenceHint}`);
    if (target.isWire && isGarbled(this.output))
      return errored(`${opening} The console shows only garbage. Check "baud" and the wiring.`);
    const isPrinting = this.#deadline - this.#outputSince < this.#timeout / 2;
    return { ...outcome, message: `${opening} ${(isPrinting ? ifPrinting : undefined) ?? outcome.message}` };
  }

  #outcomeAt(now: number): Outcome | undefined {
    const { outcome, holdSeconds, lingerSeconds = 0 } = this.reading;
    const isLate = now >= this.#deadline;
    const hasLingered = isLate || this.#work() - this.#workAt.reading >= LINGER_WORK;
    const needed = hasLingered ? holdSeconds : Math.max(holdSeconds, lingerSeconds);
    if (this.#deadline < Infinity && now - this.#readingSince >= needed) return outcome;
    if (isLate && holdSeconds === Infinity) return this.#timedOut(this.reading);
    if (now < this.#deadline + GRACE_SECONDS) return this.#gaveUp(now);
    return this.#timedOut({ outcome: failed("Its output never settled."), holdSeconds });
  }

  async follow(): Promise<Outcome> {
    const { target, conversation, matcher } = this.case;
    this.reading = await judge(this.output, this.case);
    for (let pause = POLL_MS; ; pause = Math.min(POLL_MS, 2 * pause)) {
      // The last look comes after the deadline, so that a slow host does not fail firmware that was in time.
      const before = this.#elapsed();
      const wasPending = target.pending?.();
      const latest = await target.read();
      const now = target.clock ? this.#elapsed() : before;
      if (latest.length > MAX_CONSOLE_BYTES)
        return failed(
          `The firmware printed more than ${formatRoundedBytes(MAX_CONSOLE_BYTES)} and no verdict.`,
        );
      const hasGrown = latest !== this.output;
      if (hasGrown) [this.output, this.#outputSince] = [latest, now];
      const hasTalked = (await conversation?.advance(matcher)) ?? false;
      const judging = stopwatch();
      if (hasGrown || hasTalked || target.pending?.() !== wasPending) {
        const [last, next] = [this.reading, await judge(latest, this.case)];
        if (next.outcome.verdict !== last.outcome.verdict || next.holdSeconds !== last.holdSeconds)
          [this.#readingSince, this.#workAt.reading] = [now, this.#work()];
        this.reading = next;
      }
      // A long console takes long to judge, and must leave the machine to the firmware.
      const restMs = judging() * 4000;
      if ((await this.#serve()) || hasTalked) pause = BUSY_POLL_MS;
      const outcome = this.#outcomeAt(now);
      if (outcome) return outcome;
      // An emulator runs only while it is read.
      if (!target.clock) await sleep(Math.max(pause, restMs));
    }
  }
}

/** Follows the console until it gives a verdict, or the time is up. */
export async function watch(
  target: Target,
  trial: Trial,
  settings: VerdictSettings,
  journal: Journal,
): Promise<Outcome> {
  const session = new Watch(target, trial, settings);
  let outcome: Outcome | undefined;
  try {
    outcome = await session.follow();
  } catch (error) {
    outcome = outcomeAfter(error, session.reading);
    if (!outcome) throw error;
  } finally {
    session.case.matcher.close();
    journal("Console", session.output);
    journal("Messages", session.case.conversation?.replies.join("\n") ?? "");
  }
  const { boot } = session.reading;
  if (outcome.verdict === "pass" && boot) await trial.exchange?.batches?.collect(boot, target);
  return outcome;
}
