import { findOnPath, run, tryRun } from "../host/process.ts";
import { withProgress } from "../host/progress.ts";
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

  const apt = ["DEBIAN_FRONTEND=noninteractive", "apt-get", "-o", "DPkg::Lock::Timeout=120", "-qq"];
  const [command, prefix] = process.getuid?.() === 0 ? ["env", apt] : ["sudo", ["-n", "env", ...apt]];
  await withProgress(`Installing ${packages.join(", ")}`, async () => {
    // One unreachable third-party source fails the update, and need not fail the installation.
    await tryRun(command, [...prefix, "update"]);
    await run(command, [...prefix, "install", "-y", "--no-install-recommends", ...packages], {
      failure: `Cannot install ${packages.join(", ")}. Install them in an earlier step.`,
    });
  });
  return packages;
}
