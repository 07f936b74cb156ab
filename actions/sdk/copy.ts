import fs from "node:fs";
import path from "node:path";
import { UserError } from "../formats/errors.ts";
import { RECEIPT_NAME } from "../host/cache/receipt.ts";
import { buildFolderAtomically, displayPath, isInside, writeFileAtomically } from "../host/files.ts";
import { sha256 } from "../host/hash.ts";
import { withLock } from "../host/lock.ts";
import { timed } from "../host/progress.ts";
import { applyPatches } from "../patching/apply.ts";
import { describePatches } from "../patching/load.ts";
import type { Patch } from "../patching/patch.ts";
import { exclusionOf } from "./path-filter.ts";
import type { SdkProfile } from "./profile.ts";
import { openSdk, readRecord, RECORD_NAME, type Sdk, type SdkRecord } from "./sdk.ts";

/** Where a copy's files come from. */
export interface Original {
  sdk: Sdk;
  /** Changes when the files do. */
  id: string;
  /** Each file's name in the copy, and its full path. */
  files(): [name: string, file: string][];
}

function walk(folder: string, prefix: string, isSkipped: (name: string) => boolean): [string, string][] {
  return fs.readdirSync(folder, { withFileTypes: true }).flatMap((entry): [string, string][] => {
    const [name, file] = [prefix + entry.name, `${folder}${path.sep}${entry.name}`];
    if (entry.name === ".git" || entry.name === "__pycache__" || isSkipped(name)) return [];
    return entry.isDirectory() ? walk(file, `${name}/`, isSkipped) : [[name, file]];
  });
}

export function cachedOriginal(sdk: Sdk & { id: string }): Original {
  return { sdk, id: sdk.id, files: () => walk(sdk.parent, "", (name) => name === RECEIPT_NAME) };
}

/** An SDK that somebody else keeps, less its history and what belongs to other boards. */
export function foreignOriginal(sdk: Sdk, profile: SdkProfile): Original {
  // What we laid out is trimmed already, and may hold foreign paths on request.
  const isForeign = exclusionOf(sdk.id === undefined ? profile.foreign : []);
  const files = walk(sdk.root, "", isForeign).map(([name, file]): [string, string] => [
    `mcuxsdk/${name}`,
    file,
  ]);
  const state = files.map(([name, file]) => {
    const { size, mtimeMs } = fs.lstatSync(file);
    return [name, size, mtimeMs];
  });
  return { sdk, id: sha256(JSON.stringify(state)).slice(0, 16), files: () => files };
}

/** Real copies: with hard links, a tool that edits in place would reach the original. */
async function copyFiles(original: Original, target: string): Promise<void> {
  const files = original.files().map(([name, file]) => [file, path.join(target, name)] as const);
  for (const folder of new Set(files.map(([, copy]) => path.dirname(copy))))
    fs.mkdirSync(folder, { recursive: true });
  const BATCH = 256;
  for (let start = 0; start < files.length; start += BATCH) {
    const outcomes = await Promise.allSettled(
      files.slice(start, start + BATCH).map(async ([file, copy]) => {
        if (fs.lstatSync(file).isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(file), copy);
        else await fs.promises.copyFile(file, copy, fs.constants.COPYFILE_FICLONE);
      }),
    );
    const failed = outcomes.find((outcome) => outcome.status === "rejected");
    if (failed) throw failed.reason;
  }
}

export function writeRecord(parent: string, record: SdkRecord): void {
  writeFileAtomically(path.join(parent, RECORD_NAME), `${JSON.stringify(record, null, 2)}\n`);
}

/** Only an earlier copy of ours is replaced, and never the SDK that is being copied. */
function refuseToReplace(parent: string, original: Original, setting: string): void {
  const refuse = (problem: string): never => {
    throw new UserError(`${displayPath(parent)} ${problem}, or choose another "${setting}".`);
  };
  if (!fs.existsSync(parent)) return;
  if (!fs.statSync(parent).isDirectory()) refuse("is a file. Remove it");
  if (isInside(fs.realpathSync(parent), fs.realpathSync(original.sdk.root)))
    refuse("holds the SDK that is to be copied there. Move that SDK");
  const projects = readRecord(parent)?.projects;
  const ours = projects && [
    RECORD_NAME,
    "mcuxsdk",
    ...projects.map((project) => /^\.\.\/([^/]+)/.exec(project.path)?.[1]),
  ];
  const other = fs.readdirSync(parent).find((name) => !ours?.includes(name));
  if (other !== undefined) refuse(`holds other files, such as ${other}. Move them`);
}

/**
 * A private copy of an SDK in `parent`, with `patches` applied. A copy that was made from the same
 * things is left as it is, and any other is replaced.
 */
export async function providePrivateCopy(
  original: Original,
  parent: string,
  options: { board: string; patches?: readonly Patch[]; fresh: boolean; setting?: string },
): Promise<Sdk> {
  const { board, patches = [], fresh, setting = "output-dir" } = options;
  const id = copyId(original, patches);
  const isCurrent = (): boolean =>
    readRecord(parent)?.id === id && fs.existsSync(path.join(parent, "mcuxsdk"));
  if (isCurrent() && !fresh) return openSdk(parent);
  return withLock(parent, "a copy of the SDK", async () => {
    if (isCurrent() && !fresh) return openSdk(parent);
    refuseToReplace(parent, original, setting);
    await timed("Copying the SDK", () =>
      buildFolderAtomically(parent, async (folder) => {
        await copyFiles(original, folder);
        await applyPatches(path.join(folder, "mcuxsdk"), patches);
        const { version, manifestCommit, projects, root: copiedFrom } = original.sdk;
        const all = mergePatchRecords(original.sdk.patches, describePatches(patches));
        writeRecord(folder, { id, board, version, manifestCommit, copiedFrom, projects, patches: all });
      }),
    );
    return openSdk(parent);
  });
}

export function copyId(original: Original, patches: readonly Patch[] = []): string {
  return sha256([original.id, original.sdk.version, ...patches.map((patch) => patch.sha256)].join()).slice(
    0,
    16,
  );
}

export function mergePatchRecords(...lists: SdkRecord["patches"][]): SdkRecord["patches"] {
  return [...new Map(lists.flat().map(({ name, sha256 }) => [sha256, { name, sha256 }])).values()];
}
