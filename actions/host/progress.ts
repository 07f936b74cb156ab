import { log } from "./log.ts";

/** One piece of work, for the summary of where the time went. */
export interface Timing {
  what: string;
  seconds: number;
  /** What a cache saved, or why it missed. */
  cache?: string;
}

const HEARTBEAT_MS = 10_000;
const recorded: Timing[] = [];

export function timings(): readonly Timing[] {
  return recorded;
}

export function recordTiming(timing: Timing): void {
  recorded.push({ ...timing, seconds: Math.round(timing.seconds * 100) / 100 });
}

export function stopwatch(): () => number {
  const start = performance.now();
  return () => (performance.now() - start) / 1000;
}

/** Announces long work, and repeats its latest status while it lasts. */
export async function withProgress<Result>(
  what: string,
  work: (setStatus: (status: string) => void) => Promise<Result>,
): Promise<Result> {
  const elapsed = stopwatch();
  let status = "";
  log.info(`${what}...`);
  const heartbeat = setInterval(() => {
    log.info(`${what}... ${Math.round(elapsed())} s${status && `, ${status}`}`);
  }, HEARTBEAT_MS).unref();
  try {
    return await work((next) => (status = next));
  } finally {
    clearInterval(heartbeat);
  }
}

export async function timed<Result>(what: string, work: () => Result | Promise<Result>): Promise<Result> {
  const elapsed = stopwatch();
  try {
    return await work();
  } finally {
    recordTiming({ what, seconds: elapsed() });
  }
}
