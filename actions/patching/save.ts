import fs from "node:fs";
import path from "node:path";
import { UserError } from "../formats/errors.ts";
import { remove, writeFileAtomically } from "../host/files.ts";
import { type Change, type FileState, isSameState, readState, resolveInside } from "./draft.ts";

/** Holds the files as they were while a save is under way, so that the next run can take it back. */
const JOURNAL = ".et-cm33-unfinished-patch.json";

type Journal = { name: string; content?: string; executable?: boolean }[];

/** Writes by rename, so that a hard link to the old file keeps the old bytes. */
function put(root: string, name: string, state: FileState | undefined): void {
  const file = resolveInside(root, name);
  if (!state) {
    remove(file);
    return;
  }
  const mode = fs.statSync(file, { throwIfNoEntry: false })?.mode ?? 0o644;
  writeFileAtomically(file, state.content);
  fs.chmodSync(file, state.executable ? mode | ((mode & 0o444) >> 2) : mode & ~0o111);
}

/** Puts back the files of a save that failed or was killed. */
export function undoUnfinishedSave(root: string): void {
  const journal = path.join(root, JOURNAL);
  if (!fs.existsSync(journal)) return;
  for (const { name, content, executable = false } of JSON.parse(
    fs.readFileSync(journal, "utf8"),
  ) as Journal) {
    const state = content === undefined ? undefined : { content: Buffer.from(content, "base64"), executable };
    if (!isSameState(readState(resolveInside(root, name)), state)) put(root, name, state);
  }
  remove(journal);
}

/** Writes all of the changes and reads them back, or leaves the tree as it was. */
export function saveChanges(root: string, changes: readonly Change[]): void {
  if (changes.length === 0) return;
  const journal: Journal = changes.map(({ name, before }) => ({
    name,
    content: before?.content.toString("base64"),
    executable: before?.executable,
  }));
  writeFileAtomically(path.join(root, JOURNAL), JSON.stringify(journal));
  try {
    for (const { name, after } of changes) put(root, name, after);
    for (const { name, after } of changes) {
      const written = readState(path.join(root, name));
      if (after ? !written?.content.equals(after.content) : written)
        throw new UserError(
          `${name} does not read back as it was written. Check the disk that holds ${root}.`,
        );
    }
  } catch (error) {
    undoUnfinishedSave(root);
    throw error;
  }
  remove(path.join(root, JOURNAL));
}
