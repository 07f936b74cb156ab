import { unzipSync, zipSync } from "fflate";
import { messageOf, UserError } from "./errors.ts";
import { formatRoundedBytes } from "./units.ts";

const MAX_ENTRIES = 20_000;

/** File contents by relative name, with "/". */
export type Files = Map<string, Uint8Array>;

/** Whether a name stays inside its folder on every system. */
export function isPlainRelativeName(name: string): boolean {
  return !/[\\:\p{Cc}]/u.test(name) && name.split("/").every((part) => !/^[. ]*$/.test(part));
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
      throw new UserError(`${label} holds "${name}", which points outside its folder.`);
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
    return new Map(Object.entries(unzipSync(bytes, { filter: admit })));
  } catch (error) {
    if (error instanceof UserError) throw error;
    throw new UserError(`${label} is not a whole zip archive (${messageOf(error)}). Download it again.`);
  }
}
