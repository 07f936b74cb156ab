import type { AllSettings } from "./all.ts";

/** Each row is one question; each of its items is one way to answer it. */
const ALTERNATIVES: (keyof AllSettings | "bundle")[][][] = [
  [["toolchain"], ["toolchainUrl", "toolchainSha256"]],
  [["sdk"], ["sdkVersion"]],
  [["model"], ["script"], ["bundle"]],
  [["project"], ["app"]],
];

/**
 * Takes sections of settings, highest precedence first. Once a section answers a question one way, the
 * other ways are dropped from those below: `--model` beats the file's `script`.
 */
export function withoutOverruled(sections: Record<string, unknown>[]): Record<string, unknown>[] {
  const overruled = new Set<string>();
  return sections.map((section) => {
    const kept = Object.fromEntries(Object.entries(section).filter(([key]) => !overruled.has(key)));
    const isUsed = (way: string[]): boolean => way.some((key) => kept[key] !== undefined);
    for (const ways of ALTERNATIVES.filter((row) => row.some(isUsed))) {
      for (const key of ways.filter((way) => !isUsed(way)).flat()) overruled.add(key);
    }
    return kept;
  });
}
