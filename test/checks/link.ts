import { execFileSync } from "node:child_process";
import path from "node:path";
import { findBoard } from "../../actions/boards/boards.ts";
import { checkFirmware } from "../../actions/checks/check.ts";
import type { Descriptor } from "../../actions/formats/descriptor.ts";
import { scratch } from "../support/files.ts";
import { type ProgramSpec, type SidecarSpec, writeModel } from "../support/pte.ts";

const MEMORY = {
  imx93: { code: "0x0FFE0000", data: "0x20003000" },
  qemu: { code: "0x10000000", data: "0x38000000" },
  rt700: { code: "0x28004000", data: "0x20200000" },
};

export const TRACE_TABLE = [1, 1, 0, 0, 20, 2, 0x2001e200, 0xc00, 0, 0, 0, 0, 0, 0, 0, 0, 0];

export interface Firmware {
  board?: keyof typeof MEMORY;
  /** More C. Whatever it marks KEEP is linked. */
  code?: string;
  /** Replacements in the linker script and the start-up code. Each must match. */
  edits?: [from: string, to: string][];
  flags?: string[];
  /** Words of the resource table. */
  table?: (number | string)[];
  /** Names that the image holds, as a registry's would be. */
  names?: string[];
  /** Makes it our runner. */
  descriptor?: Partial<Descriptor>;
  embed?: { file: string; section?: string; skew?: number };
}

/** As NXP's scripts, it stores .data with AT(), and lets every later section follow. */
function linkerScript({ code, data }: (typeof MEMORY)["imx93"]) {
  return `ENTRY(Reset_Handler)
MEMORY { CODE (rx) : ORIGIN = ${code}, LENGTH = 128K  DATA (rw) : ORIGIN = ${data}, LENGTH = 108K }
SECTIONS {
  .interrupts : { KEEP(*(.isr_vector)) } > CODE
  .resource_table : { KEEP(*(.resource_table)) } > CODE
  .text : { *(.text* .rodata*) . = ALIGN(4); } > CODE
  __etext = .;
  .data : AT(__etext) { __data_start__ = .; *(.data*) /* in data */ . = ALIGN(4); __data_end__ = .; } > DATA
  /* after data */
  .bss : { __bss_start__ = .; *(.bss*) __bss_end__ = .; } > DATA
  __StackTop = ORIGIN(DATA) + LENGTH(DATA);
  __StackLimit = __StackTop - 1K;
  /* last */
}`;
}

const START_UP = `#define KEEP __attribute__((used))
#define IN(name) __attribute__((used, section(name)))
extern unsigned __etext[], __data_start__[], __data_end__[], __StackTop[];
int counter = 1;
void Reset_Handler(void) {
  unsigned* from = __etext;
  for (volatile unsigned* to = __data_start__; to < __data_end__;) *to++ = *from++;
  for (;;) ++*(volatile int*)&counter;
}
IN(".isr_vector") void* const vectors[] = {__StackTop, Reset_Handler};
KEEP const char identifier[] = "ET12";
`;

export const LAYOUT = {
  stack: { size: 4096 },
  model: { kind: "memory", address: 0xc0000000, size: 0x400000 },
  method: { size: 0x6000 },
  planned: { address: 0xa8200000, size: 0x100000, above: 0x3000 },
  scratch: { address: 0xa8000000, size: 0x200000 },
} satisfies Descriptor["layout"];

function describe(board: string, fields: Partial<Descriptor>): Descriptor {
  return {
    descriptorVersion: 1,
    buildId: "0123456789abcdef",
    board,
    program: "runner",
    operators: [],
    delegates: [],
    layout: LAYOUT,
    versions: { etCm33: "1.0.0", mailbox: 1, console: 1, compiler: "gcc", executorch: "1.4.1" },
    ...fields,
  };
}

/** Links a firmware with the real toolchain. With no options it is sound. */
export function link(firmware: Firmware = {}) {
  const {
    board = "imx93",
    code = "",
    edits = [],
    flags = [],
    table = TRACE_TABLE,
    descriptor,
    embed,
  } = firmware;
  const names = firmware.names ?? [
    ...(descriptor?.operators ?? []).map(({ name }) => name),
    ...(descriptor?.delegates ?? []),
  ];
  const assembly = [
    descriptor && '.section .et_cm33_descriptor, ""\n.incbin "descriptor.json"',
    embed &&
      `.section ${embed.section ?? ".rodata"}, "a"\n.balign 16\n.fill ${embed.skew ?? 0}\nmodel_pte: .incbin "${embed.file}"\n.type model_pte, %object\n.size model_pte, . - model_pte`,
  ];
  const files: Record<string, string> = {
    "link.ld": linkerScript(MEMORY[board]),
    "main.c": [
      START_UP,
      code,
      table.length > 0 ? `IN(".resource_table") const unsigned table[] = {${table.join()}};` : "",
      ...names.map((name, index) => `KEEP const char name${index}[] = "${name}";`),
      ...assembly.map((text) => (text ? `__asm(${JSON.stringify(`${text}\n.text`)});` : "")),
    ].join("\n"),
  };
  for (const [from, to] of edits) {
    const name = Object.keys(files).find((file) => files[file].includes(from));
    if (!name) throw new Error(`Nothing to edit: ${from}`);
    files[name] = files[name].replaceAll(from, to);
  }
  const cwd = scratch({ ...files, "descriptor.json": JSON.stringify(describe(board, descriptor ?? {})) });
  const target = [
    "-mcpu=cortex-m33",
    "-mthumb",
    "-mfloat-abi=hard",
    "-mfpu=fpv5-sp-d16",
    "-Os",
    "-nostdlib",
    "-Wl,-n",
  ];
  execFileSync("arm-none-eabi-gcc", [...target, ...flags, "-Tlink.ld", "main.c", "-o", "firmware.elf"], {
    cwd,
    stdio: "pipe",
  });
  return path.join(cwd, "firmware.elf");
}

export function model(spec: ProgramSpec = {}, sidecar?: SidecarSpec) {
  return writeModel(path.join(scratch(), "net.pte"), spec, sidecar);
}

export function checkElf(elf: string, board: string, models: string[] = []) {
  return checkFirmware({ board: findBoard(board), waive: [], outputDir: path.dirname(elf) }, { elf, models })
    .document;
}

/** What one check says: `error: ...`, `warning: ...`, `not checked: ...` or `passed`, a line each. */
export function verdictOf(id: string, firmware: Firmware, ...models: string[]) {
  const { findings, notChecked, passed } = checkElf(link(firmware), firmware.board ?? "imx93", models);
  return [
    ...findings.filter((each) => each.id === id).map(({ severity, message }) => `${severity}: ${message}`),
    ...notChecked.filter((each) => each.id === id).map(({ reason }) => `not checked: ${reason}`),
    ...passed.filter((each) => each === id).map(() => "passed"),
  ].join("\n");
}
