import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import type { Descriptor } from "../../actions/formats/descriptor.ts";
import { scratch, writeTree } from "../support/files.ts";
import { ethosUDelegate, neutronDelegate, type ProgramSpec, writeModel } from "../support/pte.ts";
import { checkElf, type Firmware, LAYOUT, link, model, verdictOf } from "./link.ts";

const INTERFACE = "(float32[1], float32[1]) -> (float32[1])";
const place = (name: string, address: number) => ({
  name,
  sha256: "",
  address,
  size: 0x1000,
  interface: INTERFACE,
});
const app = (descriptor: Partial<Descriptor> = {}): Firmware => ({
  descriptor: { program: "app", models: [place("net", 0xc0000000)], ...descriptor },
});
const named = (name: string, spec: ProgramSpec) => writeModel(path.join(scratch(), `${name}.pte`), spec);
const u65 = model({ delegates: [ethosUDelegate({ scratchBytes: 4096 })] });

test.each<[string, string, Firmware, string, RegExp]>([
  [
    "model-mismatch",
    "a replacement with the same inputs and outputs",
    app(),
    model({ constants: [64] }),
    /^passed$/,
  ],
  [
    "model-mismatch",
    "another output",
    app(),
    model({ outputs: [{ shape: [12] }] }),
    /^error: net is .*-> \(float32\[12\]\), and .* as .*-> \(float32\[1\]\)/,
  ],
  [
    "model-mismatch",
    "another dtype",
    app(),
    model({ inputs: [{ dtype: "int8" }, {}] }),
    /^error: net is \(int8/,
  ],
  [
    "pool-too-small",
    "a replacement past its room",
    app(),
    model({ constants: [0x1000] }),
    /^error: .*model area has 4,096 B/,
  ],
  [
    "operator-missing",
    "a new operator",
    app(),
    model({ operators: ["aten::add.out"] }),
    /^error: net needs aten::add/,
  ],
  ["delegate-missing", "no NPU start-up", app(), u65, /^error: net needs the delegate/],
  [
    "layout-overlap",
    "scratch in DTCM",
    app({ layout: { ...LAYOUT, scratch: { address: 0x20010000, size: 4096 } } }),
    u65,
    /^error: The NPU cannot reach scratch/,
  ],
])("an app gets %s: %s", (id, _, firmware, file, verdict) => {
  expect(verdictOf(id, firmware, file)).toMatch(verdict);
});

test("an app's pools hold all its models at once", () => {
  const layout = { ...LAYOUT, planned: { address: 0xa8200000, size: 0x8000, above: 0 } };
  const firmware = app({ layout, models: [place("a", 0xc0000000), place("b", 0xc0001000)] });
  const [a, b] = ["a", "b"].map((name) => named(name, { plannedBuffers: [0x5000] })) as [string, string];
  expect(verdictOf("pool-too-small", firmware, a, b)).toMatch(/^error: a with b needs 40,960 B/);
  expect(verdictOf("pool-too-small", firmware, a)).toMatch(/^not checked: The pools also hold b/);
});

test("Neutron reads a model from flash only if it prefetches", () => {
  const inFlash = (compileSpecs: object) => {
    const delegate = neutronDelegate();
    const file = model({
      delegates: [{ ...delegate, compileSpecs: { ...delegate.compileSpecs, ...compileSpecs } }],
    });
    return verdictOf("layout-overlap", { board: "rt700", embed: { file } }, file);
  };
  expect(inFlash({})).toMatch(/^warning: The NPU is to read the embedded model .* from FLASH/);
  expect(inFlash({ fetch_constants_to_sram: "True" })).not.toContain("warning");
});

test("the float ABI is the board's", () => {
  const board = path.join(scratch(), "no-fpu");
  const cpuFlags = ["-mcpu=cortex-m33+nofp", "-mthumb", "-mfloat-abi=soft"];
  writeTree(board, { "board.json": JSON.stringify({ extends: "qemu", cpuFlags }) });
  expect(checkElf(link({ board: "qemu", flags: ["-mfloat-abi=soft"] }), board).passed).toContain("float-abi");
  expect(checkElf(link({ board: "qemu" }), board).findings).toMatchObject([
    { id: "float-abi", severity: "error" },
  ]);
});

test("a checks.json that is the user's stays", () => {
  const elf = link();
  const file = path.join(writeTree(path.dirname(elf), { "checks.json": "[]" }), "checks.json");
  expect(() => checkElf(elf, "imx93")).toThrow("checks.json was not written by et-cm33");
  expect(fs.readFileSync(file, "utf8")).toBe("[]");
});
