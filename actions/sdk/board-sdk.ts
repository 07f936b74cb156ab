import path from "node:path";
import { requireBoard } from "../boards/boards.ts";
import { UserError } from "../formats/errors.ts";
import { displayPath } from "../host/files.ts";
import { applyPatches } from "../patching/apply.ts";
import { describePatches, loadPatches } from "../patching/load.ts";
import type { Patch } from "../patching/patch.ts";
import { outputFolder } from "../settings/output-folder.ts";
import type { PatchingSettings } from "../settings/patching.ts";
import type { ProjectSettings } from "../settings/project.ts";
import type { SdkSettings } from "../settings/sdk.ts";
import { cachedOriginal, foreignOriginal, mergePatchRecords, providePrivateCopy } from "./copy.ts";
import { installSdk } from "./install.ts";
import { namesOwnSdk, type SdkProfile, sdkProfile } from "./profile.ts";
import { checkSdk, namedOrExported, openSdk, packagedSdkAround, type Sdk } from "./sdk.ts";

/** The SDK that the user named, or that an earlier step left, unless the settings ask for another. */
function sdkOnMachine(settings: SdkSettings, board: string, profile: SdkProfile): Sdk | undefined {
  const named = settings.sdk ?? profile.folder;
  const folder = namedOrExported(named);
  if (folder === undefined) return undefined;
  const sdk = openSdk(folder, profile);
  if (named !== undefined) return sdk;
  const isOtherBoard = sdk.board === undefined ? namesOwnSdk(profile) : sdk.board !== board;
  const isOtherVersion = settings.sdkVersion !== undefined && settings.sdkVersion !== sdk.version;
  return isOtherBoard || isOtherVersion ? undefined : sdk;
}

/** The project reaches this SDK by relative paths, so no copy can stand in for it. */
async function sdkAroundProject(folder: string, patches: readonly Patch[]): Promise<Sdk> {
  const sdk = openSdk(folder);
  const { files } = await applyPatches(sdk.root, patches, { dryRun: true });
  if (files.length === 0) return { ...sdk, patches: describePatches(patches) };
  throw new UserError(
    `The project lies inside the SDK ${displayPath(folder)}, so a patched copy would not be used. Run apply-patches on that SDK first.`,
  );
}

/**
 * A board's SDK, installed and patched, for a build to read. Undefined for a board that needs none.
 * Patches go into a copy in the output folder: the cache and the user's own SDK stay as they are.
 */
export async function provideBoardSdk(
  settings: SdkSettings & PatchingSettings & Partial<Pick<ProjectSettings, "project">>,
  builtInPatches: readonly string[] = [],
): Promise<Sdk | undefined> {
  const board = requireBoard(settings.board);
  const profile = sdkProfile(board);
  const patches = await loadPatches([...builtInPatches, ...settings.patches]);
  const { project } = settings;
  const around = project && "folder" in project ? packagedSdkAround(project.folder) : undefined;
  if (around !== undefined) return sdkAroundProject(around, patches);
  if (!profile) {
    if (settings.patches.length === 0) return undefined;
    throw new UserError(
      `The board ${board.id} has no SDK to patch. Put "patches" under the board that they are for.`,
    );
  }
  const copy = { board: board.id, patches, fresh: settings.fresh };
  const folder = path.join(outputFolder(settings), ".patched-sdk");

  const existing = sdkOnMachine(settings, board.id, profile);
  if (!existing) {
    const sdk = await installSdk(settings, board, profile);
    return patches.length === 0 ? sdk : providePrivateCopy(cachedOriginal(sdk), folder, copy);
  }
  checkSdk(existing, profile);
  if (existing.kind === "packaged" && project === undefined && !namesOwnSdk(profile))
    throw new UserError(
      `${displayPath(existing.root)} is NXP's packaged SDK, which builds only a "project". For our runner or an "app", leave "sdk" and SdkRootDirPath unset.`,
    );
  const { files } = await applyPatches(existing.root, patches, { dryRun: true });
  if (files.length > 0) return providePrivateCopy(foreignOriginal(existing, profile), folder, copy);
  return { ...existing, patches: mergePatchRecords(existing.patches, describePatches(patches)) };
}
