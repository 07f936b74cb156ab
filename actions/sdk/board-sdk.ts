import path from "node:path";
import { requireBoard } from "../boards/boards.ts";
import { UserError } from "../formats/errors.ts";
import { applyPatches } from "../patching/apply.ts";
import { describePatches, loadPatches } from "../patching/load.ts";
import { outputFolder } from "../settings/output-folder.ts";
import type { PatchingSettings } from "../settings/patching.ts";
import type { SdkSettings } from "../settings/sdk.ts";
import { cachedOriginal, foreignOriginal, mergePatchRecords, providePrivateCopy } from "./copy.ts";
import { installSdk } from "./install.ts";
import { sdkProfile } from "./profile.ts";
import { checkSdk, namedOrExported, openSdk, type Sdk } from "./sdk.ts";

/** The SDK that the user named, or that an earlier step left, unless the settings ask for another. */
function sdkOnMachine(settings: SdkSettings, board: string): Sdk | undefined {
  const folder = namedOrExported(settings.sdk);
  if (folder === undefined) return undefined;
  const sdk = openSdk(folder);
  if (settings.sdk !== undefined) return sdk;
  const isOtherBoard = sdk.board !== undefined && sdk.board !== board;
  const isOtherVersion = settings.sdkVersion !== undefined && settings.sdkVersion !== sdk.version;
  return isOtherBoard || isOtherVersion ? undefined : sdk;
}

/**
 * A board's SDK, installed and patched, for a build to read. Undefined for a board that needs none.
 * Patches go into a copy in the output folder: the cache and the user's own SDK stay as they are.
 */
export async function provideBoardSdk(
  settings: SdkSettings & PatchingSettings,
  builtInPatches: readonly string[] = [],
): Promise<Sdk | undefined> {
  const board = requireBoard(settings.board);
  const profile = sdkProfile(board);
  if (!profile) {
    if (settings.patches.length === 0) return undefined;
    throw new UserError(
      `The board ${board.id} has no SDK to patch. Put "patches" under the board that they are for.`,
    );
  }
  const patches = await loadPatches([...builtInPatches, ...settings.patches]);
  const copy = { board: board.id, patches, fresh: settings.fresh };
  const folder = path.join(outputFolder(settings), ".patched-sdk");

  const existing = sdkOnMachine(settings, board.id);
  if (!existing) {
    const sdk = await installSdk(settings, board, profile);
    return patches.length === 0 ? sdk : providePrivateCopy(cachedOriginal(sdk), folder, copy);
  }
  checkSdk(existing, profile);
  const { files } = await applyPatches(existing.root, patches, { dryRun: true });
  if (files.length > 0) return providePrivateCopy(foreignOriginal(existing, profile), folder, copy);
  return { ...existing, patches: mergePatchRecords(existing.patches, describePatches(patches)) };
}
