import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { describe, expect, it, vi } from "vitest";
import { listFiles } from "../../actions/host/files.ts";
import { applyPatches, type PatchOptions } from "../../actions/patching/apply.ts";
import { loadPatches } from "../../actions/patching/load.ts";
import { LINKER_SCRIPT, linkerScript, LOG_HEADER, logHeader } from "../sdk/upstream.ts";
import { cli, cliJson } from "../support/cli.ts";
import { scratch, writeTree } from "../support/files.ts";

const BOTH = ["imx93-got", "ethosu-trace-log"];
const crlf = (text: string) => text.replaceAll("\n", "\r\n");
const read = (root: string, name: string) => fs.readFileSync(path.join(root, name), "latin1");
const snapshot = (root: string) =>
  Object.fromEntries(listFiles(root).map((name) => [name, read(root, name)]));
const sdk = (files: Record<string, string> = {}) =>
  scratch({
    "cmake/toolchain/armgcc.cmake": "",
    [LINKER_SCRIPT]: linkerScript,
    [LOG_HEADER]: logHeader,
    ...files,
  });
const change = (name: string, from: string, to: string) =>
  `--- a/${name}\n+++ b/${name}\n@@ -1,3 +1,3 @@\n one\n-${from}\n+${to}\n three\n`;

async function apply(
  root: string,
  items: string[],
  diffs: Record<string, string | Buffer> = {},
  options?: PatchOptions,
) {
  const base = scratch(diffs);
  const result = await applyPatches(root, await loadPatches(items.map((text) => ({ text, base }))), options);
  return result.patches.map(({ status }) => status);
}

describe("built-in patches", () => {
  it.each([
    ["LF", (text: string) => text],
    ["CRLF", crlf],
    ["mixed endings", (text: string) => text.replace("\n", "\r\n")],
    [
      "another layout",
      (text: string) => `/* © */\n${text.replace("*(.data*)", "*(.data .data.*)").replace(/^ +/gm, "\t")}`,
    ],
  ])("apply once and revert to the byte, with %s", async (name, style) => {
    const root = sdk({ [LINKER_SCRIPT]: style(linkerScript), [LOG_HEADER]: style(logHeader) });
    const before = snapshot(root);
    expect(await apply(root, BOTH, {}, { dryRun: true })).toEqual(["applied", "applied"]);
    expect(snapshot(root)).toEqual(before);
    await apply(root, BOTH);
    const after = snapshot(root);
    expect(after[LINKER_SCRIPT]).toMatch(/\*\(\.got\)\s+\*\(\.got\.plt\)\s+__data_end__/);
    if (name === "CRLF") expect(after[LINKER_SCRIPT]! + after[LOG_HEADER]).not.toMatch(/[^\r]\n/);
    expect(await apply(root, BOTH)).toEqual(["already applied", "already applied"]);
    expect(snapshot(root)).toEqual(after);
    expect(await apply(root, BOTH, {}, { revert: true })).toEqual(["reverted", "reverted"]);
    expect(await apply(root, BOTH, {}, { revert: true })).toEqual(["not applied", "not applied"]);
    expect(snapshot(root)).toEqual(before);
  });

  it("send the driver's four levels to the hook, as far as the severity goes", async () => {
    const root = sdk({
      "use.c": `#include "${LOG_HEADER}"\nvoid f(void) { LOG_ERR("e%d", 1); LOG_WARN("w"); LOG_INFO("i"); LOG_DEBUG("d" DEBUG_ONLY); }`,
    });
    await apply(root, ["ethosu-trace-log"]);
    const compiled = (...flags: string[]) =>
      execFileSync("arm-none-eabi-gcc", ["-Os", "-Werror", "-Wall", "-S", "-o-", ...flags, "use.c"], {
        cwd: root,
        encoding: "utf8",
      });
    // A level that is off is not compiled: the real driver has a PRIu64 there that some C libraries lack.
    expect(compiled()).toContain("ethosu_trace_log");
    expect(compiled().match(/[EWID]: /g)).toEqual(["E: ", "W: ", "I: "]);
    expect(compiled("-DETHOSU_TRACE_SEVERITY=3", '-DDEBUG_ONLY=""').match(/[EWID]: /g)).toHaveLength(4);
  });

  it("count the same fix by other hands as made", async () => {
    const root = sdk({
      [LINKER_SCRIPT]: linkerScript.replace("    __data_end__", "*(.got)\n*(.got.plt)\n__data_end__"),
      [LOG_HEADER]: logHeader.replaceAll("uart", "ethosu_trace_log"),
    });
    const before = snapshot(root);
    expect(await apply(root, BOTH)).toEqual(["already applied", "already applied"]);
    await expect(apply(root, BOTH, {}, { revert: true })).rejects.toThrow("Something else made the change");
    expect(snapshot(root)).toEqual(before);
  });

  it("do not count a GOT that start-up code would not copy", async () => {
    const root = sdk({
      [LINKER_SCRIPT]: linkerScript.replace("__data_end__ = .;", "__data_end__ = .; *(.got)"),
    });
    expect(await apply(root, ["imx93-got"])).toEqual(["applied"]);
  });

  it("name the file and the place of a missing anchor, and change nothing", async () => {
    const root = sdk({ [LINKER_SCRIPT]: linkerScript.replaceAll("__data_end__", "_edata") });
    const before = snapshot(root);
    await expect(apply(root, BOTH.toReversed())).rejects.toThrow(
      /MIMX9352xxxxM_ram.ld: __data_end__.* the .data section at line 12/,
    );
    expect(snapshot(root)).toEqual(before);
  });
});

