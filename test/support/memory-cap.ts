import { afterAll, expect } from "vitest";

const CAP_KIB = 600 * 1024;

/** Fails the calling test file if its process, which runs no other file, ever grew past the cap. */
export function capMemory() {
  afterAll(() => {
    expect(process.resourceUsage().maxRSS, "Peak memory in KiB").toBeLessThan(CAP_KIB);
  });
}
