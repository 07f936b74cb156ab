import fs from "node:fs";
import fc from "fast-check";
import { expect, it } from "vitest";
import { demangle } from "../../actions/formats/demangle/demangle.ts";
import { Elf } from "../../actions/formats/elf.ts";
import { UserError } from "../../actions/formats/errors.ts";
import { readScriptRegions } from "../../actions/formats/map/linker-script.ts";
import { readMap } from "../../actions/formats/map/read.ts";
import { compareWith } from "../../actions/report/compare.ts";
import { gate } from "../../actions/report/gate.ts";
import { memorySummary } from "../../actions/report/render/markdown.ts";
import { type Build, measure } from "../../actions/memory/measure.ts";
import { parseMemoryReport, reportOf } from "../../actions/report/document.ts";
import { memoryText } from "../../actions/report/render/terminal.ts";
import { guessTraits, traitsFromElf } from "../../actions/memory/traits.ts";
import { budgetInput } from "../../actions/settings/budgets.ts";
import { parseInput } from "../../actions/settings/parse.ts";
import { fixture } from "../support/files.ts";
import { capMemory } from "../support/memory-cap.ts";
import { linkAssembly, partsOf, usedOf } from "./link.ts";
import { planLink } from "./random-link.ts";

capMemory();

const numRuns = Number(process.env.TEST_FUZZ_RUNS ?? 600);
const plan = planLink(3, "lld");
const built = linkAssembly(plan.script, plan.sources, "ld.lld");

/** Damages a text word by word, which gets past a reader's first checks more often than random bytes do. */
function damaged(text: string, separator = /(?<=\s)(?=\S)/) {
  const words = text.split(separator);
  const odd = fc.constantFrom(
    "",
    "\n",
    "0x0 ",
    "0xffffffffffffffff ",
    "ffffffff ",
    "-1,",
    "1e999,",
    "(",
    ")",
    "__proto__ ",
    "x".repeat(5000),
  );
  const edit = fc.tuple(
    fc.nat(words.length - 1),
    fc.oneof(odd, fc.constantFrom(...words), fc.string({ unit: "binary" })),
  );
  return fc.array(fc.noBias(edit), { minLength: 1, maxLength: 5 }).map((edits) => {
    const changed = [...words];
    for (const [index, word] of edits) changed[index] = word;
    return changed.join("");
  });
}

/** Every input is read or refused with a UserError, and some are read. */
function fuzz<Input>(inputs: fc.Arbitrary<Input>, read: (input: Input) => unknown) {
  let readable = 0;
  const property = fc.property(inputs, (input) => {
    try {
      read(input);
      readable++;
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
    }
  });
  fc.assert(property, { seed: 33, numRuns, endOnFailure: true });
  expect(readable).toBeGreaterThan(numRuns / 100);
}

function mapOnly(content: string | Buffer): Build {
  const map = readMap(Buffer.from(content), "map");
  return { mapFile: "app.map", map, traits: guessTraits(map) };
}

/** Whatever is read must add up, render, and serve as a baseline. */
function examine(build: Build) {
  const measured = reportOf(measure({ region: build.map.linker === "lld" ? plan.regions : [] }, build));
  const report = { ...measured, ...gate(measured, []) };
  expect(partsOf(report)).toEqual(usedOf(report));
  const stored = Buffer.from(JSON.stringify(report));
  expect(() => parseMemoryReport(stored, "report")).not.toThrow();
  expect(memoryText(report) + memorySummary(report)).not.toMatch(/NaN|undefined/);
  return report;
}

const sample = fs.readFileSync(fixture("memory/sample.map"), "utf8");

it("maps of ld", () => fuzz(damaged(sample), (text) => examine(mapOnly(text))));

it("maps of lld", () => fuzz(damaged(fs.readFileSync(built.map, "utf8")), (text) => examine(mapOnly(text))));

// A reader that is quadratic in any of these does not come back.
it.each([
  [
    "a long run of spaces",
    () =>
      sample.replace("0x00000000\n*default*", `0x0${" ".repeat(1e6)}1\nFLASH 0x8000000 0x10000\n*default*`),
  ],
  ["a long name", () => sample.replace(" sinl", ` ${"a.1".repeat(3e5)}`)],
  ["a long path", () => sample.replace("linker stubs", `${"(".repeat(1e6)})`)],
  [
    "many sections at address 0",
    () => sample.replace("OUTPUT(", `${".x 0x0 0x8\n .x 0x0 0x8 a.o\n".repeat(3e4)}OUTPUT(`),
  ],
])("a map with %s", (_, make) => {
  expect(usedOf(examine(mapOnly(make()))).FLASH).toBe(0x180);
});

it("ELF files", () => {
  const bytes = fs.readFileSync(built.elf);
  const build = mapOnly(fs.readFileSync(built.map));
  // The headers are at the start of the file, and the tables at its end.
  const place = fc.oneof(
    fc.nat(300),
    fc.nat(2000).map((back) => bytes.length - 1 - back),
  );
  fuzz(fc.array(fc.noBias(fc.tuple(place, fc.nat(255))), { minLength: 1, maxLength: 8 }), (edits) => {
    const copy = Buffer.from(bytes);
    for (const [offset, value] of edits) copy[offset] = value;
    const elf = new Elf(copy, "app.elf");
    expect(elf.attributes?.architecture).not.toBe("");
    for (const section of elf.sections)
      expect(elf.sectionBytes(section).length).toBe(section.hasContents ? section.size : 0);
    for (const symbol of elf.symbols) elf.wordAt(symbol.address);
    examine({ ...build, elf, elfFile: "app.elf", traits: traitsFromElf(build.map, elf) });
  });
});

it("reports", () => {
  const report = examine(mapOnly(sample));
  fuzz(damaged(JSON.stringify(report), /(?<=[:,])/), (text) => {
    const other = parseMemoryReport(Buffer.from(text), "report");
    memorySummary(compareWith(other, { name: "base", report }));
    memorySummary(compareWith(report, { name: "base", report: other }));
  });
});

it("linker scripts", () => fuzz(damaged(plan.script), (text) => readScriptRegions(text, "script")));

it("budgets", () =>
  fuzz(damaged("ITCM = 120 KiB\nDTCM: { max: 90 %, max-growth: 0x100 }"), (text) =>
    parseInput(budgetInput, text, "", ""),
  ));

it("mangled names", () =>
  fuzz(
    damaged(
      "_ZZN2et3runIfJiPKcEXadL_Z1gvEEEEDTclfp_EERSt6vectorIT_SaIS5_EEDpT0_ENKUlM1AFviEE_clEA3_i",
      /(?:)/,
    ),
    (name) => {
      expect(demangle(name).length).toBeLessThan(1e6);
    },
  ));
