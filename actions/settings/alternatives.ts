import path from "node:path";
import type { AllSettings } from "./all.ts";

/** Each row is one question; each of its items is one way to answer it. */
const ALTERNATIVES: (keyof AllSettings | "bundle" | "checkout")[][][] = [
  [["toolchain"], ["toolchainUrl", "toolchainSha256"]],
  [["sdk"], ["sdkVersion"]],
  [["model"], ["script"], ["bundle"]],
  [["project"], ["app"]],
  [["ref"], ["checkout"]],
];

/** `source` competes with `ref` only as a checkout: a fork's URL is where `ref` is fetched from. */
function roleOf([key, value]: [string, unknown]): string {
  return key === "source" && typeof value === "string" && path.isAbsolute(value) ? "checkout" : key;
}

/**
 * Takes sections of settings, highest precedence first. Once a section answers a question one way, the
 * other ways are dropped from those below: `--model` beats the file's `script`.
 */
export function withoutOverruled(sections: Record<string, unknown>[]): Record<string, unknown>[] {
  const overruled = new Set<string>();
  return sections.map((section) => {
    const kept = Object.entries(section).filter((entry) => !overruled.has(roleOf(entry)));
    const roles = kept.filter(([, value]) => value !== undefined).map(roleOf);
    const isUsed = (way: string[]): boolean => way.some((role) => roles.includes(role));
    for (const ways of ALTERNATIVES.filter((row) => row.some(isUsed))) {
      for (const key of ways.filter((way) => !isUsed(way)).flat()) overruled.add(key);
    }
    return Object.fromEntries(kept);
  });
}
