import { UserError } from "../formats/errors.ts";
import { findOnPath } from "./process.ts";

/** The programs that come from the operating system, and their packages. */
export const SYSTEM_TOOLS = {
  git: { apt: "git", brew: "git", winget: "Git.Git" },
  python3: { apt: "python3 python3-venv", brew: "python@3.12", winget: "Python.Python.3.12" },
  xz: { apt: "xz-utils", brew: "xz" },
  zstd: { apt: "zstd", brew: "zstd" },
  "qemu-system-arm": { apt: "qemu-system-arm", brew: "qemu", winget: "SoftwareFreedomConservancy.QEMU" },
  "arm-none-eabi-gcc": {
    apt: "gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-newlib",
    brew: "--cask gcc-arm-embedded",
    winget: "Arm.GnuArmEmbeddedToolchain",
  },
  ssh: { apt: "openssh-client", brew: "openssh" },
  ccache: { apt: "ccache", brew: "ccache", winget: "Ccache.Ccache" },
} satisfies Record<string, { apt: string; brew: string; winget?: string }>;

export type SystemTool = keyof typeof SYSTEM_TOOLS;

export function installCommand(tool: SystemTool): string {
  const packages = SYSTEM_TOOLS[tool];
  if (process.platform === "darwin") return `brew install ${packages.brew}`;
  if (process.platform === "win32") return `winget install ${"winget" in packages ? packages.winget : tool}`;
  return `sudo apt-get install -y ${packages.apt}`;
}

export function requireTool(tool: SystemTool): string {
  const found = findOnPath(tool);
  if (found === undefined) throw new UserError(`${tool} is not on PATH. Install it: ${installCommand(tool)}`);
  return found;
}
