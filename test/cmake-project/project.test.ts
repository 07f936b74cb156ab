import fs from "node:fs";
import path from "node:path";
import { describe, expect, it } from "vitest";
import { CMAKE_FOLDER } from "../../actions/executorch/manifest.ts";
import { findDiagnostics } from "../../actions/firmware/diagnostics.ts";
import { presetEnvironment, readPreset } from "../../actions/firmware/project/presets.ts";
import { mapOption } from "../../actions/firmware/project/targets.ts";
import { listFiles } from "../../actions/host/files.ts";
import { commitTo, LINKER_SCRIPT, linkerScript, makeUpstream } from "../sdk/upstream.ts";
import { cli } from "../support/cli.ts";
import { scratch, writeTree } from "../support/files.ts";
import { writeModel } from "../support/pte.ts";
import { neutronLibraries } from "../support/wheel.ts";
import { MAIN, sdkProject } from "./projects.ts";

const build = (cwd: string, ...args: string[]) =>
  cli(["build-firmware", "--toolchain", "system", ...args], { cwd });
const read = (...parts: string[]) => fs.readFileSync(path.join(...parts), "latin1");

/** No presets, no toolchain file and no map. */
const plainProject = (more = "") => ({
  "CMakeLists.txt": `cmake_minimum_required(VERSION 3.20)
project(plain C)
add_compile_options(-mcpu=cortex-m33)
add_link_options(-mcpu=cortex-m33 -nostdlib -T\${CMAKE_SOURCE_DIR}/link.ld)
add_executable(plain main.c)
${more}`,
  "link.ld": linkerScript,
  "main.c": MAIN,
});

it("builds a project with presets on a patched copy of the SDK, to the same bytes in any folder", async () => {
  const { mirror, repository, release } = makeUpstream();
  const devices = {
    [LINKER_SCRIPT.replace("devices/i.MX/", "")]: linkerScript,
    "i.MX93/MIMX9352/cm33/variable.cmake": "",
  };
  const revision = commitTo(repository("mcux-devices-imx"), devices, "refs/heads/multicore");
  release("refs/tags/multicore", [{ name: "mcux-devices-imx", path: "mcuxsdk/devices/i.MX", revision }]);
  const outputs = [];
  for (const name of ["a", "sp ace é"]) {
    const cwd = writeTree(path.join(scratch(), name), sdkProject);
    // The working folder is no input either.
    const from = name === "a" ? cwd : path.dirname(cwd);
    const result = await build(
      from,
      "--board",
      "imx93",
      "--output-dir",
      path.join(cwd, "build/imx93"),
      "--project",
      cwd,
      "--git-mirror",
      mirror,
      "--patches",
      "imx93-got",
    );
    expect(result.code, result.stderr).toBe(0);
    expect(listFiles(cwd).filter((file) => !file.startsWith("build/"))).toEqual(
      Object.keys(sdkProject).sort(),
    );
    outputs.push(["app.elf", "app.map", "build.json"].map((file) => read(cwd, "build/imx93", file)));
    if (name === "a") continue;
    // Another release lands at the same path, and nothing that was built from the first may stay.
    const stale = path.join(cwd, "build/imx93/.build/project/stale");
    fs.writeFileSync(stale, "");
    const variables = () => read(path.dirname(stale), "CMakeCache.txt");
    expect(variables()).not.toContain("core_id");
    const options = ["--board=imx93", "--project=.", `--git-mirror=${mirror}`, "--patches=imx93-got"];
    expect((await build(cwd, ...options, "--sdk-version=multicore")).code).toBe(0);
    expect(fs.existsSync(stale)).toBe(false);
    expect(variables()).toMatch(/^core_id:\w+=cm33$/m);
  }
  const [, map, record] = outputs[0]!;
  expect(outputs[1]).toEqual(outputs[0]);
  expect(map).toContain("*(.got.plt)");
  expect(JSON.parse(record!)).toMatchObject({
    preset: "release",
    flags: expect.arrayContaining([`-Tmcuxsdk/${LINKER_SCRIPT}`]),
  });
});

