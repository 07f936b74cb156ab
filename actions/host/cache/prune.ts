import fs from "node:fs";
import path from "node:path";
import { listFiles, remove, subfolders, temporarySibling } from "../files.ts";
import { withLock } from "../lock.ts";
import { cacheRoot } from "./location.ts";
import { readReceipt, RECEIPT_NAME } from "./receipt.ts";

export interface PrunedEntry {
  path: string;
  label: string;
  bytes: number;
}

const DAY_MS = 86_400_000;
const LEFTOVER = /^[\da-f]{16}\.(tmp-\d+-[\da-f]+|transfer)$/;

/** ET_CM33_CACHE may name a folder that holds other things too: only what we made is touched. */
function staleLabel(folder: string, days: number): string | undefined {
  const age = (Date.now() - fs.statSync(folder).mtimeMs) / DAY_MS;
  // A younger leftover may be a running job's.
  if (LEFTOVER.test(path.basename(folder))) return age > 1 ? "left by an interrupted job" : undefined;
  return age >= days && fs.existsSync(path.join(folder, RECEIPT_NAME))
    ? readReceipt(folder).label
    : undefined;
}

export async function pruneCache(days: number, dryRun: boolean): Promise<PrunedEntry[]> {
  const pruned: PrunedEntry[] = [];
  for (const folder of subfolders(cacheRoot()).flatMap(subfolders)) {
    const label = fs.existsSync(folder) ? staleLabel(folder, days) : undefined;
    if (label === undefined) continue;
    const bytes = listFiles(folder).reduce(
      (sum, name) => sum + fs.lstatSync(path.join(folder, name)).size,
      0,
    );
    pruned.push({ path: folder, label, bytes });
    if (dryRun) continue;
    await withLock(folder, label, () => {
      const doomed = temporarySibling(folder);
      fs.renameSync(folder, doomed);
      remove(doomed);
      return Promise.resolve();
    });
  }
  return pruned;
}
