// Whatever was edited, and however, building again must give the ELF that a clean build gives.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readDepfile } from "../../actions/formats/depfile.ts";
import { sha256OfFile } from "../../actions/host/hash.ts";
import { linkerScript } from "../sdk/upstream.ts";
import { cliJson } from "../support/cli.ts";
import { scratch, writeTree } from "../support/files.ts";

const SEED = Number(process.env.TEST_SEED ?? 13);
const LONG_AGO = new Date(2001, 0, 1);

/** Ways to change a file. Only the first gives it a newer time. */
const WAYS = {
  saved: (file: string, content: string | Buffer) => fs.writeFileSync(file, content),
  "moved from an older file"(file: string, content: string | Buffer) {
    const older = path.join(scratch({ older: content }), "older");
    fs.utimesSync(older, LONG_AGO, LONG_AGO);
    fs.renameSync(older, file);
  },
  "rewritten with its time kept"(file: string, content: string | Buffer) {
    const time = fs.statSync(file, { throwIfNoEntry: false })?.mtime ?? LONG_AGO;
    fs.writeFileSync(file, content);
    fs.utimesSync(file, time, time);
  },
};

function objectWith(value: number) {
  const cwd = scratch({ "a.c": `const int prebuilt = ${value};` });
  execFileSync("arm-none-eabi-gcc", ["-mcpu=cortex-m33", "-mfloat-abi=hard", "-c", "a.c"], { cwd });
  return fs.readFileSync(path.join(cwd, "a.o"));
}

/** Each file's content for a number. Every number has three digits, so that no size changes. */
type Contents = Record<string, (value: number) => string | Buffer>;

const shared = (assets: string): Contents => ({
  "src/main.c": (value) => `#include "value.h"
#include "sub/nested.h"
extern const int prebuilt;
extern const char blob[], plain[];
int nested(void);
int app_main(void) { return ${value} + VALUE + nested() + prebuilt + blob[0] + plain[0]; }
__attribute__((weak)) void Reset_Handler(void) { app_main(); }
`,
  "src/value.h": (value) => `#define VALUE ${value}\n`,
  "src/sub/nested.h": (value) => `#define NESTED ${value}\n`,
  "src/sub/nested.c": (value) =>
    `#include "value.h"\n#include "nested.h"\nint nested(void) { return VALUE * NESTED + ${value}; }\n`,
  "src/blob.S": () => `.section .rodata\n.global blob\nblob: .incbin "${assets}/blob.dat"\n`,
  "src/plain.s": () => `.section .rodata\n.global plain\nplain: .incbin "${assets}/plain.dat"\n`,
  [`${assets}/blob.dat`]: String,
  [`${assets}/plain.dat`]: String,
  [`${assets}/prebuilt.o`]: objectWith,
});

/** It does not exist at first, and then hides src/value.h from nested.c. */
const HIDING_HEADER: Contents = { "src/sub/value.h": (value) => `#define VALUE ${value}\n` };

const project = (assets: string): Contents => ({
  ...shared(assets),
  "src/CMakeLists.txt": (value) => `cmake_minimum_required(VERSION 3.20)
project(fw C ASM)
include(level.cmake)
file(READ number.txt NUMBER)
file(GLOB_RECURSE sources *.c *.S *.s)
add_executable(fw \${sources})
target_include_directories(fw PRIVATE .)
target_compile_options(fw PRIVATE -mcpu=cortex-m33 -mfloat-abi=hard)
target_link_options(fw PRIVATE -mcpu=cortex-m33 -mfloat-abi=hard -nostdlib -T\${CMAKE_SOURCE_DIR}/link.ld
  ${assets}/prebuilt.o -Wl,--defsym=own=${value},--defsym=level=\${LEVEL},--defsym=number=\${NUMBER})
`,
  "src/level.cmake": (value) => `set(LEVEL ${value})\n`,
  "src/number.txt": String,
  "src/link.ld": (value) => `${linkerScript}\nmark = ${value};\nINCLUDE ${assets}/part.ld\n`,
  [`${assets}/part.ld`]: (value) => `part = ${value};\n`,
});

const SUBJECTS = [
  {
    name: "an app",
    folder: "fw (copy) it's #1 & $5 ~",
    contents: shared,
    args: (assets: string) => ["--app=src", `--firmware-flags=${assets}/prebuilt.o`],
  },
  { name: "a project", folder: "fw", contents: project, args: () => ["--project=src"] },
];

