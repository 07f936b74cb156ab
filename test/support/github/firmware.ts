import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { cliJson } from "../cli.ts";
import { scratch } from "../files.ts";

const SCRIPT = `MEMORY {
  FLASH (rx) : ORIGIN = 0x10000000, LENGTH = 64K
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 16K
}
SECTIONS {
  .text : { *(.text*) *(.rodata*) } > FLASH
  .bss : { *(.bss*) } > RAM
}`;

/** A folder with app.elf and app.map, really linked, whose `lookup_table` has the given size. */
export function linkFirmware(tableBytes: number) {
  const folder = scratch({
    "app.ld": SCRIPT,
    "app.c": `const char lookup_table[${tableBytes}] = {1};
      volatile unsigned position;
      int _start(void) { return lookup_table[position] + __builtin_popcount(position); }`,
  });
  const gcc = (...args: string[]) =>
    execFileSync("arm-none-eabi-gcc", ["-mcpu=cortex-m33", ...args], { cwd: folder });
  gcc("-Os", "-fdata-sections", "-c", "app.c");
  gcc("-nostdlib", "-Tapp.ld", "-Wl,-Map=app.map", "app.o", "-lgcc", "-o", "app.elf");
  return folder;
}

/** The memory.json of such a firmware. */
export async function memoryReportOf(folder: string, ...args: string[]) {
  await cliJson(["check-memory", "--map", "app.map", "--output-dir", "report", ...args], { cwd: folder });
  return fs.readFileSync(path.join(folder, "report/memory.json"), "utf8");
}
