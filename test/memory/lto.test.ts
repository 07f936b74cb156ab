import fs from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { readLtoSources } from "../../actions/formats/dwarf/lto-sources.ts";
import { Elf } from "../../actions/formats/elf.ts";
import { flatten } from "../../actions/formats/ranges.ts";
import type { MemoryReport } from "../../actions/report/document.ts";
import { linkProgram, partsOf, reportOf, usedOf } from "./link.ts";

const FILES = {
  "main.c": `#include "scale.h"
    int add(int), CLOCK_Init(int), a(int), b(int); volatile int i; const char* volatile shown;
    int main(void) { shown = "mine"; return scale(add(i)) + CLOCK_Init(i) + a(i) + b(i); }`,
  "scale.h": "static inline int scale(int x) { volatile int y = x; return y * y + y; }",
  "op_add.c": `extern const char* volatile shown; static volatile int sums[100];
    int add(int x) { shown = "a kernel's long complaint"; for (int k = 0; k < x; k++) sums[k] += sums[x] * k; return sums[x] / (double)x * 1.1; }`,
  "fsl_clock.c":
    "const int rates[64] = {1, 2}; __attribute__((noinline)) int CLOCK_Init(int x) { return rates[x]; }",
  "a/util.c": "static volatile char table[100]; int a(int i) { return table[i]; }",
  "b/util.c": "static volatile char table[200]; int b(int i) { return table[i]; }",
};
const link = (flags: string[], files = FILES) =>
  linkProgram(files, flags, { "libportable_kernels.a": ["op_add.c"] });
const ownersOf = ({ items }: MemoryReport, symbol: string) =>
  items.filter((item) => item.symbol === symbol).map(({ group, object, size }) => ({ group, object, size }));

describe.each([["-g"], ["-gdwarf-4"], ["-g1"]])("link-time optimisation with %s", (flag) => {
  const build = link(["-flto", flag]);

  it("leaves each byte with its own object", async () => {
    const report = await reportOf(build);
    expect(partsOf(report)).toEqual(usedOf(report));
    expect(fs.readFileSync(build.map, "utf8")).not.toMatch(/\.text\.add\b/);
    expect(ownersOf(report, "add")).toMatchObject([{ group: "Kernel: add", object: "op_add.c.obj" }]);
    expect(ownersOf(report, "add")[0]!.size).toBeGreaterThan(40);
    expect(ownersOf(report, "scale")).toEqual([]);
    expect(ownersOf(report, "CLOCK_Init")).toMatchObject([{ group: "SDK" }]);
    expect(ownersOf(report, "rates")).toEqual([{ group: "SDK", object: "fsl_clock.c.obj", size: 256 }]);
    expect(report.items.filter(({ group, size }) => group.includes("LTO") && size > 8)).toEqual([]);
  });
});

it("tells statics of one name apart", async () => {
  expect(ownersOf(await reportOf(link(["-flto", "-g"])), "table")).toMatchObject([
    { object: "b/util.c.obj", size: 200 },
    { object: "a/util.c.obj", size: 100 },
  ]);
});

it("gives a string to the function that holds its address", async () => {
  const report = await reportOf(link(["-flto", "-g", "-fno-inline"]));
  expect(ownersOf(report, "(strings)")).toEqual([
    { group: "Kernel: add", object: "op_add.c.obj", size: 26 },
    { group: "Your code", object: "main.c.obj", size: 5 },
  ]);
});

it("calls nothing the user's when there is no debug information", async () => {
  const report = await reportOf(link(["-flto"]));
  expect(ownersOf(report, "rates")).toMatchObject([{ group: "Unattributed (LTO)" }]);
});

it.each([[[]], [["-flto", "-g"]]])(
  "advises against doubles only in the user's own code, with %j",
  async (flags) => {
    expect((await reportOf(link(flags))).advice).toEqual([]);
    const files = {
      ...FILES,
      "op_add.c": "int add(int x) { return x; }",
      "b/util.c": "int b(int i) { return 1.1 / i; }",
    };
    expect((await reportOf(link(flags, files))).advice).toMatchObject([
      { id: "soft-double", message: expect.stringContaining("util.c.obj needs __aeabi_") },
    ]);
  },
);

it("survives damaged debug information", () => {
  const bytes = fs.readFileSync(link(["-flto", "-g"]).elf);
  const sections = new Elf(bytes, "").sections.filter(({ name }) => name.startsWith(".debug_"));
  const damage = fc.array(fc.tuple(fc.constantFrom(...sections), fc.nat(), fc.nat(255)), {
    minLength: 1,
    maxLength: 8,
  });
  fc.assert(
    fc.property(damage, (edits) => {
      const copy = Buffer.from(bytes);
      for (const [{ offset, size }, at, value] of edits) copy[offset + (at % size)] = value;
      expect(readLtoSources(new Elf(copy, "")).every(({ size }) => size >= 0)).toBe(true);
    }),
    { seed: 1, numRuns: 500 },
  );
});

it("flattens ranges so that each covered byte has one owner", () => {
  const range = fc.record({ address: fc.nat(40), size: fc.nat(20) });
  const bytesOf = (ranges: { address: number; size: number }[]) =>
    ranges.flatMap(({ address, size }) => Array.from({ length: size }, (_, index) => address + index));
  fc.assert(
    fc.property(fc.array(range), (ranges) => {
      expect(bytesOf(flatten(ranges))).toEqual([...new Set(bytesOf(ranges))].sort((a, b) => a - b));
    }),
    { seed: 1 },
  );
});