it("cross-compiles a plain project, adds a map, and explains its failures", async () => {
  const cwd = scratch(
    plainProject("add_executable(tool main.c)\ntarget_compile_definitions(plain PRIVATE SIZE=${SIZE})"),
  );
  const args = ["--board", "qemu", "--project", "CMakeLists.txt", "--cmake-variables", "-DSIZE=200000"];
  const several = await build(cwd, ...args);
  expect([several.code, several.stderr]).toEqual([
    2,
    expect.stringContaining('"cmake-target" to one of: plain, tool'),
  ]);

  const again = (main: string) =>
    build(writeTree(cwd, { "main.c": main }), ...args, "--cmake-target", "plain");
  expect((await again(MAIN)).code).toBe(0);
  expect(read(cwd, "build/qemu/plain.map")).toContain("Reset_Handler");

  fs.rmSync(path.join(cwd, "build"), { recursive: true });
  expect((await again(MAIN)).stderr).toContain("ccache: 1 of 1 compilations were cached");

  const broken = await again(`${MAIN}int x = ;`);
  expect([broken.code, broken.stderr]).toEqual([
    1,
    expect.stringMatching(/^main.c:3: error: expected expression/m),
  ]);
  expect(fs.existsSync(path.join(cwd, "build/qemu/plain.elf"))).toBe(false);

  const large = await again(`${MAIN}const char table[SIZE] = {1};`);
  expect([large.code, large.stderr]).toEqual([1, expect.stringMatching(/does not fit.*(m_text|ITCM)/)]);
});

it("offers a project the ExecuTorch package", async () => {
  const manifest = { version: "1.4.1", operators: [], delegates: [], flags: [], patches: [], components: [] };
  const executorch = scratch({
    "executorch.json": JSON.stringify(manifest),
    [`${CMAKE_FOLDER}/executorch-config.cmake`]: "add_compile_definitions(FOUND)",
  });
  const cwd = scratch({
    ...plainProject("find_package(executorch CONFIG REQUIRED)"),
    "main.c": `#ifdef FOUND\n${MAIN}#else\n#error\n#endif\n`,
  });
  const result = await build(cwd, "--board", "qemu", "--project", ".", "--executorch-package", executorch);
  expect(result.code, result.stderr).toBe(0);
  expect(read(cwd, "build/qemu/plain.elf")).toContain("main.c\0");
});

it("checks the inputs of one of ExecuTorch's examples, and that the model is really in the ELF", async () => {
  const example = (include: string) => ({
    "version.txt": "1.4.1\n",
    "schema/program.fbs": "",
    "examples/x/link.ld": linkerScript.replace("*(.rodata*)", "*(.rodata*) *(.modeldata)"),
    "examples/x/main.c":
      "#include <stdint.h>\n#include <model_pte.h>\nconst void* volatile model = model_pte;\nvoid Reset_Handler(void) {}\n",
    "examples/x/other/model_pte.h": "static const char model_pte[] = {1};",
    "examples/x/CMakeLists.txt": plainProject(`target_include_directories(plain PRIVATE ${include})`)[
      "CMakeLists.txt"
    ],
  });
  const source = scratch(example("${MODEL_DIR}"));
  const cwd = scratch(neutronLibraries("3.1.1"));
  writeModel(path.join(cwd, "m.pte"), { operators: ["aten::add.out"] });
  const { mirror } = makeUpstream();
  const attempt = (folder: string) =>
    build(
      cwd,
      "--board",
      "rt700",
      "--git-mirror",
      mirror,
      "--source",
      source,
      "--project",
      `executorch:${folder}`,
      "--model",
      "m.pte",
      "--neutron-libraries",
      ".",
      "--exporter-python",
      process.env.TEST_EXPORT_PYTHON!,
    );

  expect((await attempt("examples/y")).stderr).toContain("has no project at examples/y");
  const good = await attempt("examples/x");
  expect(good.code, good.stderr).toBe(0);
  expect(listFiles(source)).toEqual(Object.keys(example("")).sort());

  writeTree(source, example("other"));
  const wrong = await attempt("examples/x");
  expect([wrong.code, wrong.stderr]).toEqual([
    1,
    expect.stringContaining("does not hold the bytes of m.pte"),
  ]);
  writeTree(source, example("${SdkRootDirPath}/examples/absent.c"));
  expect((await attempt("examples/x")).stderr).toContain("lacks:\nexamples/absent.c");
});

