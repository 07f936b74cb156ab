import fs from "node:fs";
import path from "node:path";
import type { Board } from "../boards/boards.ts";
import { UserError } from "../formats/errors.ts";
import { sha256 } from "../host/hash.ts";
import { executableName, run } from "../host/process.ts";

export interface Toolchain {
  /** The folder that holds bin/: the value of ARMGCC_DIR. */
  root: string;
  bin: string;
  /** Such as "14.2.1". */
  gccVersion: string;
  /** The first line of `gcc --version`, which names the vendor's build. */
  banner: string;
  /** Identifies the compiler, wherever it is installed, for the keys of what it builds. */
  id: string;
}

/** The flags that select a Cortex-M33's hard-float libraries. */
export const CORTEX_M33_FLAGS = ["-mcpu=cortex-m33", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv5-sp-d16"];

/** The flags that choose the core and its float ABI. */
export function cpuFlagsOf(board?: Board): readonly string[] {
  return board?.cpuFlags ?? CORTEX_M33_FLAGS;
}

/** The path of a tool such as "gcc" or "objcopy". */
export function toolPath({ bin }: Pick<Toolchain, "bin">, tool: string): string {
  return path.join(bin, executableName(`arm-none-eabi-${tool}`));
}

export async function describeToolchain(root: string): Promise<Toolchain> {
  const bin = path.join(root, "bin");
  const gcc = toolPath({ bin }, "gcc");
  if (!fs.existsSync(gcc)) {
    throw new UserError(
      `${root} is not an Arm GNU Toolchain: it has no bin/arm-none-eabi-gcc. ARMGCC_DIR must name the folder that holds bin/.`,
    );
  }
  const output = await run(gcc, ["--version"], {
    env: { LC_ALL: "C" },
    failure: "The toolchain does not run on this machine.",
  });
  const banner = output.split(/\r?\n/, 1).join("").replace(".exe ", " ");
  const gccVersion = /\) (\d+\.\d+\.\d+)/.exec(banner)?.[1] ?? "unknown";
  return { root, bin, gccVersion, banner, id: sha256(banner).slice(0, 16) };
}
