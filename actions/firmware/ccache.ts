import fs from "node:fs";
import path from "node:path";
import { messageOf } from "../formats/errors.ts";
import { writableCacheFolder } from "../host/cache/location.ts";
import { RECEIPT_NAME, writeReceipt } from "../host/cache/receipt.ts";
import { remoteCache } from "../host/cache/remote.ts";
import type { Caching } from "../host/cache/store.ts";
import { remove } from "../host/files.ts";
import { sha256 } from "../host/hash.ts";
import { log } from "../host/log.ts";
import { findOnPath } from "../host/process.ts";
import { recordTiming, stopwatch } from "../host/progress.ts";
import { installCommand } from "../host/system-tools.ts";
import type { Toolchain } from "../toolchain/toolchain.ts";

const MAX_SIZE = "500M";
const WEEK_MS = 7 * 86_400_000;

export interface Ccache {
  program: string;
  env: NodeJS.ProcessEnv;
  /** Reports the hits, and stores the folder in the Actions cache if that lacks it. */
  finish(): Promise<void>;
}

async function tolerating<Result>(action: string, work: Promise<Result>): Promise<Result | undefined> {
  try {
    return await work;
  } catch (error) {
    log.warning(`Cannot ${action} the Actions cache: ${messageOf(error)}. Going on without it.`);
    return undefined;
  }
}

function describeHits(statsLog: string): string {
  const results = fs.existsSync(statsLog) ? fs.readFileSync(statsLog, "utf8") : "";
  const hits = results.match(/^(direct|preprocessed)_cache_hit$/gm)?.length ?? 0;
  const misses = results.match(/^cache_miss$/gm)?.length ?? 0;
  return `${hits} of ${hits + misses} compilations were cached`;
}

/**
 * ccache for one project. An entry in the Actions cache cannot be updated, so its key holds the week:
 * a week's first run starts from the last entry and saves a new one, and the others save nothing.
 */
export async function provideCcache(
  settings: Caching & { ccache: boolean },
  project: { toolchain: Toolchain; identity: unknown; workFolder: string },
): Promise<Ccache | undefined> {
  if (!settings.ccache || settings.fresh) return undefined;
  const program = findOnPath("ccache");
  if (program === undefined) {
    log.info(`ccache would make the next build faster: ${installCommand("ccache")}`);
    return undefined;
  }
  const elapsed = stopwatch();
  const id = sha256(JSON.stringify([project.toolchain.id, project.identity, process.platform])).slice(0, 16);
  const folder = path.join(writableCacheFolder("ccache"), id);
  const prefix = `et-cm33-ccache-${id}-`;
  const key = `${prefix}${Math.floor(Date.now() / WEEK_MS)}`;
  // A runner that keeps its tool cache has a newer folder than any entry.
  const remote = settings.cache && !fs.existsSync(folder) ? remoteCache() : undefined;
  const isSaved = remote && (await tolerating("restore ccache from", remote.restore(folder, key)));
  const isOlder =
    remote &&
    isSaved === false &&
    (await tolerating("restore ccache from", remote.restore(folder, key, [prefix])));
  if (isSaved || isOlder) log.info("ccache: found in the Actions cache");

  fs.mkdirSync(folder, { recursive: true });
  // "et-cm33 prune" goes by the receipt and the folder's time.
  if (!fs.existsSync(path.join(folder, RECEIPT_NAME)))
    await writeReceipt(folder, { label: "ccache", keyParts: {}, buildSeconds: 0 });
  fs.utimesSync(folder, new Date(), new Date());
  const statsLog = path.join(project.workFolder, "ccache.log");
  remove(statsLog);
  const seconds = elapsed();
  return {
    program,
    env: {
      // No base_dir: it rewrites paths, and the firmware would differ from one built without ccache.
      CCACHE_DIR: folder,
      CCACHE_MAXSIZE: MAX_SIZE,
      // Without the preprocessor it would miss a new header that hides another.
      CCACHE_NODIRECT: "1",
      CCACHE_STATSLOG: statsLog,
      // By default it goes by the compiler's time, which each restore changes.
      CCACHE_COMPILERCHECK: `string:${project.toolchain.id}`,
    },
    async finish() {
      const hits = describeHits(statsLog);
      log.info(`ccache: ${hits}`);
      recordTiming({ what: "ccache", seconds, cache: hits });
      if (remote && !isSaved) await tolerating("save ccache to", remote.save(folder, key));
    },
  };
}
