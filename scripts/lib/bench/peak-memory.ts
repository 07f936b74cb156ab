// The memory that this process's descendants take together, as Linux's /proc shows it.
import fs from "node:fs";

const POLL_MS = 50;

function readProc(pid: string, name: string): string {
  try {
    return fs.readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    // It has ended.
    return "";
  }
}

function peakBytesBelow(pid: string): number {
  return (readProc(pid, `task/${pid}/children`).match(/\d+/g) ?? []).reduce((total, child) => {
    const kibibytes = Number(/^VmHWM:\s*(\d+)/m.exec(readProc(child, "status"))?.[1] ?? 0);
    return total + kibibytes * 1024 + peakBytesBelow(child);
  }, 0);
}

/** The largest sum of the peaks of processes that were alive at once. */
export async function peakBytesOf(work: () => Promise<unknown>): Promise<number> {
  let peak = 0;
  const timer = setInterval(() => (peak = Math.max(peak, peakBytesBelow(String(process.pid)))), POLL_MS);
  await work().finally(() => {
    clearInterval(timer);
  });
  return peak;
}
