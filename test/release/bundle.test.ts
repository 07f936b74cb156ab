import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { strToU8, zipSync } from "fflate";
import { expect, test } from "vitest";
import { UserError } from "../../actions/formats/errors.ts";
import { openBundle, parseBundle } from "../../actions/release/bundle.ts";
import { scratch } from "../support/files.ts";
import { capMemory } from "../support/memory-cap.ts";

capMemory();

/** Version 1 as it was first released. Every later et-cm33 has to read this. */
const MANIFEST = {
  schemaVersion: 1,
  name: "app",
  version: "v1",
  variant: "imx93",
  board: "imx93",
  source: {},
  packagedBy: "et-cm33 1.0.0",
  files: { elf: "app.elf", models: ["models/a.pte"] },
};

function contents(manifest: object = {}) {
  const files = {
    "app.elf": "elf",
    "models/a.pte": "model",
    "manifest.json": JSON.stringify({ ...MANIFEST, ...manifest }),
  };
  const lines = Object.entries(files).map(
    ([name, text]) => `${createHash("sha256").update(text).digest("hex")}  ${name}\n`,
  );
  return { ...files, SHA256SUMS: lines.join("") };
}

function zip(files: Record<string, string | undefined>) {
  return zipSync(
    Object.fromEntries(
      Object.entries(files).flatMap(([name, text]) => (text === undefined ? [] : [[name, strToU8(text)]])),
    ),
  );
}

test("a version 1 bundle opens, also unpacked, with later fields and a file manager's litter", async () => {
  const files = { ...contents({ addedLater: true }), "models/.DS_Store": "" };
  for (const source of [scratch(files), path.join(scratch({ "a.zip": zip(files) }), "a.zip")]) {
    const { board, elf, models } = await openBundle(source);
    expect([board?.id, ...[elf, ...models].map((file) => fs.readFileSync(file, "utf8"))]).toEqual([
      "imx93",
      "elf",
      "model",
    ]);
  }
});

test.each([
  ["app.elf does not match its checksum", { ...contents(), "app.elf": "other" }],
  ["models/a.pte is missing", { ...contents(), "models/a.pte": undefined }],
  ["models/a.json is not in SHA256SUMS", { ...contents(), "models/a.json": "{}" }],
  ["is not in SHA256SUMS", { ...contents(), SHA256SUMS: "" }],
  ["has no SHA256SUMS", { ...contents(), SHA256SUMS: undefined }],
  ["Name the app.zip inside it", { "app.zip": "" }],
  ["outside its folder", { ...contents(), "../x": "" }],
  ["outside its folder", { ...contents(), "/x": "" }],
  ["outside its folder", { ...contents(), "C:\\x": "" }],
  ["both a file and a folder", { ...contents(), "app.elf/x": "" }],
  ['"files.elf" is missing or wrong', contents({ files: { elf: "../app.elf", models: [] } })],
  ["lacks other.elf", contents({ files: { elf: "other.elf", models: [] } })],
  ["Upgrade et-cm33", contents({ schemaVersion: 2 })],
])("refused: %s", (message, files) => {
  expect(() => parseBundle(zip(files), "a.zip")).toThrow(message);
});

test("a damaged archive is refused, or still gives the very same files", () => {
  const whole = zip(contents());
  const { files } = parseBundle(whole, "a.zip");
  const edits = fc.array(fc.tuple(fc.nat(whole.length - 1), fc.nat(255)), { maxLength: 4 });
  fc.assert(
    fc.property(edits, fc.option(fc.nat(whole.length), { freq: 2, nil: undefined }), (changes, length) => {
      const bytes = whole.slice();
      for (const [offset, value] of changes) bytes[offset] = value;
      try {
        const opened = parseBundle(bytes.subarray(0, length), "a.zip");
        for (const name of ["app.elf", "models/a.pte", "manifest.json"])
          expect(opened.files.get(name)).toEqual(files.get(name));
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
      }
    }),
    { seed: 1, numRuns: 1500 },
  );
});
