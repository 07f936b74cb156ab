import fs from "node:fs";
import path from "node:path";
import type { Board } from "../boards/boards.ts";
import { UserError } from "../formats/errors.ts";
import type { Entry } from "../host/cache/store.ts";
import { findOnPath } from "../host/process.ts";
import { requireTool } from "../host/system-tools.ts";
import type { ToolchainSettings } from "../settings/toolchain.ts";
import { installToolchain } from "./install.ts";
import { chooseArchive } from "./releases.ts";
import { describeToolchain, type Toolchain } from "./toolchain.ts";

type Request = ToolchainSettings & { board?: Board };

export interface InstalledToolchain extends Toolchain {
  /** Arm's name for it, "system", or "custom" for an archive given by URL. */
  release: string;
  origin: Entry["origin"] | "system";
  archiveSha256?: string;
}

async function systemToolchain(): Promise<InstalledToolchain> {
  const root = process.env.ARMGCC_DIR || rootOf(requireTool("arm-none-eabi-gcc"));
  return { ...(await describeToolchain(path.resolve(root))), release: "system", origin: "system" };
}

/** Follows a link into the real installation, unless it leads to a wrapper such as ccache. */
function rootOf(gcc: string): string {
  const real = fs.realpathSync(gcc);
  return path.dirname(path.dirname(path.basename(real) === path.basename(gcc) ? real : gcc));
}

/** The toolchain that the settings name, or else the board's. */
export async function setupToolchain(request: Request): Promise<InstalledToolchain> {
  if (request.toolchain?.toLowerCase() === "system" && request.toolchainUrl === undefined) {
    if (request.toolchainSha256 !== undefined)
      throw new UserError("The system toolchain has no archive. Remove the SHA-256.");
    return systemToolchain();
  }
  const archive = chooseArchive(request);
  const entry = await installToolchain(archive, request);
  return {
    ...(await describeToolchain(entry.path)),
    release: archive.release,
    origin: entry.origin,
    archiveSha256: archive.sha256,
  };
}

/** For a build step on its own: with nothing named, it uses what an earlier step or the user installed. */
export function findToolchain(request: Request): Promise<InstalledToolchain> {
  const isNamed = request.toolchain !== undefined || request.toolchainUrl !== undefined;
  const isInstalled = Boolean(process.env.ARMGCC_DIR) || findOnPath("arm-none-eabi-gcc") !== undefined;
  return !isNamed && isInstalled ? systemToolchain() : setupToolchain(request);
}
