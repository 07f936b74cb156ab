import fs from "node:fs";
import path from "node:path";
import { describe, expect, it } from "vitest";
import { fixture, scratch } from "../support/files.ts";
import { linkAssembly, partsOf, reportOf, usedOf } from "./link.ts";

// Written for this test, in the form of binutils 2.41 and later on Windows.
const sample = fs.readFileSync(fixture("memory/sample.map"), "utf8");
const USED = { ITCM: 0x20, FLASH: 0x180, A_RAM_WITH_A_LONG_NAME: 0x520, NONE: 0 };

function read(content: string | Uint8Array) {
  return reportOf({ map: path.join(scratch({ "app.map": content }), "app.map") });
}

describe("a map of GNU ld", () => {
  it("counts what runs and what is stored, and nothing else", async () => {
    const report = await read(sample);
    expect(usedOf(report)).toEqual(USED);
    expect(partsOf(report)).toEqual(USED);
    expect(report.regions[1]!.loadImage).toBe(0x30);
    expect(report.warnings).toEqual([]);
  });

  it("gives each byte an owner", async () => {
    const { items } = await read(sample);
    const flash = items.filter(({ region }) => region === "FLASH");
    expect(
      flash.map((item) => `${item.size} ${item.group}|${item.library}|${item.object}|${item.symbol}`).sort(),
    ).toEqual(
      [
        "8 Linker|||(linker script data)",
        "30 Your code||main.o|main",
        "16 Your code||main.o|helper(char const*)",
        "8 Your code||uart/util.o|init",
        "16 Your code||spi/util.o|init",
        "48 C library|libm.a|sin.o|sin",
        "16 C library|libm.a|sin.o|sinl",
        "96 C library|libm.a|k_sin.o|__kernel_sin",
        "40 Your code|libdsp.a|fir.o|dsp::fir(float (*)(int))",
        "8 Linker|||(veneers)",
        "9 Your code||main.o|(strings)",
        "24 Your code||uart/util.o|(strings)",
        "8 Your code||spi/util.o|(strings)",
        "4 Your code||main.o|table",
        "5 Padding|||(padding)",
        "32 Your code||main.o|fast",
        "16 Your code||main.o|count",
      ].sort(),
    );
    expect(
      items
        .filter(({ region }) => region.startsWith("A_RAM"))
        .map(({ size, group, symbol }) => [size, group, symbol]),
    ).toEqual([
      [1024, "Heap and stack", "(._user_heap_stack)"],
      [256, "Pools", "arena"],
      [16, "Your code", "count"],
      [12, "Your code", "second"],
      [4, "Your code", "first"],
    ]);
  });

  it("says why each library member is there", async () => {
    expect((await read(sample)).references).toEqual([
      { library: "libm.a", object: "sin.o", neededBy: "main.o", symbol: "sin", size: 160 },
      { library: "libm.a", object: "k_sin.o", neededBy: "libm.a(sin.o)", symbol: "__kernel_sin", size: 96 },
      {
        library: "libdsp.a",
        object: "fir.o",
        neededBy: "main.o",
        symbol: "dsp::fir(float (*)(int))",
        size: 40,
      },
    ]);
  });

  const translate = (...words: string[]) =>
    [
      /Archive member.*/,
      /Discarded input.*/,
      /Memory Conf.*/,
      /Linker script and.*/,
      /load address/g,
      /size before relaxing/g,
    ].reduce((text, english, index) => text.replace(english, words[index]!), sample);
  it.each<[string, string | Uint8Array]>([
    ["CRLF", sample.replaceAll("\n", "\r\n")],
    ["doubled carriage returns", sample.replaceAll("\n", "\r\r\n")],
    ["carriage returns alone", sample.replaceAll("\n", "\r")],
    ["a BOM", `\ufeff${sample}`],
    ["UTF-16", Buffer.from(`\ufeff${sample.replaceAll("\n", "\r\n")}`, "utf16le")],
    ["big-endian UTF-16", Buffer.from(`\ufeff${sample}`, "utf16le").swap16()],
    ["Latin-1 paths", Buffer.from(sample, "latin1")],
    ["no last line break", sample.trimEnd()],
    ["16-digit addresses", sample.replace(/0x(?=[\da-f]{8}\b)/g, "0x00000000")],
    [
      "a cross-reference table",
      `${sample}\nCross Reference Table\n\nSymbol${" ".repeat(44)}File\n${"main".padEnd(50)}main.o\n`,
    ],
    [
      "French words",
      translate(
        "Membres inclus (symbole)",
        "Sections ignorées",
        "Mémoire",
        "Script et plan",
        "adresse de chargement",
        "taille avant",
      ),
    ],
    [
      "Chinese words",
      translate("包含的成员 (符号)", "舍弃的节", "内存配置", "脚本和映射", " 加载地址", "之前的大小"),
    ],
  ])("reads the same with %s", async (_, content) => {
    expect(await read(content)).toEqual(await read(sample));
  });

  it("never gives another figure for a map that was cut short", async () => {
    const accepted = [];
    for (let length = 1; length < sample.length; length += 7) {
      const report = await read(sample.slice(0, length)).catch((error) => {
        expect(error.message).toMatch(length < 20 ? /not a linker map|truncated/ : /is truncated/);
      });
      if (report) accepted.push(length);
      if (report) expect(usedOf(report)).toEqual(USED);
    }
    expect(accepted.length).toBeLessThan(4);
  });
});

