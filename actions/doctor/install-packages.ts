import { installWithApt } from "../host/apt.ts";
import { findOnPath } from "../host/process.ts";
import { SYSTEM_TOOLS } from "../host/system-tools.ts";
import { type NeedSettings, systemNeeds } from "./needs.ts";

/** A self-hosted runner is somebody's machine, and is left as it is. */
export function isDisposableMachine(): boolean {
  return process.env.RUNNER_ENVIRONMENT === "github-hosted" && findOnPath("apt-get") !== undefined;
}

/** Installs the Debian or Ubuntu packages that are lacking, and returns their names. */
export async function installSystemPackages(settings: NeedSettings): Promise<string[]> {
  const missing = (await systemNeeds(settings)).filter(({ present }) => !present);
  const packages = missing.flatMap(({ tool }) => SYSTEM_TOOLS[tool].apt.split(" "));
  if (packages.length === 0) return [];
  // A bare container has no certificates for git and pip, and no zstd to share caches with other jobs.
  if (missing.some(({ tool }) => tool === "git")) packages.push("ca-certificates", "zstd");
  await installWithApt(packages);
  return packages;
}
