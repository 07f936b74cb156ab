import fs from "node:fs";
import path from "node:path";
import { type Board, findBoard } from "../boards/boards.ts";
import { UserError } from "../formats/errors.ts";
import { cacheRoot } from "../host/cache/location.ts";
import { isInside } from "../host/files.ts";
import { withLock } from "../host/lock.ts";
import { applyPatches, type PatchOptions, type PatchResult } from "../patching/apply.ts";
import { builtInNames } from "../patching/built-in.ts";
import { loadPatches } from "../patching/load.ts";
import type { PatchingSettings } from "../settings/patching.ts";
import { mergePatchRecords, writeRecord } from "./copy.ts";
import { sdkProfile } from "./profile.ts";
import { namedOrExported, openSdk, readRecord } from "./sdk.ts";

type Request = PatchingSettings & PatchOptions & { board?: Board; sdk?: string; target?: string };

function liesIn(folder: string | undefined, root: string): boolean {
  return !!folder && fs.existsSync(folder) && isInside(fs.realpathSync(folder), fs.realpathSync(root));
}

function refuseSharedTree(root: string): void {
  const { RUNNER_ENVIRONMENT, RUNNER_TEMP, GITHUB_WORKSPACE } = process.env;
  const outlivesJob =
    RUNNER_ENVIRONMENT === "self-hosted" && !liesIn(RUNNER_TEMP, root) && !liesIn(GITHUB_WORKSPACE, root);
  if (!outlivesJob && !liesIn(cacheRoot(), root)) return;
  throw new UserError(
    `Other jobs share ${root}, and a patch would reach them. Run setup-sdk first, which makes a copy for this job (its "sdk" input names one on the machine), and leave "sdk" unset here.`,
  );
}

function findTree({ board, sdk, target }: Request): string {
  if (target !== undefined) {
    if (fs.statSync(target, { throwIfNoEntry: false })?.isDirectory()) return target;
    throw new UserError(`The target ${target} is not a folder. Check the path.`);
  }
  const profile = board && sdkProfile(board);
  const folder = namedOrExported(sdk ?? profile?.folder);
  if (folder === undefined)
    throw new UserError('There is no SDK to patch. Run setup-sdk first, or name one with "sdk".');
  return openSdk(folder, profile).root;
}

function defaultPatches(request: Request, root: string): string[] {
  if (request.target !== undefined) throw new UserError('Name the diffs for the target in "patches".');
  const recorded = readRecord(path.dirname(root))?.board;
  const board = request.board ?? (recorded === undefined ? undefined : findBoard(recorded));
  return board ? (sdkProfile(board)?.patches ?? []) : builtInNames();
}

/** Patches the SDK, or another folder, where it lies. */
export async function patchInPlace(request: Request): Promise<PatchResult & { root: string }> {
  const root = findTree(request);
  const patches = await loadPatches(
    request.patches.length > 0 ? request.patches : defaultPatches(request, root),
  );
  if (request.dryRun) return { ...(await applyPatches(root, patches, request)), root };

  refuseSharedTree(root);
  return withLock(path.join(root, ".et-cm33-patching"), root, async () => {
    const result = await applyPatches(root, patches, request);
    const record = request.target === undefined ? readRecord(path.dirname(root)) : undefined;
    if (record) {
      const now = request.revert
        ? record.patches.filter(({ sha256 }) => !patches.some((patch) => patch.sha256 === sha256))
        : mergePatchRecords(record.patches, result.patches);
      writeRecord(path.dirname(root), { ...record, patches: now });
    }
    return { ...result, root };
  });
}
