import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { listFiles } from "../../actions/host/files.ts";
import { sha256OfFile } from "../../actions/host/hash.ts";
import { scratch } from "./files.ts";

const TOP = "arm-gnu-toolchain-test-x86_64-arm-none-eabi";
export const M33_HARD = "thumb/v8-m.main+fp/hard";

const systemTools = () => fs.readdirSync("/usr/bin").filter((name) => name.startsWith("arm-none-eabi-"));
const described = (file: string) => ({ file, sha256: sha256OfFile(file) });

/**
 * Debian's toolchain, repacked in Arm's layout. To keep it small, only the Cortex-M33's hard-float
 * libraries are whole; every other multilib keeps its start-up objects.
 */
export function repackedToolchain() {
  const folder = scratch();
  const link = (from: string, to: string, wanted: (name: string) => boolean = () => true) => {
    for (const name of listFiles(from).filter(wanted)) {
      const target = path.join(folder, TOP, to, name);
      fs.mkdirSync(path.dirname(target), { recursive: true });
      fs.symlinkSync(path.join(from, name), target);
    }
  };
  const lean = (name: string) =>
    !/(^|\/)plugin\//.test(name) && (!name.endsWith(".a") || name.includes(M33_HARD));
  fs.mkdirSync(path.join(folder, TOP, "bin"), { recursive: true });
  for (const tool of systemTools().filter((name) => !/lto-dump|gdb/.test(name))) {
    fs.symlinkSync(`/usr/bin/${tool}`, path.join(folder, TOP, "bin", tool));
  }
  link("/usr/lib/gcc/arm-none-eabi", "lib/gcc/arm-none-eabi", lean);
  link("/usr/lib/arm-none-eabi/bin", "arm-none-eabi/bin");
  link("/usr/lib/arm-none-eabi/newlib", "arm-none-eabi/lib", lean);
  link("/usr/include/newlib", "arm-none-eabi/include");
  execFileSync("tar", ["--dereference", "-cf", "toolchain.tar", TOP], { cwd: folder });
  // Debian's driver looks for the target's folder one level deeper than Arm's does.
  fs.symlinkSync("../arm-none-eabi", path.join(folder, TOP, "lib/arm-none-eabi"));
  execFileSync("tar", ["-rf", "toolchain.tar", `${TOP}/lib/arm-none-eabi`], { cwd: folder });
  return described(path.join(folder, "toolchain.tar"));
}

/** An archive of a few bytes whose programs call the system's, for tests about everything but the content. */
export function thinToolchain(format: "tar.xz" | "zip" = "tar.xz", extraFiles: Record<string, string> = {}) {
  const top = format === "zip" ? "." : TOP;
  const scripts = Object.fromEntries(
    systemTools().map((tool) => [`bin/${tool}`, `#!/bin/sh\nexec /usr/bin/${tool} "$@"\n`]),
  );
  const cwd = scratch(
    Object.fromEntries(
      Object.entries({ ...scripts, ...extraFiles }).map(([name, text]) => [`${top}/${name}`, text]),
    ),
  );
  execFileSync("chmod", ["-R", "+x", `${top}/bin`], { cwd });
  const file = path.join(scratch(), `toolchain.${format}`);
  if (format === "zip") execFileSync("zip", ["-qr", file, "."], { cwd });
  else execFileSync("tar", ["-cJf", file, TOP], { cwd });
  return described(file);
}
