import { describe, expect, test } from "vitest";
import { type Firmware, TRACE_TABLE, verdictOf } from "./link.ts";

type Case = [name: string, firmware: Firmware, verdict: RegExp];
const PASSED = /^passed$/;

function cases(id: string, all: Case[]) {
  describe(id, () => {
    test.each(all)("%s", (_, firmware, verdict) => expect(verdictOf(id, firmware)).toMatch(verdict));
  });
}

const last = (text: string): [string, string] => ["/* last */", text];
const at = (address: string, bytes: number): Firmware => ({
  code: `IN(".far") const char far[${bytes}] = {1};`,
  edits: [last(`.far ${address} : AT(${address}) { *(.far) }`)],
});

cases("cpu-mismatch", [
  ["a Cortex-M33", {}, PASSED],
  ["a Cortex-M55", { flags: ["-mcpu=cortex-m55", "-mfpu=auto"] }, /^error: .*v8\.1-M.mainline with Helium/],
  ["a Cortex-A", { flags: ["-mcpu=cortex-a7"] }, /^error: .*Armv7,/],
  ["a Cortex-M4", { flags: ["-mcpu=cortex-m4", "-mfpu=auto"] }, /^warning: .*v7E-M/],
  ["no attributes", { edits: [last("/DISCARD/ : { *(.ARM.attributes) }")] }, /^not checked/],
]);

cases("float-abi", [
  ["hard, single precision", {}, PASSED],
  ["double precision", { flags: ["-mfpu=fpv5-d16"] }, /^error: .*double-precision/],
  ["soft", { flags: ["-mfloat-abi=soft"] }, /^warning: .*FPU unused/],
  ["softfp", { flags: ["-mfloat-abi=softfp"] }, /^warning: .*integer registers/],
]);

