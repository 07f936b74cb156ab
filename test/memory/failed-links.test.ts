import fs from "node:fs";
import path from "node:path";
import { describe, expect, it } from "vitest";
import { findBoard } from "../../actions/boards/boards.ts";
import { readSectionRules } from "../../actions/formats/map/script-sections.ts";
import { explainOverflow } from "../../actions/report/overflow.ts";
import { memorySettings } from "../../actions/settings/memory.ts";
import { parseInput } from "../../actions/settings/parse.ts";
import { cli } from "../support/cli.ts";
import { scratch, writeTree } from "../support/files.ts";
import { linkAssembly, reportOf, tool, usedOf } from "./link.ts";

const MEMORY = `MEMORY { FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 64K
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 32K  RAM2 (rw) : ORIGIN = 0x20008000, LENGTH = 32K }`;
const sections = (more = "") => `SECTIONS { .text : { *(.text) } > FLASH  .model : { *(.model) } > FLASH
  .data : { *(.data) } > RAM AT> FLASH  .bss : { *(.bss) bss_end = .; } > RAM  ${more} }`;
const source = ({ text = 1000, alignment = 4, data = 100, bss = 1000 } = {}) => [
  `.text\n.space ${text}\n.section .model,"a"\n.balign ${alignment}\n.space 100\n.data\n.space ${data}\n.bss\n.space ${bss}`,
];
const region = [
  { name: "FLASH", origin: 0x8000000, length: 0x10000 },
  { name: "RAM", origin: 0x20000000, length: 0x8000 },
  { name: "RAM2", origin: 0x20008000, length: 0x8000 },
];
const STACK_ASSERT = 'ASSERT(bss_end + 32K <= ORIGIN(RAM) + LENGTH(RAM), "no room for the stack")';

describe.each(["arm-none-eabi-ld", "ld.lld"])("a link by %s", (linker) => {
  it.each([8192, 32768])("overflows when an alignment of %i puts a section at the end", async (alignment) => {
    const { map } = linkAssembly(
      MEMORY + sections(),
      source({ text: 0x10004 - alignment, alignment }),
      linker,
    );
    expect((await reportOf({ map }, { region })).checks).toMatchObject([
      { name: "FLASH", actual: 0x10000 + 200 },
    ]);
  });

  it("is in doubt when a section starts on the next region, until the script settles it", async () => {
    const { map, script } = linkAssembly(MEMORY + sections(), source({ data: 0x8000 }), linker);
    expect((await reportOf({ map }, { region })).warnings).toContainEqual(
      expect.stringMatching(/^\.bss is counted in RAM2, but if the script puts it in RAM, .*"linker-script"/),
    );
    const settled = await reportOf({ map }, { linkerScript: script });
    expect([settled.verdict, usedOf(settled)]).toMatchObject(["fail", { RAM: 0x8000 + 1000, RAM2: 0 }]);
  });

  it("fails when the stack overlaps .bss, though its ELF was asked for", async () => {
    const stack = ".stack ORIGIN(RAM) + LENGTH(RAM) - 8K (NOLOAD) : { . += 8K; }";
    const { map, elf } = linkAssembly(MEMORY + sections(stack), source({ bss: 30000 }), linker);
    expect(await reportOf({ map, elf }, { region })).toMatchObject({
      verdict: "fail",
      linkErrors: [".bss (0x20000064 to 0x20007593) overlaps .stack (0x20006000 to 0x20007FFF) by 5,524 B."],
    });
  });

  it("fails with an ASSERT, and says which", async () => {
    const { map, script } = linkAssembly(MEMORY + sections(STACK_ASSERT), source(), linker);
    const error = await explainOverflow({ linkerScript: script, outputDir: scratch() }, map);
    expect(error?.message).toBe(
      "The firmware does not link. An ASSERT of the linker script failed: no room for the stack",
    );
    expect(error?.report.summary).toContain("Does not link");
  });
});

it("passes when ld puts a section at a fixed address just past a region, given the script", async () => {
  const page = ".settings 0x08010000 : { LONG(1) }";
  const memory = MEMORY.replace(/\(r[xw]\)/g, "");
  const { map, script, linked } = linkAssembly(memory + sections(page), source({ text: 60000 }));
  expect([linked, (await reportOf({ map }, { linkerScript: script })).verdict]).toEqual([true, "pass"]);
});

describe("lld", () => {
  it("fails an ASSERT even though it left the last link's ELF in place", async () => {
    const { folder, map, elf, script } = linkAssembly(MEMORY + sections(), source(), "ld.lld");
    fs.writeFileSync(script, MEMORY + sections(STACK_ASSERT));
    expect(() => tool(folder, "ld.lld", "-Tapp.ld", "-Map=app.map", "-oapp.elf", "0.o")).toThrow();
    expect((await reportOf({ map, elf }, { linkerScript: script })).verdict).toBe("fail");
  });

  it("names an ASSERT that depends on a --defsym", async () => {
    const assertion = 'ASSERT(bss_end < limit, "too much")';
    const { map, script } = linkAssembly(MEMORY + sections(assertion), source(), "ld.lld", [
      "--defsym=limit=4",
    ]);
    expect((await reportOf({ map }, { linkerScript: script })).warnings).toEqual([
      expect.stringContaining('whether the ASSERT "too much" failed the link'),
    ]);
  });

  it.each(["DEFINED(flash) ? flash : 64K", "flash"])(
    "takes LENGTH = %s from the ELF, through an INCLUDE",
    async (length) => {
      const memory = scratch({ "memory.ld": MEMORY.replace("64K", length) });
      const build = linkAssembly(`INCLUDE memory.ld\n${sections()}`, source(), "ld.lld", [
        "--defsym=flash=2048",
        `-L${memory}`,
      ]);
      fs.cpSync(memory, build.folder, { recursive: true });
      const { regions, warnings } = await reportOf(build, { linkerScript: build.script });
      expect([regions[0]!.length, warnings]).toEqual([2048, []]);
    },
  );
});