test.each(SUBJECTS)("after random edits, $name equals a clean build", async ({ folder, contents, args }) => {
  const [cwd, assets] = [path.join(scratch(), folder), scratch()];
  const files = { ...contents(assets), ...HIDING_HEADER };
  for (const [name, content] of Object.entries(contents(assets)))
    writeTree("/", { [path.resolve(cwd, name)]: content(100) });
  const build = async (...more: string[]) => {
    const result = await cliJson(
      ["build-firmware", "--board=qemu", "--toolchain=system", ...args(assets), ...more],
      { cwd },
    );
    expect(result.code, result.stderr).toBe(0);
    return sha256OfFile(result.json.elf);
  };

  const editable = Object.keys(files).filter((name) => !/\.s$/i.test(name));
  const order = fc.shuffledSubarray(editable, { minLength: editable.length });
  const ways = fc.array(fc.constantFrom(...(Object.keys(WAYS) as (keyof typeof WAYS)[])), {
    minLength: editable.length,
  });
  const [[names, how]] = fc.sample(fc.tuple(order, ways), { seed: SEED, numRuns: 1 });
  let previous = await build();
  for (const [index, name] of names.entries()) {
    WAYS[how[index]](path.resolve(cwd, name), files[name](101 + index));
    const now = await build();
    expect(now, `${name} was ${how[index]}`).not.toBe(previous);
    previous = now;
    // Clean builds are slow, and a stale part would also show in a later comparison.
    if (index === 4 || index === names.length - 1)
      expect(await build(`--output-dir=${scratch()}`, "--fresh"), `after ${name}`).toBe(now);
  }
});

test("only what an edit touches is compiled, and nothing is linked when nothing changed", async () => {
  const cwd = scratch({
    "app/main.c": '#include "a.h"\nint app_main(void) { return A; }',
    "app/a.h": "#define A 0",
  });
  const times = async () => {
    const result = await cliJson(["build-firmware", "--board=qemu", "--toolchain=system", "--app=app"], {
      cwd,
    });
    expect(result.code, result.stderr).toBe(0);
    const tree = path.join(cwd, "build/qemu/.build/cmake");
    const made = fs
      .readdirSync(tree, { recursive: true, encoding: "utf8" })
      .filter((name) => /\.(obj|elf)$/.test(name));
    return made.map((name) => `${path.basename(name)} ${fs.statSync(path.join(tree, name)).mtimeMs}`);
  };
  const first = await times();
  writeTree(cwd, { "app/notes.md": "Not a source." });
  expect(await times()).toEqual(first);
  WAYS["moved from an older file"](path.join(cwd, "app/a.h"), "#define A 1");
  const remade = (await times()).filter((entry) => !first.includes(entry));
  expect(remade.map((entry) => entry.split(" ")[0]).sort()).toEqual(["firmware.elf", "main.c.obj"]);
});

test.each([
  ["a model that cannot be read", ["--model=app/main.c"]],
  ["a missing package", ["--executorch-package=absent"]],
])("a build that is refused for %s leaves no firmware", async (_, args) => {
  const cwd = scratch({ "app/main.c": "int app_main(void) { return 0; }" });
  const common = ["build-firmware", "--board=qemu", "--toolchain=system", "--app=app"];
  expect((await cliJson(common, { cwd })).code).toBe(0);
  expect((await cliJson([...common, ...args], { cwd })).code).toBe(2);
  expect(
    fs.readdirSync(path.join(cwd, "build/qemu")).filter((name) => /^(firmware|build)\./.test(name)),
  ).toEqual([]);
});

test.each(["build.json", "firmware.elf", ".build/notes.txt"])(
  "the user's %s survives a fresh build",
  async (name) => {
    const cwd = scratch({ "app/main.c": "int app_main(void) { return 0; }", [name]: "mine" });
    const args = ["--board=qemu", "--toolchain=system", "--app=app", "--output-dir=.", "--fresh"];
    const result = await cliJson(["build-firmware", ...args], { cwd });
    expect([result.code, result.stderr]).toEqual([2, expect.stringContaining(`${name} was not written by`)]);
    expect(fs.readFileSync(path.join(cwd, name), "utf8")).toBe("mine");
  },
);

test("a depfile's escapes, continuations and phony rules are understood", () => {
  const text = "out\\ (1).obj: /a\\ b/\\#1/$$5.c \\\r\n C:/sdk/x.h\r\n\r\nC:/sdk/x.h:\r\n";
  expect(readDepfile(text)).toEqual(["/a b/#1/$5.c", "C:/sdk/x.h"]);
});
