import path from "node:path";
import { isDeepStrictEqual } from "node:util";
import { fileSettings } from "../config/config-file.ts";
import { forwardSlashes } from "../host/files.ts";
import type { Bank } from "../memory/usage.ts";
import type { AllSettings } from "../settings/all.ts";
import { cacheSettings, pythonSettings } from "../settings/common.ts";
import { type Input, listItems, publicName } from "../settings/input.ts";
import { isUnset, parseInput } from "../settings/parse.ts";
import { rigSettings } from "../settings/run.ts";

const HEADROOM = 1.1;
const GROWTH_PER_CHANGE = "2KiB";

/** Mirrors, tools and wiring describe a machine, and would be wrong on the next one. */
const OF_A_MACHINE: readonly string[] = [
  ...Object.keys({ ...cacheSettings, ...pythonSettings, ...rigSettings }),
  ...([
    "sdk",
    "gitMirror",
    "toolchainMirror",
    "exporterPython",
    "torchIndex",
    "neutronIndex",
  ] satisfies (keyof AllSettings)[]),
];

/** A tenth more than today's use, in whole KiB, and never more than the bank holds. */
export function proposeBudget({ used, length }: Pick<Bank, "used" | "length">): {
  max: string;
  "max-growth": string;
} {
  const kib = Math.max(1, Math.ceil((used * HEADROOM) / 1024));
  return { max: kib * 1024 >= length ? "100%" : `${kib}KiB`, "max-growth": GROWTH_PER_CHANGE };
}

/** A path starts at the file's folder there. Whether a value is one shows in what it parses to. */
function asWrittenIn(folder: string, input: Input<unknown>, item: string): string {
  const meaning = (text: string, base: string): unknown => input.schema(base).safeParse(text).data;
  const relative = forwardSlashes(path.relative(folder, item)) || ".";
  const isPath =
    (path.isAbsolute(item) || !isDeepStrictEqual(meaning(item, folder), meaning(item, process.cwd()))) &&
    isDeepStrictEqual(meaning(relative, folder), parseInput(input, item, process.cwd(), item));
  return isPath ? relative : item;
}

/** The flags that were typed, as keys of a file in `folder`, and the names of those that do not belong in one. */
export function describeFlags(
  typed: (name: string) => string | string[] | undefined,
  folder: string,
): { keys: Record<string, unknown>; leftOut: string[] } {
  const keys: Record<string, unknown> = {};
  const leftOut: string[] = [];
  for (const [fileKey, { key, input }] of fileSettings()) {
    const raw = typed(publicName(key));
    if (raw === undefined || isUnset(raw) || key === "board") continue;
    if (OF_A_MACHINE.includes(key)) {
      leftOut.push(publicName(key));
      continue;
    }
    const items = [raw]
      .flat()
      .map((item) => (listItems(item).length === 1 ? asWrittenIn(folder, input, item) : item));
    keys[fileKey] = items.length === 1 ? items[0] : items;
  }
  return { keys, leftOut };
}