describe("presets", () => {
  const project = (content: object) =>
    scratch({ "CMakePresets.json": `\ufeff${JSON.stringify({ version: 7, ...content })}` });
  const named = (...names: string[]) => ({ configurePresets: names.map((name) => ({ name })) });

  it("ask for a CMake that can read them", () => {
    const preset = readPreset(
      project({ ...named("a"), cmakeMinimumRequired: { major: 3, minor: 30 } }),
      undefined,
    );
    expect(preset?.cmakeVersions).toEqual(["3.27", "3.30"]);
  });

  it("are chosen by name, by a build preset's name, or by default", () => {
    const buildPresets = [{ name: "ship", configurePreset: "Debug", configuration: "MinSizeRel" }];
    const folder = project({ ...named("Debug", "flash_release"), buildPresets });
    expect([undefined, "debug", "ship"].map((name) => readPreset(folder, name)?.name)).toEqual([
      "flash_release",
      "Debug",
      "Debug",
    ]);
    expect(readPreset(folder, "ship")?.configuration).toBe("MinSizeRel");
    expect(() => readPreset(folder, "debgu")).toThrow('Did you mean "Debug"?');
    expect(() => readPreset(project(named("a", "b")), undefined)).toThrow('Set "preset" to one of: a, b.');
    expect(() => readPreset(scratch({ "CMakePresets.json": "{,}" }), "a")).toThrow(
      "is not a valid CMake presets file",
    );
  });

  it("may refer to themselves without a hang", () => {
    const environment = { A: "$env{B}a", B: "$env{A}b", PATH: "x${pathListSep}$penv{PATH}" };
    const folder = project({
      include: ["CMakePresets.json"],
      configurePresets: [{ name: "a", inherits: "a", environment }],
    });
    expect(presetEnvironment(readPreset(folder, "a")!, folder, { PATH: "y" })).toEqual({
      A: "ba",
      B: "ab",
      PATH: "x:y",
    });
  });
});

it.each([
  ["-Wl,-Map=a.map", "a.map"],
  ["-Wl,--gc-sections,-Map,a.map,--cref", "a.map"],
  ["-Xlinker -Map -Xlinker a.map -Wl,--Map=b.map", "b.map"],
  ["-Wl,--print-memory-usage", undefined],
])("finds the map in %s", (flags, map) => {
  expect(mapOption(flags.split(" "))).toBe(map);
});

it("finds the errors of GCC, ld and CMake, each once", () => {
  const output = [
    "\x1b[01m\x1b[KC:\\my src\\a.c:3:9:\x1b[m\x1b[K fatal error: x.h: No such file or directory",
    "b.c:1:1: warning: an error in name only",
    "start.S:7: Error: bad instruction `x'",
    "start.S:7: Error: bad instruction `x'",
    "/opt/bin/ld: /src/c.c:12:(.text.f+0x4): undefined reference to `g'",
    "d.c:(.text+0x8): undefined reference to `h'",
    "CMake Error at CMakeLists.txt:4 (add_executable):\n  Cannot find source file:\n\n    e.c\n\nCall Stack",
  ];
  expect(findDiagnostics(output.join("\r\n"))).toEqual([
    { file: "C:\\my src\\a.c", line: 3, column: 9, message: "x.h: No such file or directory" },
    { file: "start.S", line: 7, message: "bad instruction `x'" },
    { file: "/src/c.c", line: 12, message: "undefined reference to `g'" },
    { message: "undefined reference to `h'" },
    { file: "CMakeLists.txt", line: 4, message: "Cannot find source file: e.c" },
  ]);
});
