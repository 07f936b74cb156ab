import fs from "node:fs";
import path from "node:path";
import type { Elf } from "../formats/elf.ts";
import { formatAddress } from "../formats/units.ts";
import { withScratchFolder } from "../host/files.ts";
import { findOnPath, tryRun } from "../host/process.ts";
import { type Toolchain, toolPath } from "../toolchain/toolchain.ts";
import type { CodePlace } from "../report/run/outcome.ts";

/** An LR in this range says how to return from an exception, and is no address. */
const EXC_RETURN = 0xff000000;

/** A machine that only runs boards may have no toolchain. Any addr2line reads an Arm ELF. */
function findAddr2line(toolchain: Toolchain | undefined): string | undefined {
  const bin = toolchain?.bin ?? (process.env.ARMGCC_DIR && path.join(process.env.ARMGCC_DIR, "bin"));
  return [
    bin && toolPath({ bin }, "addr2line"),
    ...["arm-none-eabi-addr2line", "llvm-addr2line", "addr2line"].map(findOnPath),
  ].find((tool) => tool && fs.existsSync(tool));
}

/** LR points after the call, which may be in the next line or function. */
function instructionOf({ register, address }: CodePlace): number {
  return address - (address % 2) - (register === "LR" ? 2 : 0);
}

async function lookUpLines(tool: string, elf: Elf, places: CodePlace[]): Promise<string[]> {
  return withScratchFolder(async (cwd) => {
    fs.writeFileSync(path.join(cwd, "firmware.elf"), elf.bytes);
    const addresses = places.map((place) => formatAddress(Math.max(0, instructionOf(place))));
    const { stdout } = await tryRun(tool, ["-f", "-C", "-e", "firmware.elf", ...addresses], {
      cwd,
      timeoutSeconds: 30,
    });
    return stdout.split(/\r?\n/);
  });
}

/** Adds the function, and the file and line where debug information and an addr2line exist. */
export async function symbolise(elf: Elf, found: CodePlace[], toolchain?: Toolchain): Promise<CodePlace[]> {
  const places = found.filter(({ register, address }) => register === "PC" || address < EXC_RETURN);
  const { demangle } = await import("../formats/demangle/demangle.ts");
  const tool = findAddr2line(toolchain);
  const lines = tool === undefined || places.length === 0 ? [] : await lookUpLines(tool, elf, places);
  return places.map((place, index) => {
    const at = instructionOf(place);
    const symbol = elf.symbols.find(
      ({ kind, address, size }) => kind === "function" && at >= address && at < address + size,
    );
    // Discarded functions keep their debug information, at address 0.
    if (!symbol) return place;
    const [, file, line] = /^(?!\?\?)(.+):([1-9]\d*)/.exec(lines[2 * index + 1] ?? "") ?? [];
    if (file === undefined) return { ...place, function: demangle(symbol.name) };
    return { ...place, function: lines[2 * index], file, line: Number(line) };
  });
}

export function describePlace({ register, address, function: name, file, line }: CodePlace): string {
  const where = name === undefined ? "is in no function" : `is in ${name}`;
  return `${register} ${formatAddress(address)} ${where}${file === undefined ? "" : ` at ${file}:${line ?? 0}`}`;
}
