import fs from "node:fs";
import v8 from "node:v8";

const LONG_RUN_BYTES = 8 * 1024 ** 2;

/**
 * For a process that only checks one map. Unless the map is huge, the run ends before V8's optimising
 * compilers have paid for themselves: on a busy runner, they add half again to the time.
 */
export function tuneForShortRun(map: string): void {
  if ((fs.statSync(map, { throwIfNoEntry: false })?.size ?? 0) < LONG_RUN_BYTES)
    v8.setFlagsFromString("--no-opt --no-maglev");
}
