import fs from "node:fs";
import path from "node:path";
import { Elf } from "../../actions/formats/elf.ts";
import { boundStacks } from "../../actions/memory/stack/bound.ts";
import { stacksSchema } from "../../actions/memory/stack/schema.ts";
import { CPU, tool } from "../memory/link.ts";
import { scratch } from "../support/files.ts";

const SCRIPT = `
MEMORY { FLASH : ORIGIN = 0x10000000, LENGTH = 1M  RAM : ORIGIN = 0x20000000, LENGTH = 1M }
ENTRY(Reset_Handler)
SECTIONS {
  .vectors : { KEEP(*(.vectors)) } > FLASH
  .text : { *(.text .text.* .rodata .rodata.*) KEEP(*(.init .fini)) } > FLASH
  .init_array : { __preinit_array_start = .; __preinit_array_end = .;
    __init_array_start = .; KEEP(*(.init_array*)) __init_array_end = .; } > FLASH
  .data : { *(.data .data.*) } > RAM AT> FLASH
  .bss : { __bss_start__ = .; *(.bss .bss.* COMMON) __bss_end__ = .; } > RAM
  .stack (NOLOAD) : ALIGN(8) { __StackLimit = .; . += 4096; __StackTop = .; __stack = .; end = .; } > RAM
}`;

const PRELUDE = `
#define KEPT __attribute__((noipa))
#define FRAME(name, bytes) KEPT void name(void) { volatile char room[bytes]; room[input] = 1; }
volatile int input;
`;

interface Options {
  flags?: string[];
  /** From exception 2 on. */
  handlers?: string[];
  reset?: string;
  cpu?: string[];
  language?: "c" | "c++";
}

/** Links a program whose reset goes straight to `main`. */
export function link(
  source: string,
  { flags = [], handlers = [], reset = "main", cpu = CPU, language = "c" }: Options = {},
) {
  const vectors = `.syntax unified
    .section .vectors, "a"
    .word __StackTop, Reset_Handler ${handlers.map((name) => `, ${name}`).join("")}
    .fill ${Math.max(0, 14 - handlers.length)}, 4, 0
    .text
    .global Reset_Handler
    .thumb_func
    Reset_Handler: bl ${reset}
    b .
  `;
  const file = language === "c" ? "app.c" : "app.cpp";
  const folder = scratch({ "app.ld": SCRIPT, "vectors.s": vectors, [file]: PRELUDE + source });
  const start = reset === "_start" ? [] : ["-nostartfiles"];
  const common = [...cpu, "-Os", ...start, "--specs=nosys.specs", "-Tapp.ld", "-Wl,--gc-sections"];
  tool(
    folder,
    language === "c" ? "arm-none-eabi-gcc" : "arm-none-eabi-g++",
    ...common,
    ...flags,
    "vectors.s",
    file,
    "-oapp.elf",
  );
  return { folder, bytes: fs.readFileSync(path.join(folder, "app.elf")) };
}

export function stacksIn(bytes: Uint8Array) {
  return stacksSchema.parse(boundStacks(new Elf(bytes, "app.elf")));
}

export function mainStack(source: string, options?: Options) {
  return stacksIn(link(source, options).bytes)[0]!;
}

export const namesOf = (frames: { name: string }[]) => frames.map(({ name }) => name);
