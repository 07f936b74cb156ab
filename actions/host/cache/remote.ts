import fs from "node:fs";
import path from "node:path";
import { messageOf } from "../../formats/errors.ts";
import { listFiles, remove, replaceFolder } from "../files.ts";
import { withLock } from "../lock.ts";
import { log } from "../log.ts";
import { inspectEntry, type Receipt } from "./receipt.ts";

/** A cache that outlives the machine. The GitHub front end supplies the Actions cache. */
export interface RemoteCache {
  /** With `olderKeyPrefixes`, the newest entry that matches one will do. */
  restore(folder: string, key: string, olderKeyPrefixes?: string[]): Promise<boolean>;
  save(folder: string, key: string): Promise<void>;
}

let remote: RemoteCache | undefined;
const uploads: Promise<void>[] = [];

export function setRemoteCache(cache: RemoteCache | undefined): void {
  remote = cache;
}

export function remoteCache(): RemoteCache | undefined {
  return remote;
}

export async function finishUploads(): Promise<void> {
  await Promise.all(uploads.splice(0));
}

/**
 * The Actions cache restores to the path that it saved from. Both directions use this one beside
 * the entry, so that the entry itself only ever appears by a rename.
 */
function withTransferFolder<Result>(
  entry: string,
  work: (folder: string, key: string) => Promise<Result>,
): Promise<Result> {
  const folder = `${entry}.transfer`;
  const key = `et-cm33-${path.basename(path.dirname(entry))}-${path.basename(entry)}`;
  return withLock(folder, key, async () => {
    remove(folder);
    try {
      return await work(folder, key);
    } finally {
      remove(folder);
    }
  });
}

export async function restoreEntry(
  cache: RemoteCache,
  entry: string,
  label: string,
): Promise<Receipt | undefined> {
  try {
    return await withTransferFolder(entry, async (folder, key) => {
      if (!(await cache.restore(folder, key))) return undefined;
      const found = await inspectEntry(folder, "all");
      if ("damage" in found)
        throw new Error(`${found.damage}; delete the entry with "gh cache delete ${key}"`);
      replaceFolder(folder, entry);
      return found.receipt;
    });
  } catch (error) {
    log.warning(`Cannot use the Actions cache for ${label}: ${messageOf(error)}. Going on without it.`);
    return undefined;
  }
}

function linkTree(source: string, target: string): void {
  for (const name of listFiles(source)) {
    const [from, to] = [path.join(source, name), path.join(target, name)];
    fs.mkdirSync(path.dirname(to), { recursive: true });
    if (fs.lstatSync(from).isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(from), to);
    else fs.linkSync(from, to);
  }
}

/** Uploads in the background, at once: a later failure of the job does not lose the entry. */
export function uploadEntry(cache: RemoteCache, entry: string, label: string): void {
  const upload = withTransferFolder(entry, (folder, key) => {
    linkTree(entry, folder);
    return cache.save(folder, key);
  });
  uploads.push(
    upload.catch((error: unknown) => {
      log.warning(
        `Cannot save ${label} to the Actions cache: ${messageOf(error)}. The next run will be slower.`,
      );
    }),
  );
}
