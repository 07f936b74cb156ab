import fs from "node:fs";
import path from "node:path";
import { allBoards, requireBoard } from "../boards/boards.ts";
import { UserError } from "../formats/errors.ts";
import type { Entry } from "../host/cache/store.ts";
import type { PythonSettings } from "../host/python.ts";
import { outputFolder } from "../settings/output-folder.ts";
import type { SdkSettings } from "../settings/sdk.ts";
import { cachedOriginal, copyId, foreignOriginal, type Original, providePrivateCopy } from "./copy.ts";
import { installSdk } from "./install.ts";
import { namesOwnSdk, sdkProfile } from "./profile.ts";
import { provideSdkPython } from "./python.ts";
import { checkSdk, openSdk, readRecord, rootVariable, type Sdk } from "./sdk.ts";

type Request = SdkSettings & PythonSettings & { sdkFolder?: string; venv: boolean };

export interface SetUpSdk {
  sdk: Sdk;
  origin: Entry["origin"] | "machine";
  /** SdkRootDirPath, and MCUX_VENV_PATH when there is a Python environment. */
  environment: { SdkRootDirPath: string; MCUX_VENV_PATH?: string };
}

/** A runner empties its temporary folder after each job, so no patch reaches the next one. */
function chooseFolder(request: Request, original: Original): string {
  const { sdkFolder } = request;
  const id = copyId(original);
  if (sdkFolder === undefined)
    return path.join(process.env.RUNNER_TEMP || outputFolder(request), `.sdk-${id.slice(0, 8)}`);
  const record = readRecord(sdkFolder);
  // The copy is renamed into place, which would replace a link.
  if (!record || record.id === id) return fs.existsSync(sdkFolder) ? fs.realpathSync(sdkFolder) : sdkFolder;
  throw new UserError(
    `${sdkFolder} holds another SDK (${record.version} for ${record.board}), perhaps with your edits. Remove it, or choose another "path".`,
  );
}

/** An SDK that this job or user may patch, and the variables that NXP's projects read. */
export async function setupSdk(request: Request): Promise<SetUpSdk> {
  const board = requireBoard(request.board);
  const profile = sdkProfile(board);
  if (!profile) {
    const others = allBoards().filter(sdkProfile);
    throw new UserError(
      `The board ${board.id} needs no SDK. These do: ${others.map(({ id }) => id).join(", ")}.`,
    );
  }
  const copy = (original: Original): Promise<Sdk> =>
    providePrivateCopy(original, chooseFolder(request, original), {
      board: board.id,
      // A folder that the user chose may hold their work.
      fresh: request.fresh && request.sdkFolder === undefined,
      setting: request.sdkFolder === undefined ? undefined : "path",
    });

  const provideSdk = async (): Promise<Omit<SetUpSdk, "environment">> => {
    const named = request.sdk ?? profile.folder;
    if (named === undefined) {
      const cached = await installSdk(request, board, profile);
      return { sdk: await copy(cachedOriginal(cached)), origin: cached.origin };
    }
    const sdk = openSdk(named, profile);
    checkSdk(sdk, profile);
    // Projects append "/mcuxsdk" to the variable, so such an SDK under another name is copied too.
    const isMisnamed = sdk.kind === "mcuxsdk" && path.basename(sdk.root) !== "mcuxsdk";
    const isUsableInPlace = !process.env.RUNNER_TEMP && request.sdkFolder === undefined && !isMisnamed;
    return { sdk: isUsableInPlace ? sdk : await copy(foreignOriginal(sdk, profile)), origin: "machine" };
  };

  const [provided, python] = await Promise.allSettled([
    provideSdk(),
    request.venv && !namesOwnSdk(profile) && provideSdkPython(request),
  ]);
  if (provided.status === "rejected") throw provided.reason;
  if (python.status === "rejected") throw python.reason;
  const environment = {
    SdkRootDirPath: rootVariable(provided.value.sdk, profile),
    ...(python.value && { MCUX_VENV_PATH: python.value.bin }),
  };
  return { ...provided.value, environment };
}