it("reads each section's regions from a script", () => {
  const rules = readSectionRules(`REGION_ALIAS("CODE", my-flash);
    SECTIONS { x = 4; . += 8; PROVIDE(y = 1); ASSERT(x, "}") .a : ALIGN(4) { *(.a) } >CODE :text =0xff,
      /DISCARD/ : { *(.x) } "b" 0x20 (NOLOAD) : AT(1) { KEEP(*(.b)) } > RAM AT>CODE
      OVERLAY : { .o1 { *(.1) } .o2 { *(.2) } } > ITCM  .heap (COPY) : { } .twice : { } > A  .twice : { } > B }`);
  expect(Object.fromEntries(rules)).toMatchObject({
    ".a": { region: "my-flash" },
    b: { region: "RAM", loadRegion: "my-flash", type: "noload" },
    ".o2": { region: "ITCM" },
    ".heap": { region: undefined, type: "unallocated" },
    ".twice": { region: undefined },
  });
});

it("reads the regions that ld lists after *default*", async () => {
  const first = "MEMORY { rom : ORIGIN = 0x10000000, LENGTH = 64K } SECTIONS { .note : { *(.note) } }";
  const report = await reportOf(linkAssembly(first + MEMORY + sections(), source()));
  expect(usedOf(report)).toEqual({ rom: 0, FLASH: 1200, RAM: 1100, RAM2: 0 });
});

describe("a board's banks", () => {
  const zephyr = (flash: string, ram: string) =>
    linkAssembly(`MEMORY { FLASH : ORIGIN = ${flash}  RAM : ORIGIN = ${ram} } ${sections()}`, source());

  it.each([
    ["rt700", "0x38000000, LENGTH = 64M", "0x30180000, LENGTH = 2M", ["FLASH", "SRAM"]],
    ["rt700", "0x28000000, LENGTH = 64M", "0x20600000, LENGTH = 1M", ["FLASH", "SRAM"]],
    ["imx93", "0x0FFE0000, LENGTH = 128K", "0x20000000, LENGTH = 120K", ["ITCM", "DTCM"]],
    ["imx93", "0x1FFE0000, LENGTH = 128K", "0x30000000, LENGTH = 120K", ["ITCM", "DTCM"]],
  ])("are found on %s at %s and %s", async (board, flash, ram, names) => {
    expect((await reportOf(zephyr(flash, ram), { board: findBoard(board) })).banks).toMatchObject([
      { name: names[0], regions: ["FLASH"], used: 1200 },
      { name: names[1], regions: ["RAM"], used: 1100 },
    ]);
  });

  it("are replaced only with a warning, and no bank or region is declared twice", async () => {
    const build = zephyr("0x0FFE0000, LENGTH = 128K", "0x20000000, LENGTH = 120K");
    const report = await reportOf(build, {
      board: findBoard("imx93"),
      bank: [{ name: "itcm", regions: ["RAM"] }],
    });
    expect([report.banks[0]!.used, report.warnings]).toEqual([
      1100,
      [expect.stringContaining("replaces the board's")],
    ]);
    expect(() => parseInput(memorySettings.bank, "ALL=A\nall=B", "", "")).toThrow(
      "bank all is declared twice",
    );
    expect(() => parseInput(memorySettings.region, "A=0+1K\nA=0+2K", "", "")).toThrow(
      "region A is declared twice",
    );
  });

  it("are not compared with another board's", async () => {
    const [imx93, qemu] = [
      zephyr("0x0FFE0000, LENGTH = 128K", "0x20003000, LENGTH = 100K"),
      zephyr("0x10000000, LENGTH = 128K", "0x38000000, LENGTH = 100K"),
    ];
    const [board, outputDir] = [findBoard("imx93"), scratch()];
    const report = await reportOf(qemu, { board: findBoard("qemu"), outputDir });
    await expect(reportOf(imx93, { board, baseline: path.join(outputDir, "memory.json") })).rejects.toThrow(
      /is for qemu, and this build is for imx93/,
    );
    const stored = await reportOf({ ...imx93, baseline: { name: "main", report } }, { board });
    expect([stored.baseline, stored.warnings]).toEqual([
      undefined,
      ["Not compared with main: it is for qemu."],
    ]);
    expect((await reportOf(imx93, { board, baseline: qemu.map })).warnings).toEqual([
      expect.stringContaining("has FLASH, RAM at other addresses"),
    ]);
  });
});

describe("the output folder", () => {
  const link = (text: number) => linkAssembly(MEMORY + sections(), source({ text }));

  it.each(["memory.json", "memory.html"])("keeps a %s that is the user's", async (name) => {
    const outputDir = writeTree(scratch(), { [name]: "mine" });
    await expect(reportOf(link(1000), { outputDir })).rejects.toThrow(`${name} was not written by et-cm33`);
    expect(fs.readdirSync(outputDir)).toEqual([name]);
    expect(fs.readFileSync(path.join(outputDir, name), "utf8")).toBe("mine");
  });

  it("keeps its baseline when the check fails, so that it fails again", async () => {
    const [cwd, grown] = [scratch(), link(9000)];
    await cli(["check-memory", "--map", link(1000).map], { cwd });
    const args = [
      "check-memory",
      "--map",
      grown.map,
      "--baseline",
      "build/memory.json",
      "--budget",
      "FLASH.max-growth=1K",
    ];
    expect([(await cli(args, { cwd })).code, (await cli(args, { cwd })).code]).toEqual([1, 1]);
  });
});
