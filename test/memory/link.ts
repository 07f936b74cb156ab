import { execFileSync, spawnSync } from "node:child_process";
import path from "node:path";
import { checkMemory, type MemoryJob } from "../../actions/report/check.ts";
import type { MemoryReport } from "../../actions/report/document.ts";
import { setLogSink } from "../../actions/host/log.ts";
import type { MemorySettings } from "../../actions/settings/memory.ts";
import { scratch } from "../support/files.ts";

setLogSink({ line() {}, annotate() {} });

export const CPU = ["-mcpu=cortex-m33", "-mthumb", "-mfloat-abi=hard"];

export function tool(cwd: string, command: string, ...args: string[]) {
  return execFileSync(command, args, { cwd, encoding: "utf8", stdio: "pipe", maxBuffer: 1e8 });
}

function link(folder: string, command: string, args: string[]) {
  const env = { ...process.env, LC_ALL: "C" };
  const { status, stdout, stderr, error } = spawnSync(command, args, { cwd: folder, encoding: "utf8", env });
  if (error) throw error;
  const [map, elf, script] = ["app.map", "app.elf", "app.ld"].map((name) => path.join(folder, name));
  return { folder, map: map!, elf: elf!, script: script!, linked: status === 0, stdout, stderr };
}

/** Assembles each source and links them with a bare linker. */
export function linkAssembly(
  script: string,
  sources: string[],
  linker = "arm-none-eabi-ld",
  flags: string[] = [],
) {
  const folder = scratch({
    "app.ld": script,
    ...Object.fromEntries(sources.map((text, index) => [`${index}.s`, `${text}\n`])),
  });
  const objects = sources.map((_, index) => `${index}.o`);
  for (const object of objects)
    tool(folder, "arm-none-eabi-as", ...CPU, object.replace(".o", ".s"), "-o", object);
  return link(folder, linker, ["-T", "app.ld", "-Map=app.map", "-o", "app.elf", ...flags, ...objects]);
}

/** The i.MX 93's memory, with .data placed by AT(address) as NXP's scripts do. */
export const TCM_SCRIPT = `
MEMORY {
  m_interrupts (RX) : ORIGIN = 0x0FFE0000, LENGTH = 0x478
  m_text       (RX) : ORIGIN = 0x0FFE0478, LENGTH = DEFINED(text_size) ? text_size : 0x1FB88
  m_data       (RW) : ORIGIN = 0x20003000, LENGTH = 0x1B000
}
ENTRY(main)
SECTIONS {
  .interrupts : { LONG(0x2001E000) LONG(main) . += 0x46C; } > m_interrupts
  .text : { *(.text .text.* .rodata .rodata.*) KEEP(*(.init .fini .init_array .init_array.*)) . = ALIGN(4); } > m_text
  .ARM.extab : { *(.ARM.extab*) } > m_text
  .ARM : { __exidx_start = .; *(.ARM.exidx*) __exidx_end = .; } > m_text
  __DATA_ROM = .;
  .data : AT(__DATA_ROM) { *(.data .data.* pools) . = ALIGN(4); } > m_data
  .bss : { *(.bss .bss.* COMMON) . = ALIGN(8); } > m_data
  .stack : { . += 0x800; end = .; } > m_data
}`;

/** Compiles C or C++ files and links them with the real libraries. A `.a` name archives the sources that it lists. */
export function linkProgram(
  files: Record<string, string>,
  flags: string[] = [],
  libraries: Record<string, string[]> = {},
) {
  const folder = scratch({ "app.ld": TCM_SCRIPT, ...files });
  const common = [...CPU, "-Os", "-ffunction-sections", "-fdata-sections", ...flags];
  const objectOf = (source: string) => path.join(folder, `${source}.obj`);
  const sources = Object.keys(files).filter((name) => /\.(c|cpp)$/.test(name));
  for (const source of sources)
    tool(folder, "arm-none-eabi-gcc", ...common, "-c", source, "-o", objectOf(source));
  for (const [name, members] of Object.entries(libraries))
    tool(folder, "arm-none-eabi-ar", "rcs", name, ...members.map(objectOf));
  const loose = sources.filter((source) => !Object.values(libraries).flat().includes(source));
  return link(folder, "arm-none-eabi-g++", [
    ...common,
    "-nostartfiles",
    "--specs=nosys.specs",
    "-Tapp.ld",
    "-Wl,--gc-sections,-Map=app.map,--print-memory-usage",
    "-oapp.elf",
    ...loose.map(objectOf),
    ...Object.keys(libraries),
  ]);
}

/** check-memory in this process, for tests that run it many times. */
export async function reportOf(job: MemoryJob, settings: Partial<MemorySettings> = {}) {
  const defaults = { budget: [], region: [], bank: [], outputDir: scratch() } as unknown as MemorySettings;
  return (await checkMemory({ ...defaults, ...settings }, job)).document;
}

export function usedOf({ regions }: Pick<MemoryReport, "regions">) {
  return Object.fromEntries(regions.map(({ name, used }) => [name, used]));
}

/** What the items of each region sum to. */
export function partsOf({ regions, items }: MemoryReport) {
  const sum = (name: string) =>
    items.reduce((total, { region, size }) => total + (region === name ? size : 0), 0);
  return Object.fromEntries(regions.map(({ name }) => [name, sum(name)]));
}

/** ld's own --print-memory-usage table. */
export function ldTable(stdout: string) {
  const rows = [...stdout.matchAll(/^ *(\S+): +(\d+) ([KMG]?)B/gm)];
  return Object.fromEntries(
    rows.map(([, name, count, unit]) => [name, Number(count) * 1024 ** ["", "K", "M", "G"].indexOf(unit!)]),
  );
}
