import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { setLogSink } from "../../actions/host/log.ts";
import { provideWatched } from "../../actions/model/script-inputs.ts";
import { fixture, repoRoot, scratch, writeTree } from "../support/files.ts";

setLogSink({ line() {}, annotate() {} });
beforeEach(() => void vi.stubEnv("ET_CM33_CACHE", scratch()));
afterEach(() => void vi.unstubAllEnvs());

/** Whether the script had to run. */
async function runs(base: string, meanwhile = () => {}) {
  const build = async () => {
    const env = { ...process.env, PYTHONPATH: path.join(repoRoot, "python") };
    const args = [fixture("model/watch_script.py"), path.join(base, "model.py")];
    const inputs = JSON.parse(execFileSync(process.env.TEST_EXPORT_PYTHON!, args, { env }).toString());
    meanwhile();
    return inputs;
  };
  const entry = await provideWatched(
    { kind: "model", label: "m", key: {}, base, build },
    { cache: false, fresh: false },
  );
  return entry.origin === "built";
}

test.each<[string, string, Record<string, string>]>([
  ["a local module", "import parts.net", { "parts/net.py": "size = 2" }],
  ["a weight file", "open('data/' + 'w.bin').read()", { "data/w.bin": "other" }],
  [
    "a file that only native code opens",
    "import sqlite3\nw = f'data/w.{\"bin\"}'\nsqlite3.connect(w)",
    { "data/w.bin": "" },
  ],
  ["a file that was not there", "import os\nos.path.isfile('new' + str(1))", { new1: "" }],
  ["a file that pathlib looked for", "from pathlib import Path\nPath('new').exists()", { new: "" }],
  [
    "a file beside a half-made Path",
    "from pathlib import PosixPath\ndef use(path): pass\nuse(object.__new__(PosixPath))\nopen('data/w.bin')",
    { "data/w.bin": "" },
  ],
  ["a module whose import failed", "try: import tuned\nexcept ImportError: pass", { "tuned.py": "" }],
  ["a package whose import failed", "try: import a.b\nexcept ImportError: pass", { "a/b.py": "" }],
  ["a missing submodule", "try: from parts import more\nexcept ImportError: pass", { "parts/more.py": "" }],
  ["a module that was looked for", "import importlib.util as u\nu.find_spec('tuned')", { "tuned.py": "" }],
  ["a module that hides an installed one", "import colorsys", { "colorsys.py": "" }],
  ["a package that hides a module", "import parts.net", { "parts/net/__init__.py": "" }],
  ["a package's first __init__.py", "import parts.net", { "parts/__init__.py": "" }],
  [
    "a module in a folder that was not there",
    "import sys\nsys.path.insert(0, 'l' + str(1))\nimport colorsys",
    { "l1/colorsys.py": "" },
  ],
  ["a folder that was not there", "import os\nos.path.isdir('new' + str(1))", { "new1/a": "" }],
  ["a file that os.access looked for", "import os\nos.access('new' + str(1), os.R_OK)", { new1: "" }],
  ["a link that was not there", "import os\nos.path.lexists('new' + str(1))", { new1: "" }],
  [
    "a file that native code could not open",
    "import ctypes\ntry: ctypes.CDLL('./tuned.so')\nexcept OSError: pass",
    { "tuned.so": "" },
  ],
  ["a folder's listing", "import glob\nglob.glob('data/*.wav')", { "data/new.wav": "" }],
])("%s is an input, and no other file is", async (_, script, change) => {
  const base = scratch({ "model.py": script, "parts/net.py": "size = 1", "data/w.bin": "w", "notes.md": "" });
  expect(await runs(base)).toBe(true);
  writeTree(base, { "notes.md": "edited", "build/out.bin": "" });
  expect(await runs(base)).toBe(false);
  writeTree(base, change);
  expect([await runs(base), await runs(base)]).toEqual([true, false]);
  expect(fs.existsSync(path.join(base, "parts/__pycache__"))).toBe(false);
});

test("inputs that only a changed module reads are followed, and going back finds the first result", async () => {
  const base = scratch({ "model.py": "import net", "net.py": "", w: "1" });
  await runs(base);
  const seen = [];
  for (const change of [{ w: "2" }, { "net.py": "open('w')" }, { w: "3" }, { w: "2" }, { "net.py": "" }])
    seen.push(await runs(writeTree(base, change as Record<string, string>)));
  expect(seen).toEqual([false, true, true, false, false]);
});

test("a folder that the script found is missed when it goes", async () => {
  const base = scratch({ "model.py": "import os\nos.path.isdir('data')", "data/a": "" });
  expect([await runs(base), await runs(base)]).toEqual([true, false]);
  fs.rmSync(path.join(base, "data"), { recursive: true });
  expect(await runs(base)).toBe(true);
});

test("a project that moved, and lacks what the script downloaded, is still cached", async () => {
  const files = { "model.py": "open('w').read()\nopen('got', 'w').write('x')\nopen('got').read()", w: "1" };
  expect([await runs(scratch(files)), await runs(scratch(files))]).toEqual([true, false]);
});

test("a variable that the script reads is an input, and its value is not stored", async () => {
  const base = scratch({ "model.py": "import os\nos.getenv('MODEL_TOKEN')" });
  const seen = [];
  for (const [name, value] of [
    ["MODEL_TOKEN", "hunter2"],
    ["OTHER", "1"],
    ["MODEL_TOKEN", "hunter3"],
  ]) {
    vi.stubEnv(name, value);
    seen.push(await runs(base));
  }
  expect(seen).toEqual([true, false, true]);
  const stored = execFileSync("grep", ["-rh", "MODEL_TOKEN", process.env.ET_CM33_CACHE!]).toString();
  expect(stored).not.toContain("hunter");
});

test("a file that is saved during the export makes the next one run again", async () => {
  const base = scratch({ "model.py": "open('w').read()", w: "old" });
  await runs(base, () => writeTree(base, { w: "new" }));
  expect([await runs(base), await runs(base)]).toEqual([true, false]);
});

test("a file written in the millisecond in which the script starts is no edit during the export", async () => {
  const base = scratch({ "model.py": "" });
  const written = Math.floor(fs.statSync(path.join(base, "model.py")).ctimeMs);
  const clock = vi.spyOn(Date, "now").mockReturnValue(written);
  await runs(base, () => clock.mockRestore());
  expect(await runs(base)).toBe(false);
});
