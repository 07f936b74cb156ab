import fs from "node:fs";
import path from "node:path";
import { buildFolderAtomically } from "../files.ts";
import { sha256 } from "../hash.ts";
import { withLock } from "../lock.ts";
import { log } from "../log.ts";
import { recordTiming, stopwatch } from "../progress.ts";
import { cacheRoot, writableCacheFolder } from "./location.ts";
import { inspectEntry, readReceipt, type Receipt, writeReceipt } from "./receipt.ts";
import { remoteCache, restoreEntry, uploadEntry } from "./remote.ts";

export interface Caching {
  /** Use the Actions cache. */
  cache: boolean;
  /** Trust no cache. */
  fresh: boolean;
}

export interface Recipe {
  /** The folder in the cache, such as "toolchain". */
  kind: string;
  /** The name in logs, such as "Arm GNU Toolchain 14.2.rel1". */
  label: string;
  /** Every input that changes the bytes, and nothing else. The names explain a miss to the user. */
  key: Record<string, unknown>;
  /** Keep it out of the Actions cache: it is cheap to make again, or must not leave the machine. */
  localOnly?: boolean;
  /** For an entry that may only lead on to another: when false, finding it is not reported as a hit. */
  applies?(folder: string): boolean;
  /** Fills and verifies `folder`, which then becomes `finalFolder`. */
  build(folder: string, finalFolder: string): Promise<void>;
}

export interface Entry {
  /** Shared with other jobs: never write here. */
  path: string;
  /** A digest of the key, for the keys of what is built from this entry. */
  id: string;
  origin: "tool-cache" | "actions-cache" | "built";
}

/** Entries made by this process are fresh enough for `fresh`. */
const builtHere = new Set<string>();

/** Returns a folder from the tool cache, else from the Actions cache, else builds it and stores it in both. */
export async function provide(recipe: Recipe, caching: Caching): Promise<Entry> {
  const elapsed = stopwatch();
  const keyParts = Object.fromEntries(
    Object.entries(recipe.key).map(([name, value]) => [name, sha256(JSON.stringify(value ?? null))]),
  );
  const id = sha256(JSON.stringify(Object.entries(keyParts).sort())).slice(0, 16);
  const hit = (folder: string, origin: Entry["origin"], receipt: Receipt): Entry => {
    const where = origin === "tool-cache" ? "tool cache" : "Actions cache";
    const saved = Math.max(0, receipt.buildSeconds - elapsed());
    if (recipe.applies?.(folder) !== false) {
      log.info(`${recipe.label}: found in the ${where}`);
      recordTiming({
        what: recipe.label,
        seconds: elapsed(),
        cache: `${where}, saved ${saved.toFixed(1)} s`,
      });
    }
    markUsed(folder);
    return { path: folder, id, origin };
  };
  const lookIn = async (folder: string): Promise<Awaited<ReturnType<typeof inspectEntry>> | undefined> =>
    (!caching.fresh || builtHere.has(folder)) && fs.existsSync(folder)
      ? inspectEntry(folder, "changed")
      : undefined;

  const usual = path.join(cacheRoot(), recipe.kind, id);
  const found = await lookIn(usual);
  if (found && "receipt" in found) return hit(usual, "tool-cache", found.receipt);
  if (found) log.warning(`The cached copy of ${recipe.label} is damaged (${found.damage}). Replacing it.`);

  const folder = path.join(writableCacheFolder(recipe.kind), id);
  const remote = caching.cache && !caching.fresh && !recipe.localOnly ? remoteCache() : undefined;
  return withLock(folder, recipe.label, async () => {
    const raced = await lookIn(folder);
    if (raced && "receipt" in raced) return hit(folder, "tool-cache", raced.receipt);
    const restored = remote && (await restoreEntry(remote, folder, recipe.label));
    if (restored) return hit(folder, "actions-cache", restored);

    const reason = caching.fresh
      ? "fresh was asked for"
      : found
        ? "the entry was damaged"
        : explainMiss(folder, keyParts);
    await buildFolderAtomically(folder, async (temporary) => {
      await recipe.build(temporary, folder);
      await writeReceipt(temporary, { label: recipe.label, keyParts, buildSeconds: elapsed() });
    });
    builtHere.add(folder);
    if (remote) uploadEntry(remote, folder, recipe.label);
    recordTiming({ what: recipe.label, seconds: elapsed(), cache: `missed: ${reason}` });
    return { path: folder, id, origin: "built" };
  });
}

/** Pruning goes by the folder's time. */
function markUsed(folder: string): void {
  try {
    fs.utimesSync(folder, new Date(), new Date());
  } catch {
    // A read-only cache cannot be pruned either.
  }
}

function explainMiss(folder: string, keyParts: Receipt["keyParts"]): string {
  const differences = fs.readdirSync(path.dirname(folder)).flatMap((name) => {
    try {
      const other = readReceipt(path.join(path.dirname(folder), name)).keyParts;
      return [Object.keys(keyParts).filter((part) => other[part] !== keyParts[part])];
    } catch {
      return [];
    }
  });
  const [closest] = differences.filter((parts) => parts.length > 0).sort((a, b) => a.length - b.length);
  return closest ? `${closest.join(", ")} changed` : "no entry for these inputs";
}
