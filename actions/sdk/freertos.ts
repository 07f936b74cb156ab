// The FreeRTOS kernel of the board's SDK, for an app that includes it.
import fs from "node:fs";
import path from "node:path";
import { allBoards, type Board } from "../boards/boards.ts";
import { UserError } from "../formats/errors.ts";
import type { SdkSettings } from "../settings/sdk.ts";
import { installSdk } from "./install.ts";
import { namesOwnSdk, type SdkProfile, sdkProfile } from "./profile.ts";
import { openSdk, type Sdk } from "./sdk.ts";

const NXP_PROJECT = "rtos/freertos/freertos-kernel";
/** Later releases keep only NXP's additions in the first, and the kernel in the second. */
const PROJECTS = [NXP_PROJECT, `${NXP_PROJECT}-upstream`];
const PARTS = ["*.c", "include", "portable/MemMang", "portable/GCC/ARM_CM33_NTZ"];

export interface FreeRtos {
  /** The folder that holds tasks.c. */
  kernel: string;
  /** NXP's headers, which a FreeRTOSConfig.h from the SDK's examples asks for. */
  additions: string;
  /** Present when the kernel was fetched by itself. */
  fetched?: Sdk;
}

function kernelIn({ root }: Sdk): FreeRtos | undefined {
  const project = PROJECTS.find((each) => fs.existsSync(path.join(root, each, "tasks.c")));
  if (project === undefined) return undefined;
  return { kernel: path.join(root, project), additions: path.join(root, NXP_PROJECT, "include") };
}

/** A board that has no SDK of NXP's takes the kernel from the release of the first board that has. */
function nxpProfile(board: Board): SdkProfile | undefined {
  return [board, ...allBoards()].map(sdkProfile).find((profile) => profile && !namesOwnSdk(profile));
}

/** Only apps that use the kernel fetch it, so a mirror need not hold it for the others. */
export async function provideFreeRtos(
  settings: SdkSettings,
  board: Board,
  sdk: Sdk | undefined,
): Promise<FreeRtos> {
  const given = sdk ?? (settings.sdk === undefined ? undefined : openSdk(settings.sdk));
  const held = given && kernelIn(given);
  if (held) return held;
  const profile = nxpProfile(board);
  const paths = PROJECTS.flatMap((project) => PARTS.map((part) => `${project}/${part}`));
  const fetched =
    profile &&
    (await installSdk(
      {
        ...settings,
        sdkVersion: namesOwnSdk(sdkProfile(board)) ? undefined : settings.sdkVersion,
        ...{ sdkScope: "minimal", sdkProjects: [], sdkPaths: [] },
      },
      board,
      { ...profile, projects: [], paths, requires: {} },
      "FreeRTOS of the SDK",
    ));
  const found = fetched && kernelIn(fetched);
  if (found) return { ...found, fetched };
  throw new UserError(
    `The app includes FreeRTOS.h, and the SDK has no kernel in ${NXP_PROJECT}. Check "sdk-manifest" and "sdk-version".`,
  );
}
