import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { codeOf, UserError } from "../formats/errors.ts";

/** Flags that make open() take the lock: O_EXLOCK on macOS, and libuv's exclusive sharing mode on Windows. */
const LOCKING_FLAGS: Partial<Record<NodeJS.Platform, number>> = {
  darwin: 0x20 | fs.constants.O_NONBLOCK,
  win32: 0x10000000,
};

/** The lock belongs to the open file, so it stays with this process after flock(1) has exited. */
function flock(descriptor: number): boolean {
  const { status, error, stderr } = spawnSync("flock", ["-n", "3"], {
    stdio: ["ignore", "ignore", "pipe", descriptor],
    encoding: "utf8",
  });
  if (error) throw new UserError("flock is not on PATH. Install it: sudo apt-get install -y util-linux");
  if (status !== 0 && status !== 1) throw new UserError(`flock failed: ${stderr.trim()}`);
  return status === 0;
}

/**
 * Takes a lock that the kernel holds: it never goes stale, and it ends with this process however that ends.
 * Returns the function that releases it, or undefined when another process has it.
 */
export function tryLockFile(file: string): (() => void) | undefined {
  try {
    fs.writeFileSync(file, "", { flag: "wx" });
    fs.chmodSync(file, 0o644);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
  const flags = LOCKING_FLAGS[process.platform];
  let descriptor: number;
  try {
    descriptor = fs.openSync(file, fs.constants.O_RDONLY | (flags ?? fs.constants.O_NOFOLLOW));
  } catch (error) {
    if (codeOf(error) === "EAGAIN" || codeOf(error) === "EBUSY") return undefined;
    throw error;
  }
  const release = (): void => {
    fs.closeSync(descriptor);
  };
  if (flags !== undefined || flock(descriptor)) return release;
  release();
  return undefined;
}
