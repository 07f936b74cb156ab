import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { messageOf } from "../../formats/errors.ts";
import { log } from "../log.ts";

/** The local cache: the CI machine's tool cache in a job, and the user's cache folder elsewhere. */
export function cacheRoot(): string {
  const { ET_CM33_CACHE, RUNNER_TOOL_CACHE, XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  if (ET_CM33_CACHE) return path.resolve(ET_CM33_CACHE);
  return path.resolve(
    RUNNER_TOOL_CACHE || XDG_CACHE_HOME || LOCALAPPDATA || path.join(os.homedir(), ".cache"),
    "et-cm33",
  );
}

let standIn: string | undefined;

/** A folder of the local cache to write in, or a temporary stand-in when the cache is read-only. */
export function writableCacheFolder(kind: string): string {
  const folder = path.join(cacheRoot(), kind);
  try {
    fs.mkdirSync(folder, { recursive: true });
    fs.accessSync(folder, fs.constants.W_OK);
    return folder;
  } catch (error) {
    if (standIn === undefined) {
      standIn = fs.mkdtempSync(path.join(process.env.RUNNER_TEMP || os.tmpdir(), "et-cm33-cache-"));
      log.warning(
        `Cannot write to the cache (${messageOf(error)}), so this run uses ${standIn}. Set ET_CM33_CACHE to a writable folder.`,
      );
    }
    fs.mkdirSync(path.join(standIn, kind), { recursive: true });
    return path.join(standIn, kind);
  }
}
