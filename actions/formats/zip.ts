import { unzipSync, zipSync } from "fflate";
import { messageOf, UserError } from "./errors.ts";
import { formatRoundedBytes } from "./units.ts";

const MAX_ENTRIES = 20_000;
const MAX_NAME = 400;

/** File contents by relative name, with "/". */
export type Files = Map<string, Uint8Array>;

/** Whether a name stays inside its folder on every system. */
export function isPlainRelativeName(name: string): boolean {
  return (
    name.length <= MAX_NAME &&
    !/[\\:\p{Cc}]/u.test(name) &&
    name.split("/").every((part) => !/^[. ]*$/.test(part))
  );
}

function foldersOf(name: string): string[] {
  return [...name.matchAll(/\//g)].map(({ index }) => name.slice(0, index));
}

/** The same files give the same bytes, whatever the clock, the time zone or their order. */
export function writeZip(files: Files): Uint8Array {
  const entries = [...files].sort(([a], [b]) => (a < b ? -1 : 1));
  // A zip stores local time, so this date is local too.
  return zipSync(Object.fromEntries(entries), { level: 6, mtime: new Date(1980, 0, 2, 12) });
}

/** Reads an untrusted archive. Links become plain files. `label` opens messages. */
export function readZip(bytes: Uint8Array, label: string, maxBytes: number): Files {
  const names = new Set<string>();
  let total = 0;
  const admit = ({
    name,
    size,
    originalSize,
  }: {
    name: string;
    size: number;
    originalSize: number;
  }): boolean => {
    if (!isPlainRelativeName(name.replace(/\/$/, "")))
      throw new UserError(
        `${label} holds "${name.slice(0, MAX_NAME)}", which could land outside its folder.`,
      );
    if (names.has(name)) throw new UserError(`${label} holds "${name}" twice.`);
    names.add(name);
    total += Math.max(size, originalSize);
    if (total > maxBytes || names.size > MAX_ENTRIES) {
      throw new UserError(
        `${label} unpacks to more than the limit of ${formatRoundedBytes(maxBytes)} or ${MAX_ENTRIES} files.`,
      );
    }
    return !name.endsWith("/");
  };
  try {
    const files = new Map(Object.entries(unzipSync(bytes, { filter: admit })));
    const clash = [...files.keys()].flatMap(foldersOf).find((folder) => files.has(folder));
    if (clash) throw new UserError(`${label} holds "${clash}" as both a file and a folder.`);
    return files;
  } catch (error) {
    if (error instanceof UserError) throw error;
    throw new UserError(`${label} is not a whole zip archive (${messageOf(error)}). Download it again.`);
  }
}
