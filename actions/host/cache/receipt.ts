import fs from "node:fs";
import path from "node:path";
import { setImmediate as yieldToTimers } from "node:timers/promises";
import { messageOf } from "../../formats/errors.ts";
import { listFiles } from "../files.ts";
import { sha256, sha256OfFile } from "../hash.ts";

/** What a cache entry holds and what it was made from. It is written last. */
export interface Receipt {
  label: string;
  /** A digest of each part of the key, to explain a later miss. */
  keyParts: Record<string, string>;
  buildSeconds: number;
  files: [name: string, size: number, sha256: string][];
}

export const RECEIPT_NAME = ".et-cm33-receipt.json";

function digestOf(file: string, stats: fs.Stats): string {
  return stats.isSymbolicLink() ? sha256(fs.readlinkSync(file)) : sha256OfFile(file);
}

export async function writeReceipt(folder: string, facts: Omit<Receipt, "files">): Promise<void> {
  const files: Receipt["files"] = [];
  for (const name of listFiles(folder)) {
    const file = path.join(folder, name);
    const stats = fs.lstatSync(file);
    files.push([name, stats.size, digestOf(file, stats)]);
    // Hashing a large entry must not starve the lock's heartbeat.
    await yieldToTimers();
  }
  fs.writeFileSync(path.join(folder, RECEIPT_NAME), JSON.stringify({ ...facts, files }));
}

export function readReceipt(folder: string): Receipt {
  return JSON.parse(fs.readFileSync(path.join(folder, RECEIPT_NAME), "utf8")) as Receipt;
}

/**
 * Compares an entry with its receipt. "changed" hashes only the files that are newer than the
 * receipt, which is enough for a folder that never left this disk.
 */
export async function inspectEntry(
  folder: string,
  hashing: "all" | "changed",
): Promise<{ receipt: Receipt } | { damage: string }> {
  try {
    const receipt = readReceipt(folder);
    const writtenAt = fs.statSync(path.join(folder, RECEIPT_NAME)).mtimeMs;
    for (const [name, size, digest] of receipt.files) {
      const file = `${folder}/${name}`;
      const stats = fs.lstatSync(file, { throwIfNoEntry: false });
      if (!stats) return { damage: `${name} is missing` };
      if (hashing === "changed" && stats.size === size && stats.mtimeMs <= writtenAt) continue;
      // Python rewrites its bytecode when a source's time changes.
      if (digestOf(file, stats) !== digest && !name.endsWith(".pyc"))
        return { damage: `${name} has changed` };
      await yieldToTimers();
    }
    return { receipt };
  } catch (error) {
    return { damage: messageOf(error) };
  }
}
