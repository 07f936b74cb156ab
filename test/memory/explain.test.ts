import { describe, expect, it } from "vitest";
import { memoryDetails, memorySummary } from "../../actions/report/render/markdown.ts";
import type { MemoryReport } from "../../actions/report/document.ts";
import { linkProgram, partsOf, reportOf, tool, usedOf } from "./link.ts";

const changesOf = ({ changes }: MemoryReport) =>
  changes
    .filter(({ group }) => group !== "Padding")
    .map(({ object, symbol, before, after }) => [object, symbol, before, after]);

describe("changes", () => {
  const tables = (first: number, second: number, flags: string[] = []) =>
    linkProgram(
      {
        "a/util.c": `static volatile char table[${first}]; int a(int i) { return table[i]; }`,
        "b/util.c": `static volatile char table[${second}]; int b(int i) { return table[i]; }`,
        "main.c": "int a(int), b(int); volatile int i; int main(void) { return a(i) + b(i); }",
      },
      flags,
    );

  it("are none for the same program in another folder, with or without its ELF", async () => {
    const [first, second] = [tables(100, 200), tables(100, 200)];
    expect((await reportOf(second, { baseline: first.map })).changes).toEqual([]);
    expect((await reportOf({ map: second.map }, { baseline: first.map })).changes).toEqual([]);
  });

  it("tell statics of one name apart", async () => {
    const report = await reportOf(tables(200, 100), { baseline: tables(100, 200).map });
    expect(changesOf(report).sort()).toEqual([
      ["a/util.c.obj", "table", 100, 200],
      ["b/util.c.obj", "table", 200, 100],
    ]);
  });

  it("see through the temporary names of link-time optimisation", async () => {
    const baseline = { name: "base", report: await reportOf(tables(100, 200, ["-flto"])) };
    expect(changesOf(await reportOf({ ...tables(100, 264, ["-flto"]), baseline }))).toEqual([
      ["(LTO)", "table", 300, 364],
    ]);
  });

  it("list what came and went, and not what only moved to another file", async () => {
    const main =
      "extern const char moved[], own[]; volatile int i; int main(void) { return moved[i] + own[i]; }";
    const before = linkProgram({
      "main.c": main.replaceAll("own", "old"),
      "a.c": "const char moved[64] = {1}, old[32] = {1};",
    });
    const after = linkProgram({ "main.c": main, "b.c": "const char moved[64] = {1}, own[48] = {1};" });
    expect(changesOf(await reportOf(after, { baseline: before.map }))).toEqual([
      ["b.c.obj", "own", 0, 48],
      ["a.c.obj", "old", 32, 0],
    ]);
  });
});

it("names statics from the ELF where the map has one section for them all", async () => {
  const source =
    "static volatile char first[40], second[24]; int main(void) { return first[1] + second[1]; }";
  const build = linkProgram({ "main.c": source }, ["-fno-data-sections"]);
  const symbols = ({ items }: MemoryReport) =>
    items
      .filter(({ region, object }) => region === "m_data" && object)
      .map(({ symbol, size }) => [symbol, size]);
  expect(symbols(await reportOf({ map: build.map }))).toEqual([["(.bss)", 64]]);
  expect(symbols(await reportOf(build))).toEqual([
    ["first", 40],
    ["second", 24],
  ]);
});

