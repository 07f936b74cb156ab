import { exec } from "@actions/exec";
import { UserError } from "../formats/errors.ts";
import { childEnvironment } from "./process.ts";

/** Runs apt-get as root, with its output in the job log. */
function aptGet(...args: string[]): Promise<number> {
  const command = [
    "DEBIAN_FRONTEND=noninteractive",
    "apt-get",
    "-o",
    "DPkg::Lock::Timeout=120",
    "-q",
    ...args,
  ];
  const options = { ignoreReturnCode: true, env: childEnvironment() as Record<string, string> };
  return process.getuid?.() === 0
    ? exec("env", command, options)
    : exec("sudo", ["-n", "env", ...command], options);
}

export async function installWithApt(packages: readonly string[]): Promise<void> {
  // One unreachable third-party source fails the update, and need not fail the installation.
  await aptGet("update");
  if ((await aptGet("install", "-y", "--no-install-recommends", ...packages)) !== 0) {
    throw new UserError(
      `apt-get could not install ${packages.join(", ")}; its output is above. Install them in an earlier step.`,
    );
  }
}