const LARGE_BSS = "KEEP const char text[64 * 1024] = {1}; KEEP char pool[80 * 1024];";
cases("segment-outside-memory", [
  ["inside the TCMs", {}, PASSED],
  [
    ".bss counts at its load address",
    { code: LARGE_BSS },
    /^error: .*\.data, \.bss \("bad phdr"\).* 16,5\d\d B past ITCM/,
  ],
  [
    ".bss loaded where it runs",
    { code: LARGE_BSS, edits: [["__bss_end__ = .; } > DATA", "__bss_end__ = .; } > DATA AT> DATA"]] },
    PASSED,
  ],
  ["only remoteproc has that rule", { board: "qemu", code: LARGE_BSS }, PASSED],
  ["one byte past the end", at("0x0FFFFF00", 257), /^error: .* 1 B past ITCM/],
  ["exactly to the end", at("0x0FFFFF00", 256), /^error: NXP's kernel .* ends exactly/],
  ["one byte short of the end", at("0x0FFFFF00", 255), PASSED],
  ["the secure alias", at("0x1FFFF000", 16), PASSED],
  ["memory that remoteproc cannot translate", at("0xA8000000", 16), /^error: .*none of ITCM, DTCM, DDR/],
  ["DDR that it can", at("0xC0000000", 16), /^warning: .*device tree/],
  [
    "no memory at the load address",
    { ...at("0x50000000", 16), board: "rt700" },
    /^error: .*loads at 0x50000000/,
  ],
  [
    "no memory at the run address",
    { board: "qemu", edits: [["0x38000000", "0x20200000"]] },
    /^error: .*runs at 0x20200000/,
  ],
]);

cases("vector-table", [
  ["sound", {}, PASSED],
  ["sound, from flash", { board: "rt700" }, PASSED],
  ["sound, through an alias", { board: "rt700", edits: [["0x28004000", "0x38004000"]] }, PASSED],
  ["with no .interrupts, where the boot firmware starts", { edits: [[".interrupts", "rom_start"]] }, PASSED],
  [
    "with no .interrupts, elsewhere",
    {
      edits: [
        [".interrupts", "rom_start"],
        ["0x0FFE0000", "0x0FFE1000"],
      ],
    },
    /^error: .*0x0FFE0000, but the ELF loads nothing there/,
  ],
  ["elsewhere, in .interrupts", { edits: [["0x0FFE0000", "0x0FFE1000"]] }, PASSED],
  ["misaligned", { edits: [["0x0FFE0000", "0x0FFE0010"]] }, /^error: .*multiple of 128/],
  [
    "a stack outside RAM",
    { edits: [["{__StackTop,", "{(void*)0x20040000,"]] },
    /^error: .*stack pointer 0x20040000/,
  ],
  ["no Thumb bit", { edits: [[" Reset_Handler};", " (void*)0x0FFE0010};"]] }, /^error: .*Thumb bit/],
  [
    "a handler outside the code",
    { edits: [[" Reset_Handler};", " (void*)0x0FFF0001};"]] },
    /^error: .*not in loaded code/,
  ],
  [
    "not where the ROM looks",
    { board: "rt700", edits: [["0x28004000", "0x28100000"]] },
    /^error: .*loads nothing there/,
  ],
  ["an image for RAM", { board: "rt700", edits: [["0x28004000", "0x00080000"]] }, /^not checked/],
]);

const WITH_GOT: Firmware = {
  code: 'KEEP void* use_got(void) { void* entry; __asm("ldr %0, 1f; b 2f; .balign 4; 1: .word counter(GOT); 2:" : "=r"(entry)); return entry; }',
};
cases("got-not-initialised", [
  ["no GOT", {}, PASSED],
  ["a GOT after .data", WITH_GOT, /^error: The GOT is never initialised.*\.got \(0x20003004/],
  ["a GOT inside .data", { ...WITH_GOT, edits: [["/* in data */", "*(.got) *(.got.plt)"]] }, PASSED],
  [
    "inside .data, past the copy's end",
    { ...WITH_GOT, edits: [["__data_end__ = .;", "__data_end__ = .; *(.got.plt) *(.got)"]] },
    /^error: The GOT/,
  ],
  [
    "a GOT that stays with the code",
    { ...WITH_GOT, edits: [[".rodata*)", ".rodata* .got .got.plt)"]] },
    PASSED,
  ],
  ["stripped", { ...WITH_GOT, flags: ["-s"] }, /^not checked/],
]);

const ORPHAN = 'IN("tables") int gains[16] = {5};';
const COPY_TABLE = (words: string, rest = ""): Firmware => ({
  code: ORPHAN,
  edits: [
    [
      ".rodata*)",
      `.rodata*) . = ALIGN(4); __copy_table_start__ = .; LONG(__etext) LONG(__data_start__) LONG(${words}) ${rest} __copy_table_end__ = .;`,
    ],
  ],
});
cases("data-not-initialised", [
  ["all copied", {}, PASSED],
  ["an orphan section", { code: ORPHAN }, /^error: Initial values never arrive: tables/],
  ["the same inside .data", { code: ORPHAN, edits: [["/* in data */", "*(tables)"]] }, PASSED],
  [
    "the same, placed by the loader",
    { code: ORPHAN, edits: [["/* after data */", "tables : { *(tables) } > DATA AT> DATA"]] },
    PASSED,
  ],
  ["a zeroed pool", { code: 'IN("pools") char pool[4096] = {0};' }, /^warning: .*wastes 4,096 B/],
  [
    "a copy from the wrong place",
    { edits: [["AT(__etext)", "AT(__etext + 16)"]] },
    /^error: Start-up code fills \.data/,
  ],
  [
    "other code may copy it",
    {
      code: `${ORPHAN} extern char stored[]; KEEP char* source(void) { return stored; }`,
      edits: [["/* after data */", "tables : { *(tables) } > DATA stored = LOADADDR(tables);"]],
    },
    /^not checked: .*other code/,
  ],
  ["a CMSIS table that covers it", COPY_TABLE("17"), PASSED],
  ["a CMSIS table that does not", COPY_TABLE("1"), /^error: .*tables/],
  ["symbols too far apart for a table", COPY_TABLE("17", ". += 12 * 1024;"), /^error: .*tables/],
  ["start-up code of another kind", { edits: [["= __etext;", "= 0;"]] }, /^not checked/],
]);

const table = (changes: Record<number, number | string>) => ({
  table: Object.assign([...TRACE_TABLE], changes),
});
const withRings = (first: number, second: number, buffers = 256) => ({
  table: [
    1,
    1,
    0,
    0,
    20,
    3,
    7,
    0,
    1,
    0,
    0,
    0x200,
    first,
    0x1000,
    buffers,
    0,
    0,
    second,
    0x1000,
    buffers,
    1,
    0,
  ],
});
const UART = "KEEP void LPUART_Init(void) {}";
cases("resource-table", [
  [
    "two run together",
    { table: [...TRACE_TABLE, ...TRACE_TABLE] },
    /^error: .*two tables, at 0x0FFE0008 and 0x0FFE004C/,
  ],
  [
    "an empty one and another",
    { code: 'IN(".resource_table") const unsigned other[4] = {1};' },
    /^error: .*two tables/,
  ],
  ["padding after it", { table: [...TRACE_TABLE, 0, 1, 0, 0, 0] }, PASSED],
  ["a vdev", withRings(0xa4000000, 0xa4008000), PASSED],
  ["a ring of no buffers", withRings(0xa4000000, 0xa4008000, 0), /^error: .*length or alignment is 0/],
  ["sound", {}, PASSED],
  ["no entries", { table: [1, 0, 0, 0] }, PASSED],
  ["missing", { table: [] }, /^error: The ELF has no \.resource_table/],
  ["missing beside a UART", { table: [], code: UART }, /^warning: .*no trace/],
  ["missing beside a trace buffer", { table: [], code: `${UART} KEEP char trace_buffer[64];` }, /^error/],
  ["another version", table({ 0: 2 }), /^error: .*version is 2/],
  ["a reserved word", table({ 3: 1 }), /^error: .*reserved words/],
  ["too many entries", table({ 1: 0xffffffff }), /^error: .*counts 4294967295 entries/],
  [
    "1,025 entries",
    { table: [1, 1025, 0, 0, ...Array(1025).fill(0)] },
    /^error: .*far more than any firmware/,
  ],
  ["an offset outside it", table({ 4: 68 }), /^error: .*entry 0 starts at offset 68/],
  ["an entry cut short", { table: TRACE_TABLE.slice(0, -1) }, /^error: .*\(trace\) is cut short/],
  ["an entry's reserved word", table({ 8: 1 }), /^error: .*\(trace\) has a reserved field/],
  [
    "a vdev without its rings",
    { table: [1, 1, 0, 0, 20, 3, 7, 0, 0, 0, 0, 0x200] },
    /^error: .*\(vdev\) is cut short/,
  ],
  ["a trace that Linux cannot map", table({ 6: 0xa8000000 }), /^error: .*Linux cannot read it/],
  ["a trace over the variables", table({ 6: 0x20003000 }), /^error: .*overlaps \.data/],
  ["the same through an alias", table({ 6: 0x30003000 }), /^error: .*overlaps \.data/],
  ["a trace over the stack", table({ 6: 0x2001d400 }), /^error: .*overlaps the stack/],
  ["a trace over Linux's copy", table({ 6: 0x2001e000 }), /^error: .*overlaps Linux's copy/],
  ["a trace that is an array", { code: "char text[0xc00];", ...table({ 6: "(unsigned)text" }) }, PASSED],
  [
    "an array that is too short",
    { code: "char trace[0x800];", ...table({ 6: "(unsigned)trace" }) },
    /^error: .*overlaps \.bss/,
  ],
  [
    "an array, stripped",
    { code: "char trace[0xc04];", flags: ["-s"], ...table({ 6: "(unsigned)trace" }) },
    /^not checked/,
  ],
  ["a board without Linux", { board: "qemu", table: [] }, /^$/],
]);

const flashConfig = (tag: string): Firmware => ({
  board: "rt700",
  code: `IN(".flash_conf") const char config[512] = "${tag}";`,
  edits: [last(".flash_config 0x28000000 : AT(0x28000000) { *(.flash_conf) }")],
});
cases("flash-config", [
  ["present", flashConfig("FCFB"), PASSED],
  ["blank", flashConfig(""), /^warning: .*0x28000000/],
  ["missing", { board: "rt700" }, /^warning: There is no flash configuration block/],
]);

cases("loaded-into-ram", [
  ["all in flash", { board: "rt700", code: "KEEP char pool[4096];" }, PASSED],
  [
    "a model section in SRAM",
    { ...at("0x20430000", 1000), board: "rt700" },
    /^warning: The 1,000 B of .*\.far .*0x20430000/,
  ],
  ["a board without flash", {}, /^$/],
]);

const app = (areas: object): Firmware => ({
  ...withRings(0xa4000000, 0xa4008000),
  descriptor: { program: "app", layout: { stack: { size: 1024 }, ...areas } },
});
cases("layout-overlap", [
  ["RPMsg's rings apart", withRings(0xa4000000, 0xa4008000), PASSED],
  [
    "rings too close",
    withRings(0xa4000000, 0xa4002000),
    /^error: .*ring 0 \(0xA4000000 to 0xA4002805\) overlaps RPMsg's ring 1/,
  ],
  [
    "a ring over the variables",
    withRings(0x20003000, 0xa4008000),
    /^error: .*ring 0 .*overlaps the segment with \.data/,
  ],
  [
    "an app's scratch in RPMsg's buffers",
    app({ scratch: { address: 0xa4030000, size: 4096 } }),
    /^error: .*buffers \(0xA4020000 to 0xA405FFFF\) overlaps scratch/,
  ],
  [
    "an app that leaves them their share",
    app({
      rings: { address: 0xa4000000, size: 0x10000 },
      buffers: { address: 0xa4020000, size: 0x40000 },
      scratch: { address: 0xa4060000, size: 4096 },
    }),
    PASSED,
  ],
  ["nothing overlaps", { code: "KEEP char pool[4096];" }, PASSED],
  [
    "zeroing .bss at its load address wipes a segment",
    {
      code: 'KEEP char pool[4096]; IN(".far") const char far[16] = {1};',
      edits: [
        ["__etext = .;", "__etext = .; .far 0x20000000 : AT(0x0FFE0800) { *(.far) }"],
        ["ENTRY(Reset_Handler)", "PHDRS { text PT_LOAD; far PT_LOAD; data PT_LOAD; }"],
        ["} > CODE", "} > CODE :text"],
        ["*(.far) }", "*(.far) } :far"],
        ["} > DATA", "} > DATA :data"],
      ],
    },
    /^error: Loading the segment with \.data, \.bss .* overwrites the segment with \.far/,
  ],
]);