it.each([
  ["Component: ARM Compiler 6.19 Tool: armlink [5e73cb00]\n", /Keil \(armlink\) map/],
  ["####\n# IAR ELF Linker V9.40 for ARM\n", /IAR map/],
  ["****\n  TI ARM Clang Linker PC v3.2.0\n", /TI linker/],
  ['{"version":3,"sources":["a.ts"],"mappings":"AAAA"}', /JavaScript or CSS source map/],
  [sample.replace("LOAD linker stubs", "<<<<<<< HEAD\n=======\n>>>>>>> topic"), /merge conflict/],
  ["version https://git-lfs.github.com/spec/v1\n", /git lfs pull/],
  ["MEMORY {\n}\n", /is a linker script/],
  ["\x7fELF\x01\x01", /is an ELF file/],
  ["", /is empty/],
  ["<map></map>\n", /is not a linker map/],
  [
    "     VMA      LMA     Size Align Out     In      Symbol\n 8000000  8000000      188     1 .text\n",
    /truncated/,
  ],
  [sample.replace(/^(ITCM|FLASH|A_RAM\w+|NONE) .*\n/gm, ""), /lists no memory regions.*Give "region"/],
])("refuses %#, naming the cause", async (content, cause) => {
  await expect(read(content)).rejects.toThrow(cause);
});

describe("regions that overlap", () => {
  const source = `.text\n.space 100\n.section .gate,"ax"\n.space 32\n.data\n.space 8`;
  const link = () =>
    linkAssembly(
      `MEMORY {
        FLASH (rx) : ORIGIN = 0x1000, LENGTH = 0x8000
        NSC (rx)   : ORIGIN = 0x8000, LENGTH = 0x100
        IRAM (rx)  : ORIGIN = 0x20000000, LENGTH = 0x1000
        DRAM (rw)  : ORIGIN = 0x20000000, LENGTH = 0x1000
      }
      SECTIONS { .text : { *(.text) } > FLASH  .gate : { *(.gate) } > NSC  .data : { *(.data) } > DRAM }`,
      [source],
    );

  it("are named in a warning, and settled by the ELF", async () => {
    const { map, elf } = link();
    const guessed = await reportOf({ map });
    expect(usedOf(guessed)).toMatchObject({ FLASH: 100, NSC: 32 });
    expect(guessed.warnings).toEqual([
      expect.stringContaining("NSC overlaps FLASH"),
      expect.stringContaining("IRAM overlaps DRAM"),
    ]);
    const settled = await reportOf({ map, elf }, { bank: [{ name: "RAM", regions: ["iram", "dram"] }] });
    expect(usedOf(settled)).toEqual({ FLASH: 100, NSC: 32, IRAM: 0, DRAM: 8 });
    expect(settled.warnings).toEqual([]);
    expect(settled.banks).toMatchObject([{ name: "RAM", length: 0x1000, used: 8 }]);
  });

  const nested = (origin: number) =>
    linkAssembly(
      `MEMORY { RAM : ORIGIN = 0x1000, LENGTH = 0x1000  SHARED : ORIGIN = ${origin}, LENGTH = 0x400 }
       SECTIONS { .text : { *(.text) } > RAM  .data : { *(.data) } > SHARED }`,
      [".text\n.space 64\n.data\n.space 8"],
    );

  it("are told apart by a section's alignment, where a round address looks like padding", async () => {
    const report = await reportOf(nested(0x1400));
    expect([usedOf(report), report.warnings]).toEqual([{ RAM: 64, SHARED: 8 }, []]);
  });

  it("stay uncertain when either would have put a section at its address", async () => {
    expect((await reportOf(nested(0x1040))).warnings).toEqual([
      expect.stringMatching(/RAM overlaps SHARED.*: \.data/),
    ]);
  });

  it("refuse a budget on the alias that holds nothing", async () => {
    const budget = [{ name: "IRAM", rule: "max", severity: "error", limit: { bytes: 1 } } as const];
    expect(await reportOf(link(), { budget })).toMatchObject({
      verdict: "error",
      checks: [{ name: "IRAM", status: "unmeasurable", cause: expect.stringContaining("counted in DRAM") }],
    });
  });
});