describe("a wasteful ExecuTorch-like program", () => {
  const build = linkProgram(
    {
      "executorch_demo/main.cpp": `
        #include <iostream>
        extern "C" int add(int), run(), delegate(), ethosu_invoke(), CLOCK_Init(), snprintf(char*, unsigned, const char*, ...);
        char method_pool[4096] __attribute__((section("pools"))); volatile double x; void* __dso_handle;
        extern "C" void _fini() {}
        int main() { snprintf(method_pool, 9, "%f", x / 3); return add(1) + run() + delegate() + ethosu_invoke() + CLOCK_Init(); }`,
      "op_add.cpp":
        '#include <iostream>\nextern "C" int add(int a) { if (a < 0) throw a; std::cout.flush(); return a; }',
      "operator_registry.cpp": `namespace executorch::runtime { namespace { volatile char registered_kernels_data[24000]; } }
        extern "C" int run() { return executorch::runtime::registered_kernels_data[1]; }`,
      "EthosUBackend.c": "int delegate(void) { return 1; }",
      "ethosu_driver.c": "int ethosu_invoke(void) { return 2; }",
      "fsl_clock.c": "int CLOCK_Init(void) { return 3; }",
    },
    ["-Wl,--defsym=text_size=1M"],
    { "libportable_kernels.a": ["op_add.cpp"], "libexecutorch_core.a": ["operator_registry.cpp"] },
  );

  it("is grouped by what users think in, and the parts sum to the whole", async () => {
    expect(build.linked, build.stderr).toBe(true);
    const report = await reportOf(build);
    const groupOf = (symbol: string) => report.items.find((item) => item.symbol.endsWith(symbol))?.group;
    expect(partsOf(report)).toEqual(usedOf(report));
    expect(report.items.find(({ symbol }) => symbol === "add")).toMatchObject({
      group: "Kernel: add",
      library: "libportable_kernels.a",
    });
    expect(
      [
        "main",
        "method_pool",
        "::registered_kernels_data",
        "delegate",
        "ethosu_invoke",
        "CLOCK_Init",
        "(.stack)",
        "_dtoa_r",
        "std::ostream::flush()",
      ].map(groupOf),
    ).toEqual([
      "Your code",
      "Pools",
      "ExecuTorch core",
      "Delegate: Ethos-U",
      "NPU driver",
      "SDK",
      "Stack",
      "C library",
      "C++ library",
    ]);
  });

  it("has each waste pointed out, with its size and its cause", async () => {
    const report = await reportOf(build);
    const advice = Object.fromEntries(report.advice.map((each) => [each.id, each]));
    expect(Object.keys(advice).sort()).toEqual([
      "exceptions",
      "float-printf",
      "iostream",
      "kernel-registry",
      "soft-double",
      "zeroed-load-image",
    ]);
    expect(advice.iostream!.message).toContain("main.cpp.obj needs std::");
    expect(advice.iostream!.size).toBeGreaterThan(50_000);
    expect(advice["kernel-registry"]!.size).toBe(24_000);
    expect(advice["zeroed-load-image"]).toMatchObject({
      size: 4096,
      message: expect.stringContaining("method_pool"),
    });
    expect(memorySummary(report)).toMatch(/cpp\.obj\)? needs std::.*which brings in \d{2,3},\d{3} B/);
  });

  it("gets its reference chain from lld's cross-reference table", async () => {
    const { folder } = linkProgram(
      {
        "main.c": "int a(void); int main(void) { return a(); }",
        "a.c": "extern char b[]; int a(void) { return b[1]; }",
        "b.c": "char b[500];",
      },
      [],
      { "libx.a": ["a.c", "b.c"] },
    );
    tool(folder, "ld.lld", "-Tapp.ld", "--cref", "-Map=lld.map", "main.c.obj", "libx.a");
    const { references } = await reportOf({ map: `${folder}/lld.map` }, { linkerScript: `${folder}/app.ld` });
    expect(references).toMatchObject([
      { object: "a.c.obj", neededBy: "main.c.obj", symbol: "a" },
      { object: "b.c.obj", neededBy: "libx.a(a.c.obj)", size: 500 },
    ]);
  });
});

describe("a lean program", () => {
  const build = linkProgram({ "main.c": "int main(void) { return 0; }" });

  it("gets no advice", async () => {
    expect((await reportOf(build)).advice).toEqual([]);
  });

  it("stays text and stays short in Markdown, whatever its report holds", async () => {
    const evil = "<img src=x> @team [a](https://e.test) | `` **b**\n# h ".repeat(30);
    const report = await reportOf({ ...build, baseline: { name: "base", report: await reportOf(build) } });
    const many = <Entry>(entry: Entry) => Array.from({ length: 500 }, () => entry);
    const owner = { region: evil, group: evil, library: evil, object: evil, symbol: evil };
    const markdown = memorySummary({
      ...report,
      map: evil,
      baseline: { name: evil, note: evil },
      regions: many({ ...report.regions[0]!, name: evil }),
      checks: many({ name: evil, rule: "max", limit: 1, actual: 2, status: "error" }),
      warnings: many(evil),
      advice: many({ id: evil, size: 1, message: evil, cure: evil }),
      references: many({ ...owner, neededBy: evil, size: 1 }),
      items: many({ ...owner, size: 1 }),
      changes: many({ ...owner, before: 1, after: 2 }),
    });
    const outsideCode = markdown.replace(/(?<!\\)(`+) .*? \1(?!`)/g, "").replace(/\\./g, "");
    expect(outsideCode).not.toMatch(/<img|@team|\]\(|https:\/\/|\*\*b|^# h/m);
    expect(markdown.length).toBeLessThan(100_000);
    expect(memoryDetails(report, 0)).toBe("");
  });
});
