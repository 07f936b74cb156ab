import { execFileSync } from "node:child_process";
import path from "node:path";
import { findBoard } from "../../actions/boards/boards.ts";
import { readElf } from "../../actions/host/elf-file.ts";
import type { Target } from "../../actions/targets/route.ts";
import { ROUTE_TABLE } from "../../actions/targets/table.ts";
import type { Via } from "../../actions/settings/routes.ts";
import { CORTEX_M33_FLAGS } from "../../actions/toolchain/toolchain.ts";
import { emulatorPython, repoRoot, scratch } from "../support/files.ts";

export const python = emulatorPython;
export const renode = path.join(repoRoot, ".tools/renode/bin/renode");

const CODE = { qemu: "0x10000000", imx93: "0x0FFE0000", rt700: "0x28004000" };
export type BoardId = keyof typeof CODE;

/** Links one of programs/. */
export function link(source: string, board: BoardId, ...flags: string[]) {
  const elf = path.join(scratch(), "program.elf");
  execFileSync(
    "arm-none-eabi-gcc",
    [
      ...[...CORTEX_M33_FLAGS, "-Os", "-ffreestanding", "-nostdlib", `-Wl,-n,--defsym=CODE=${CODE[board]}`],
      ...[...flags, "-T", "link.ld", source, "-o", elf],
    ],
    { cwd: path.join(import.meta.dirname, "programs") },
  );
  return elf;
}

export async function readUntil(target: Target, wanted: string) {
  for (;;) {
    const text = await target.read();
    if (text.includes(wanted)) return text;
  }
}

/** Starts the ELF, and lets `drive` play the host. Returns the route's result and its journal. */
export async function drive<Seen>(
  via: Via,
  boardId: BoardId,
  elf: string,
  host: (target: Target) => Promise<Seen>,
) {
  const board = findBoard(boardId);
  const route = await ROUTE_TABLE[via].open({ board } as any, { python, renode } as any);
  const trial = { board, elf: readElf(elf), areas: [], writes: [], usesNpu: false };
  const journal: Record<string, string> = {};
  const result = await route.run(
    trial as any,
    (title, text) => (journal[title] = text),
    async (target) => ({ verdict: "pass", seen: await host(target!) }),
  );
  return { ...result, journal };
}