it("keeps an overflow in its own region when it runs into the next", async () => {
  const { map, linked } = linkAssembly(
    `MEMORY { A : ORIGIN = 0x1000, LENGTH = 0x100  B : ORIGIN = 0x1100, LENGTH = 0x1000 }
     SECTIONS { .text : { *(.text) } > A  .rodata : { *(.rodata) } > A  .far 0x9000 (NOLOAD) : { . += 16; } }`,
    [".text\n.space 300\n.section .rodata\n.space 20"],
  );
  const report = await reportOf({ map });
  expect(linked).toBe(false);
  expect(usedOf(report)).toEqual({ A: 320, B: 0 });
  expect(report.warnings).toEqual([
    expect.stringContaining("In no region, and so not counted: .far (16 B at 0x00009000)"),
  ]);
});

it("takes no load space for a NOLOAD section that holds .data inputs", async () => {
  const { map } = linkAssembly(
    `MEMORY { ROM : ORIGIN = 0x1000, LENGTH = 0x100  RAM : ORIGIN = 0x8000, LENGTH = 0x1000 }
     SECTIONS { .frames (NOLOAD) : { *(.data.frames) } > RAM AT> ROM  .data : { *(.data) } > RAM AT> ROM }`,
    [".data\n.space 8\n.section .data.frames\n.space 2000"],
    "arm-none-eabi-ld",
    ["-N"],
  );
  expect(await reportOf({ map })).toMatchObject({ regions: [{ used: 8 }, { used: 2008 }], warnings: [] });
});

describe("a map of lld", () => {
  const script = (length: number) =>
    `MEMORY { ROM : ORIGIN = 0x1000, LENGTH = ${length} } SECTIONS { .text : { *(.text*) } > ROM }`;
  const source = ["one", "two"]
    .map(
      (name, index) =>
        `.global ${name}\n.type ${name},%function\n.thumb_func\n${name}: .space ${40 >> index}\n.size ${name},.-${name}`,
    )
    .join("\n");

  it("names symbols without their Thumb bit", async () => {
    const { map } = linkAssembly(script(100), [source], "ld.lld");
    const { items } = await reportOf({ map }, { region: [{ name: "ROM", origin: 0x1000, length: 100 }] });
    expect(items.map(({ symbol, size }) => [symbol, size])).toEqual([
      ["one", 40],
      ["two", 20],
    ]);
  });

  it("needs regions, and reports a failed link given them", async () => {
    const { map, script: linkerScript, linked } = linkAssembly(script(50), [source], "ld.lld");
    expect(linked).toBe(false);
    await expect(reportOf({ map })).rejects.toThrow(/lld's maps never do/);
    await expect(
      reportOf({ map }, { region: [{ name: "X", origin: 0x8000000, length: 9 }] }),
    ).rejects.toThrow(/Nothing in .* lies in its regions/);
    expect((await reportOf({ map }, { linkerScript })).checks).toEqual([
      { name: "ROM", rule: "length", limit: 50, actual: 60, status: "error" },
    ]);
  });
});
