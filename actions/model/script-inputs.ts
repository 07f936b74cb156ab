import { scryptSync } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { type Caching, type Entry, provide, type Recipe } from "../host/cache/store.ts";
import { forwardSlashes } from "../host/files.ts";
import { sha256, sha256OfFile } from "../host/hash.ts";
import { log } from "../host/log.ts";

/** Something that a script read. An optional one, such as a download, may be absent on another machine. */
export const scriptInputSchema = z.object({
  kind: z.enum(["file", "folder", "variable"]),
  name: z.string(),
  optional: z.boolean(),
});

export type ScriptInput = z.output<typeof scriptInputSchema>;
type Recorded = ScriptInput & { digest: string };

export interface WatchedRecipe extends Omit<Recipe, "build" | "applies"> {
  /** The script's folder. Inputs are recorded relative to it, so that a project can move. */
  base: string;
  /** Fills `folder`, and returns what the script read. */
  build(folder: string): Promise<ScriptInput[]>;
}

const RECORD = "inputs.json";
const ABSENT = "absent";
const NOT_A_FILE = "not a file";

function digestOf({ kind, name }: ScriptInput, base: string): string {
  // A variable may hold a token, and the record is cached. A slow hash keeps a short one from being guessed.
  if (kind === "variable") {
    const value = process.env[name];
    return value === undefined ? ABSENT : scryptSync(value, name, 32).toString("hex");
  }
  const target = path.resolve(base, name);
  try {
    if (kind === "folder") return sha256(JSON.stringify(fs.readdirSync(target).sort()));
    return fs.statSync(target).isFile() ? sha256OfFile(target) : NOT_A_FILE;
  } catch {
    return ABSENT;
  }
}

function record(input: ScriptInput, base: string, startedAt: number): Recorded {
  if (input.kind === "variable") return { ...input, digest: digestOf(input, base) };
  const digest = digestOf(input, base);
  // Date.now() drops the fraction of a millisecond that a file's time has.
  const editedMeanwhile =
    !input.optional &&
    ![ABSENT, NOT_A_FILE].includes(digest) &&
    Math.floor(fs.statSync(input.name).ctimeMs) > startedAt;
  const name = forwardSlashes(path.relative(base, input.name)) || ".";
  return { ...input, name, digest: editedMeanwhile ? "edited during the export" : digest };
}

/**
 * Like `provide`, for work whose inputs are known only once it has run. An entry lists what was read. When
 * some of that differs now, the differences extend the key, which leads to another entry.
 */
export async function provideWatched(recipe: WatchedRecipe, caching: Caching): Promise<Entry> {
  const base = fs.realpathSync(recipe.base);
  const differences = new Map<string, string>();
  const changedSince = (folder: string): [string, string][] =>
    (JSON.parse(fs.readFileSync(path.join(folder, RECORD), "utf8")) as Recorded[]).flatMap((input) => {
      const digest = digestOf(input, base);
      const same = digest === input.digest || (input.optional && digest === ABSENT);
      return same ? [] : [[input.name, digest]];
    });

  for (let fresh = caching.fresh; ;) {
    let changed: [string, string][] = [];
    const entry = await provide(
      {
        ...recipe,
        key: { ...recipe.key, "what the script reads": [...differences].sort() },
        applies: (folder) => (changed = changedSince(folder)).length === 0,
        async build(folder) {
          const startedAt = Date.now();
          const inputs = (await recipe.build(folder)).map((input) => record(input, base, startedAt));
          fs.writeFileSync(path.join(folder, RECORD), JSON.stringify(inputs));
        },
      },
      { ...caching, fresh },
    );
    if (entry.origin === "built" || changed.length === 0) return entry;
    log.debug(`${recipe.label}: ${changed.map(([name]) => name).join(", ")} changed`);
    // With nothing new to add, the key would lead here again.
    if (changed.every(([name, digest]) => differences.get(name) === digest)) {
      if (fresh) return entry;
      fresh = true;
    }
    for (const [name, digest] of changed) differences.set(name, digest);
  }
}
