// Puts the records, the patterns and the messages together into one reading of the console.
import { parseBoots } from "../../formats/console-records.ts";
import type { Conversation } from "../exchange/conversation.ts";
import type { Target } from "../../targets/route.ts";
import { printsRecords } from "../../formats/descriptor.ts";
import type { Trial } from "../trial.ts";
import type { Matcher } from "../matcher.ts";
import { failed, type Reading } from "../../report/run/outcome.ts";
import { type Evidence, type Patterns, readPatterns, SETTLE_SECONDS } from "./patterns.ts";
import { failureIn, readRecords, type RecordsReading } from "./records.ts";

/** An app may be one that returns after all, and what it returns then counts. */
const LINGER_SECONDS = 5;
const NEVER_RETURNS = 'Give "expect" to judge an app that never returns.';

export interface Case {
  trial: Trial;
  target: Target;
  patterns: Patterns;
  matcher: Matcher;
  conversation?: Conversation;
}

/** Patterns, and then the messages, which must be through as well. */
async function readExpectations(evidence: Evidence, given: Case): Promise<Reading> {
  const { trial, target, patterns, matcher, conversation } = given;
  const reading = await readPatterns(
    { ...evidence, replies: conversation?.replies, loss: target.loss?.() },
    patterns,
    matcher,
  );
  const isRejected = reading.outcome.verdict === "fail" && reading.holdSeconds < Infinity;
  if (isRejected || (trial.turns.length === 0 && !trial.stimuli?.haveExpectations)) return reading;
  if (conversation?.pending !== undefined)
    return { outcome: failed(conversation.pending), holdSeconds: Infinity };
  if (reading.outcome.verdict === "fail") return reading;
  return {
    outcome: {
      verdict: "pass",
      message:
        trial.turns.length > 0
          ? "The app answered as expected."
          : "The firmware did what the stimuli expect.",
    },
    holdSeconds: SETTLE_SECONDS,
  };
}

async function judgeRunningApp(
  output: string,
  records: RecordsReading,
  given: Case,
): Promise<RecordsReading> {
  const { outcome, holdSeconds } = await readExpectations({ output, needsOwnWords: true }, given);
  if (outcome.verdict === "flashed") {
    return {
      outcome: { ...records.outcome, message: `The app has not returned. ${NEVER_RETURNS}` },
      holdSeconds: Infinity,
      ifPrinting: `The app was still printing. ${NEVER_RETURNS}`,
    };
  }
  const lingers = outcome.verdict === "pass" && given.trial.turns.length === 0;
  const { verdict, message, fault } = outcome;
  return {
    outcome: { ...records.outcome, verdict, message, fault },
    holdSeconds,
    lingerSeconds: lingers ? LINGER_SECONDS : undefined,
  };
}

/** Our firmware must pass by its records, and then satisfy any patterns as well. */
async function judgeFirmware(output: string, given: Case): Promise<RecordsReading> {
  const { exchange, descriptor } = given.trial;
  if (!exchange) {
    const boot = printsRecords(descriptor) ? parseBoots(output).at(-1) : undefined;
    return (boot && failureIn(boot)) ?? readExpectations({ output }, given);
  }
  const records = readRecords(output, exchange, given.target.mayBeStale ?? false);
  const sinceBoot = output.slice(Math.max(0, output.lastIndexOf("et-cm33 boot ")));
  if (records.isRunning && descriptor?.program === "app") return judgeRunningApp(sinceBoot, records, given);
  if (records.outcome.verdict !== "pass") return records;
  // The verdict is the last line, so nothing is still to come.
  const { outcome } = await readExpectations({ output: sinceBoot }, given);
  return outcome.verdict === "fail" ? { outcome, holdSeconds: 0 } : records;
}

/** Nothing passes before the stimuli have played, and have seen what they expect. */
export async function judge(output: string, given: Case): Promise<RecordsReading> {
  const reading = await judgeFirmware(output, given);
  const pending = given.target.pending?.();
  const { verdict, message } = reading.outcome;
  const isBad = verdict === "fail" || verdict === "error";
  if (pending === undefined || (isBad && reading.holdSeconds < Infinity)) return reading;
  const outcome = { ...reading.outcome, ...failed(isBad ? `${message} ${pending}` : pending) };
  return { ...reading, outcome, holdSeconds: Infinity, lingerSeconds: undefined, ifPrinting: undefined };
}
