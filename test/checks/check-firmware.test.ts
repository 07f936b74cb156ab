import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { UserError } from "../../actions/formats/errors.ts";
import { FINDING_IDS } from "../../actions/settings/checks.ts";
import { cli, cliJson } from "../support/cli.ts";
import { repoRoot, scratch } from "../support/files.ts";
import { buildTestFirmware } from "../support/firmware.ts";
import { capMemory } from "../support/memory-cap.ts";
import { ethosUDelegate } from "../support/pte.ts";
import { checkElf, link, model } from "./link.ts";

capMemory();

const faulty = link({ table: [], flags: ["-mfloat-abi=soft"] });
const check = ["check-firmware", "--board=imx93", "--elf", faulty];

test("an error fails the step, with its evidence, cure and page", async () => {
  const cwd = scratch();
  const { code, json, stderr } = await cliJson(check, { cwd });
  expect(code).toBe(1);
  expect(stderr).toContain("resource-table: The ELF has no .resource_table");
  expect(json.findings).toMatchObject([
    {
      id: "resource-table",
      severity: "error",
      cure: expect.stringContaining("Link"),
      docs: "docs/reference/findings/resource-table.md",
    },
    { id: "float-abi", severity: "warning" },
  ]);
  expect(JSON.parse(fs.readFileSync(path.join(cwd, "build/imx93/checks.json"), "utf8")).findings).toEqual(
    json.findings,
  );
});

test("a waived error is shown and does not fail; nor does a warning", async () => {
  const cwd = scratch({
    "et-cm33.yml": "version: 1\nboards:\n  imx93:\n    waive: Resource_Table, got-not-initialized,\n",
  });
  const { code, stdout, stderr } = await cli(check, { cwd });
  expect(code, stderr).toBe(0);
  expect(stdout).toContain("0 errors, 1 warning, 1 waived");
  expect(stdout).toContain("waived: resource-table");
  expect(stderr).toContain("got-not-initialised passes, so its waiver can go");
});

test.each([
  [[...check, "--waive=resource-tabel"], 'Did you mean "resource-table"?'],
  [[...check, "--bundle=x.zip"], "not both"],
  [["check-firmware"], 'Give "elf" or "bundle"'],
  [["check-firmware", "--elf", model()], "is not an ELF file"],
])("unusable input %# exits 2", async (args, message) => {
  const { code, stderr } = await cli(args);
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
});

test("with no board, what depends on one is not checked", async () => {
  const { json } = await cliJson(["check-firmware", "--elf", faulty]);
  expect(json.passed).not.toContain("segment-outside-memory");
  expect(json.notChecked).toContainEqual({ id: "segment-outside-memory", reason: 'No "board" was given.' });
});

test("a release of our real runner passes with its model, and judges a new one without a build", async () => {
  const { folder } = await buildTestFirmware();
  const packaged = await cliJson(["package-firmware", "--board=qemu", "--output-dir", folder]);
  expect(packaged.code, packaged.stderr).toBe(0);
  const bundle = ["check-firmware", "--bundle", packaged.json.bundle];
  const own = await cliJson(bundle);
  expect(own.json).toMatchObject({ board: "qemu", findings: [] });
  expect(own.json.passed).toEqual(
    expect.arrayContaining(["operator-missing", "pool-too-small", "data-not-initialised"]),
  );
  const next = await cliJson([...bundle, "--model", model({ operators: ["aten::exp.out"] })]);
  expect([next.code, next.json.findings[0].id]).toEqual([1, "operator-missing"]);
});

test("every finding has a page, and the index lists it", () => {
  const folder = path.join(repoRoot, "docs/reference/findings");
  expect(fs.readdirSync(folder).sort()).toEqual(["README.md", ...FINDING_IDS.map((id) => `${id}.md`)].sort());
  const index = fs.readFileSync(path.join(folder, "README.md"), "utf8");
  for (const id of FINDING_IDS) expect(index).toContain(`(${id}.md)`);
});

test("a corrupt ELF gives findings or a refusal, never a crash", () => {
  const net = model({ delegates: [ethosUDelegate()] });
  const elf = link({ descriptor: { delegates: ["EthosUBackend"] }, embed: { file: net } });
  const sound = fs.readFileSync(elf);
  const change = fc.tuple(fc.nat(sound.length - 1), fc.constantFrom(0, 1, 0x7f, 0x80, 0xff));
  let checked = 0;
  const property = fc.property(fc.array(change, { minLength: 1, maxLength: 12 }), (changes) => {
    const bytes = Buffer.from(sound);
    for (const [offset, value] of changes) bytes[offset] = value;
    fs.writeFileSync(elf, bytes);
    try {
      checkElf(elf, "imx93", [net]);
      checked++;
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
    }
  });
  fc.assert(property, { seed: 5, numRuns: 600 });
  expect(checked).toBeGreaterThan(100);
});
