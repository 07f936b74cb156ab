import fs from "node:fs";
import path from "node:path";
import { Ajv } from "ajv";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { parseConfig } from "../../actions/config/config-file.ts";
import { UserError } from "../../actions/formats/errors.ts";
import { allSettings } from "../../actions/settings/all.ts";
import { resolveInputs } from "../../actions/steps/resolve.ts";
import { configSchema } from "../../scripts/lib/generated/config-schema.ts";
import { fixture, scratch } from "../support/files.ts";
import { capMemory } from "../support/memory-cap.ts";

capMemory();

/** The settings that a file and some inputs give. */
async function resolve(content: string | Uint8Array, inputs: Record<string, string> = {}): Promise<any> {
  const folder = scratch({ "project/et-cm33.yml": content });
  const typed: Record<string, string> = { config: path.join(folder, "project/et-cm33.yml"), ...inputs };
  const values = await resolveInputs({ inputs: allSettings } as any, (name) => typed[name]);
  return JSON.parse(JSON.stringify({ ...values, board: (values.board as any)?.id }).replaceAll(folder, ""));
}

const sample = fs.readFileSync(fixture("config/version-1.yml"), "utf8");

describe("precedence", () => {
  const file = "toolchain: 13.3\nmultilib: all\nboards:\n  imx93:\n    toolchain: 14.30\n  rt700:\n";

  it("is input, board section, top level, default", async () => {
    expect((await resolve(file, { board: "imx93", toolchain: "system" })).toolchain).toBe("system");
    expect(await resolve(file, { board: "FRDM-IMX93", toolchain: " " })).toMatchObject({
      toolchain: "14.30",
      multilib: "all",
      cache: true,
    });
    expect((await resolve(file, { board: "rt700" })).toolchain).toBe("13.3");
  });

  it("lets a false input beat a true file", async () => {
    expect((await resolve("fresh: true", { fresh: "false" })).fresh).toBe(false);
  });

  it("lets the higher of two ways to say a thing drop the lower", async () => {
    expect(await resolve("script: a.py", { model: "b.pte" })).toHaveProperty("script", []);
    expect(await resolve("toolchain-url: a.zip", { toolchain: "system" })).not.toHaveProperty("toolchainUrl");
    expect(await resolve("script: a.py\nmodel: b.pte")).toMatchObject({
      script: [{ file: "/project/a.py" }],
      model: ["/project/b.pte"],
    });
  });

  it("lets a ref drop a lower checkout and the reverse, and keeps a fork's URL", async () => {
    const fork = "http://127.0.0.1/me/executorch";
    expect(await resolve("source: executorch", { ref: "v1.3.1" })).not.toHaveProperty("source");
    expect(await resolve("ref: v1.3.1", { source: "executorch" })).not.toHaveProperty("ref");
    expect(await resolve(`source: ${fork}`, { ref: "fix" })).toMatchObject({ source: fork, ref: "fix" });
    expect(await resolve("ref: fix", { source: fork })).toMatchObject({ source: fork, ref: "fix" });
  });

  it("takes the only board that is listed, and does not guess among several", async () => {
    expect((await resolve("boards:\n  mps2-an505:\n")).board).toBe("qemu");
    await expect(resolve(file)).rejects.toThrow('Set "board" to one of: imx93, rt700.');
  });

  it("takes paths in the file from the file, and inputs from the working folder", async () => {
    expect((await resolve(sample, { board: "rt700" })).model).toEqual([
      "/project/models/keywords-neutron.pte",
    ]);
    expect(
      (await resolve(sample, { board: "rt700", model: "a.pte,\r\n\r\n# old\n- b c.pte" })).model,
    ).toEqual([path.resolve("a.pte"), path.resolve("b c.pte")]);
  });
});

describe("a file as editors save it", () => {
  it.each([
    ["CRLF", sample.replaceAll("\n", "\r\n")],
    ["a BOM", `\ufeff${sample}`],
    ["UTF-16", Buffer.from(`\ufeff${sample}`, "utf16le")],
    ["a document marker", `---\n${sample}`],
    ["no-break spaces", sample.replaceAll(" ", "\u00a0")],
    ["a Markdown fence", `\`\`\`yaml\n${sample}\`\`\`\n`],
    ["no version", sample.replace("version: 1\n", "")],
    ["a size typed otherwise", sample.replace("64KiB", "64 kB")],
    ["a hexadecimal size", sample.replace("64KiB", "0x10000")],
  ])("with %s", async (_, variant) => {
    const meaning = async (text: string | Uint8Array) =>
      JSON.stringify(await resolve(text, { board: "imx93" }));
    expect(await meaning(variant)).toBe(await meaning(sample));
  });
});

it('takes null as unset, and "null" in quotes as a word', () => {
  const { shared } = parseConfig('reject: "null"\nexpect: null\npreset: ~', "et-cm33.yml");
  expect(shared).toEqual({ reject: [expect.objectContaining({ source: "null" })] });
});

describe("a bad file", () => {
  it.each([
    ["version: 1\nmodle: a.pte", /et-cm33.yml:2: Unknown key "modle". Did you mean "model"\?/],
    ["boards:\n  qemu:\n    Toolchain: system", /:3: Unknown key "Toolchain". Did you mean "toolchain"\?/],
    ["boards:\n  imx39: {}", /:2: Unknown board "imx39"/],
    ["boards:\n  qemu: {}\n  mps2-an505: {}", /:3: .* already listed/],
    ["boards: [qemu]", /:1: boards must hold "key: value" lines/],
    ["model:a.pte", /a space after each colon/],
    ["version: 2", /reads version 1. Upgrade/],
    ["cache: maybe", /:1: cache: "maybe" is neither true nor false/],
    ["toolchain: [a, b]", /toolchain: Give one value/],
    ["git-token: abc", /is a secret and does not belong in a file/],
    ["model: a\nmodel: b", /:2: This is not valid YAML/],
    ["boards:\n\tqemu:", /:2: This is not valid YAML. Tabs/],
    ["model: *.pte", /not valid YAML/],
  ])("%j", (text, message) => {
    expect(() => parseConfig(text, "et-cm33.yml")).toThrow(message);
  });

  it("is only ever refused with a message", () => {
    const edit = fc.tuple(
      fc.nat(sample.length),
      fc.nat(12),
      fc.constantFrom(..."{}[]:,-&*!|>#%?\n\t '\"", "<<: ", "__proto__: ", "- ", ""),
    );
    const property = fc.property(fc.array(edit, { maxLength: 4 }), (edits) => {
      const text = edits.reduce(
        (now, [at, cut, put]) => now.slice(0, at) + put + now.slice(at + cut),
        sample,
      );
      try {
        expect(parseConfig(text, "et-cm33.yml").boards.size).toBeLessThanOrEqual(2);
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
      }
    });
    fc.assert(property, { seed: 1, numRuns: 1500 });
  });
});

it("the JSON Schema accepts the sample and refuses a misspelt key", () => {
  const validate = new Ajv({ allowUnionTypes: true }).compile(JSON.parse(configSchema()));
  expect(validate({ ...parse(sample), toolchain: 14.2, cache: false }), JSON.stringify(validate.errors)).toBe(
    true,
  );
  expect(validate(parse(sample.replace("budgets", "budgest")))).toBe(false);
});