describe("users' diffs", () => {
  const text = "one\ntwo\nthree\n";

  it("apply a format-patch series that overlaps itself, adds, renames and deletes, and take it back", async () => {
    const original = { "a.c": text, "old name.c": "kept\n", "gone.c": "gone\n" };
    const work = scratch(original);
    const git = (...args: string[]) =>
      execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], {
        cwd: work,
        encoding: "utf8",
      });
    const commit = (files: Record<string, string>) => {
      writeTree(work, files);
      git("add", "-A");
      git("commit", "-qm", "Change");
    };
    git("init", "-q");
    commit({});
    commit({ "a.c": "one\n2\nthree\n", "new/é.c": "new\n", "data.bin": "\0\r\n\x01" });
    git("mv", "old name.c", "new name.c");
    git("rm", "-q", "gone.c");
    commit({ "a.c": "one\nII\nthree\n", "new/é.c": "newer\n" });
    const series = scratch({ "all.mbox": git("format-patch", "--stdout", "-2") });
    git("format-patch", "--cover-letter", "-2", "-o", series);
    fs.rmSync(path.join(work, ".git"), { recursive: true });

    for (const item of [series, path.join(series, "all.mbox"), path.join(series, "000*.patch")]) {
      const root = scratch(original);
      await apply(root, [path.join(series, "0001*")]);
      expect(await apply(root, [item])).toEqual(["already applied", "applied"]);
      expect(await apply(root, [item])).toEqual(["already applied", "already applied"]);
      expect(snapshot(root)).toEqual(snapshot(work));
      await apply(root, [item], {}, { revert: true });
      expect(snapshot(root)).toEqual(original);
    }
  });

  const diff = change("components/x.c", "two", "2");
  it.each([
    ["CRLF", crlf(diff)],
    ["UTF-16", Buffer.from(`\ufeff${crlf(diff)}`, "utf16le")],
    ["no last line break", diff.trimEnd()],
    ["paths from the workspace", change("mcuxsdk/components/x.c", "two", "2")],
    ["paths from a project's repository", change("x.c", "two", "2")],
    ["no prefixes", diff.replace(/ [ab]\//g, " ")],
    ["diff -ru prefixes", diff.replace(" a/", " sdk.orig/").replace(" b/", " sdk/")],
  ])("take a diff with %s, and keep the file's CRLF", async (_, content) => {
    const root = scratch({ "components/x.c": crlf(text) });
    await apply(root, ["p.diff"], { "p.diff": content });
    expect(snapshot(root)).toEqual({ "components/x.c": crlf("one\n2\nthree\n") });
  });

  it("tell look-alike passages apart", async () => {
    const passage = (middle: string) => `pad\none\n${middle}\nthree\npad\n`;
    const diffs = { "p.diff": change("x.c", "two", "2").replace("-1,3 +1,3", "-2,3 +2,3") };
    for (const other of ["2", "two"]) {
      const root = scratch({ "x.c": passage("two") + passage(other) });
      expect(await apply(root, ["p.diff"], diffs)).toEqual(["applied"]);
      expect(await apply(root, ["p.diff"], diffs)).toEqual(["already applied"]);
      expect(read(root, "x.c")).toBe(passage("2") + passage(other));
    }
  });

  const create = (name: string) => `--- /dev/null\n+++ ${name}\n@@ -0,0 +1 @@\n+x\n`;
  it.each([
    [change("x.c", "other", "2"), "the lines at x.c:1 are not what it expects"],
    [change("y.c", "two", "2"), "y.c: No such file"],
    [change("x.c", "two", "2").slice(0, -12), "is damaged"],
    ["hello\n", "is not a unified diff"],
    [create("b/../escaped"), "not a plain path"],
    [create("b/.git/hooks/x"), "not a plain path"],
    [create("b/link/escaped"), "is a symbolic link"],
    [`diff --git a/l b/l\nnew file mode 120000\n${create("b/l")}`, "changes a symbolic link"],
  ])("refuse %j, and change nothing", async (content, message) => {
    const parent = scratch({ "outside/kept": "" });
    const root = writeTree(path.join(parent, "tree"), { "x.c": text, "good.c": text });
    fs.symlinkSync("../outside", path.join(root, "link"));
    const before = listFiles(parent);
    const diffs = { "1.diff": change("good.c", "two", "2"), "2.diff": content };
    await expect(apply(root, ["."], diffs)).rejects.toThrow(message);
    expect([listFiles(parent), read(root, "good.c")]).toEqual([before, text]);
  });

  it("leave a hard link's other name alone, and keep a script executable", async () => {
    const root = scratch({ original: text });
    fs.chmodSync(path.join(root, "original"), 0o755);
    fs.linkSync(path.join(root, "original"), path.join(root, "x.sh"));
    await apply(root, ["p.diff"], { "p.diff": change("x.sh", "two", "2") });
    expect(snapshot(root)).toEqual({ original: text, "x.sh": "one\n2\nthree\n" });
    expect(fs.statSync(path.join(root, "x.sh")).mode & 0o777).toBe(0o755);
  });

  it.each([1, 2])("recover when the disk fails %i times between two files", async (failures) => {
    const root = scratch({ "a.c": text, "b.c": text });
    const diffs = { "p.diff": change("a.c", "two", "2") + change("b.c", "two", "2") };
    const { renameSync } = fs;
    let renames = 0;
    // The journal and one file get through. A second failure also stops the way back, as a kill would.
    const spy = vi.spyOn(fs, "renameSync").mockImplementation((from, to) => {
      if (++renames > 2 && renames <= 2 + failures) throw new Error("disk full");
      renameSync(from, to);
    });
    await expect(apply(root, ["p.diff"], diffs)).rejects.toThrow("disk full");
    spy.mockRestore();
    expect(read(root, "a.c") === read(root, "b.c")).toBe(failures === 1);
    expect(await apply(root, ["p.diff"], diffs)).toEqual(["applied"]);
    expect(snapshot(root)).toEqual({ "a.c": "one\n2\nthree\n", "b.c": "one\n2\nthree\n" });
  });

  it("have a digest that follows the change, and not its mail or line endings", async () => {
    const mail = `From ${"a".repeat(40)} Mon Sep 17 00:00:00 2001\nSubject: [PATCH] x\n\n---\n${diff}-- \n2.39.5\n\n`;
    const base = scratch({
      "1.diff": diff,
      "2.diff": crlf(diff),
      "3.diff": mail,
      "4.diff": diff.replace("+2", "+3"),
    });
    const digests = (await loadPatches([{ text: ".", base }])).map(({ sha256 }) => sha256);
    expect(digests.map((digest) => digests.indexOf(digest))).toEqual([0, 0, 0, 3]);
  });
});

it("apply-patches takes the board's patches by default, paths from et-cm33.yml, and explains a typo", async () => {
  const root = sdk({ "x.c": "one\ntwo\nthree\n" });
  const env = { SdkRootDirPath: root };
  expect((await cliJson(["apply-patches", "--board", "imx93"], { env })).json.files).toEqual([
    LINKER_SCRIPT,
    LOG_HEADER,
  ]);

  const project = scratch({
    "et-cm33.yml": "version: 1\npatches: [IMX93-GOT, fixes]\n",
    "fixes/x.patch": change("x.c", "two", "2"),
  });
  const { stdout } = await cli(["apply-patches", "--config", path.join(project, "et-cm33.yml")], { env });
  expect(stdout).toContain("imx93-got: already applied\nx.patch: applied");

  const typo = await cli(["apply-patches", "--patches", "imx93_got"], { env });
  expect([typo.code, typo.stderr]).toEqual([2, expect.stringContaining('Did you mean "imx93-got"?')]);
});
