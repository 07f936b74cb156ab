import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { listFiles } from "../../actions/host/files.ts";
import { sha256 } from "../../actions/host/hash.ts";
import { Outputs } from "../../actions/host/outputs/outputs.ts";
import { scratch, writeTree } from "../support/files.ts";

const read = (...parts: string[]) => fs.readFileSync(path.join(...parts), "utf8");
const fill = (files: Record<string, string>) => async (folder: string) => void writeTree(folder, files);

test("a later step replaces and removes what an earlier one wrote", () => {
  const folder = path.join(scratch(), "not/yet/there");
  new Outputs(folder).write("models/a.pte", "one");
  expect(read(new Outputs(folder).write("models/a.pte", "two"))).toBe("two");
  new Outputs(folder).remove("models/a.pte", "absent.json");
  expect(fs.readdirSync(path.join(folder, "models"))).toEqual([]);
});

test.each([
  ["a file", (file: string) => fs.writeFileSync(file, "mine")],
  ["a folder", (file: string) => writeTree(file, { "notes.txt": "mine" })],
  ["a dangling link", (file: string) => fs.symlinkSync("nowhere", file)],
])("%s of the user's is neither replaced nor removed", (_, make) => {
  const outputs = new Outputs(scratch());
  make(path.join(outputs.folder, "run.json"));
  const before = listFiles(outputs.folder);
  expect(() => outputs.write("run.json", "ours")).toThrow(
    /run\.json was not written by et-cm33.*"output-dir"/,
  );
  expect(() => outputs.remove("run.json")).toThrow(/run\.json/);
  expect(listFiles(outputs.folder)).toEqual(before);
});

test("a file that the user has edited is theirs, and the others still go", () => {
  const outputs = new Outputs(scratch());
  fs.appendFileSync(outputs.write("a", "ours"), " and mine");
  const other = outputs.write("b", "ours");
  expect(() => outputs.remove("a", "b")).toThrow(/a has changed since/);
  expect([read(outputs.folder, "a"), fs.existsSync(other)]).toEqual(["ours and mine", false]);
});

test("the user's file does not become ours by holding the bytes that we would write", () => {
  const outputs = new Outputs(scratch({ "a.pte": "same" }));
  outputs.write("a.pte", "same");
  expect(() => outputs.write("a.pte", "other")).toThrow(/not written by/);
});

test("an input is never an output, even if we wrote it and it is named through a link", async () => {
  const folder = scratch();
  await new Outputs(folder).replaceFolder("package", fill({ "lib/a": "ours" }));
  const link = path.join(scratch(), "link");
  fs.symlinkSync(path.join(folder, "package/lib"), link);
  const outputs = new Outputs(folder, [path.join(link, "a"), undefined]);
  expect(() => outputs.write("package/lib/a", "new")).toThrow(/is an input/);
  await expect(outputs.replaceFolder("package", fill({}))).rejects.toThrow(
    /holds .*lib\/a, which is an input/,
  );
  outputs.withdraw(() => true);
  expect(read(link, "a")).toBe("ours");
});

test("a folder is replaced whole, unless the user has put a file in it", async () => {
  const outputs = new Outputs(scratch());
  await outputs.replaceFolder("package", fill({ old: "1" }));
  const folder = await outputs.replaceFolder("package", fill({ new: "2" }));
  expect(listFiles(folder)).toEqual(["new"]);
  writeTree(folder, { ".git/HEAD": "mine" });
  await expect(outputs.replaceFolder("package", fill({}))).rejects.toThrow(/package\/\.git\/HEAD/);
});

test("only our own work folder is used or emptied", () => {
  const theirs = new Outputs(scratch({ ".build/cmake/notes.txt": "mine" }));
  expect(() => theirs.workFolder(".build", { empty: true })).toThrow(/notes\.txt/);
  const ours = new Outputs(scratch());
  const folder = writeTree(ours.workFolder(".build", { empty: false }), { "a.o": "" });
  expect(fs.readdirSync(ours.workFolder(".build", { empty: false }))).toContain("a.o");
  expect(fs.readdirSync(ours.workFolder(".build", { empty: true }))).not.toContain("a.o");
  expect(folder).toBe(fs.realpathSync(path.join(ours.folder, ".build")));
});

test("the ledger stays small, and still knows the latest file", async () => {
  const outputs = new Outputs(scratch());
  const ledger = path.join(outputs.folder, ".et-cm33-outputs");
  fs.writeFileSync(ledger, Array.from({ length: 6000 }, (_, n) => `${sha256(`${n}`)}  a\n`).join(""));
  writeTree(outputs.folder, { a: "5999" });
  outputs.write("b", "new");
  outputs.write("a", "new");
  expect(read(ledger).trim().split("\n")).toHaveLength(3);
});

test("with no record, a file that looks like ours is still the user's", () => {
  const folder = scratch({ "run.log": "===== firmware: Verdict: pass =====\n" });
  expect(() => new Outputs(folder).remove("run.log")).toThrow("was not written by et-cm33");
  expect(listFiles(folder)).toEqual(["run.log"]);
});
