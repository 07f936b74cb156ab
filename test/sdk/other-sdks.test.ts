// SDKs that are not NXP's west workspace: its packaged one, a plain folder and a git repository.
import fs from "node:fs";
import path from "node:path";
import { describe, expect, it } from "vitest";
import { listFiles } from "../../actions/host/files.ts";
import { cli, cliJson } from "../support/cli.ts";
import { scratch } from "../support/files.ts";
import { commitTo, linkerScript } from "./upstream.ts";

const PROJECT = "boards/mcimx93evk/demo_apps/blink/armgcc";
const change = (name: string, from: string, to: string) =>
  `--- a/${name}\n+++ b/${name}\n@@ -1 +1 @@\n-${from}\n+${to}\n`;

/** Its project has the habits of NXP's: settings before project(), flags by build type, and results beside the sources. */
function packagedSdk(root = "${here}/../../../../..") {
  return scratch({
    "MCIMX93-EVK_manifest_v3_14.xml": '<manifest><ksdk id="SDK2160" version="2.16.000"/></manifest>',
    "tools/cmake_toolchain_files/armgcc.cmake": `set(CMAKE_SYSTEM_NAME Generic)
foreach(language C ASM)
  set(CMAKE_\${language}_COMPILER "$ENV{ARMGCC_DIR}/bin/arm-none-eabi-gcc")
endforeach()
set(CMAKE_C_COMPILER_FORCED TRUE)
set(FROM_TOOLCHAIN_FILE -DCPU_MIMX9352)`,
    "devices/MIMX9352/answer.h": "#define ANSWER 1\n",
    "devices/MIMX9352/ram.ld": linkerScript,
    [`${PROJECT}/../blink.c`]: `#include "answer.h"
const int answer = ANSWER * CPU_MIMX9352;
void Reset_Handler(void) { for (;;) {} }`,
    [`${PROJECT}/release/blink.elf`]: "an earlier build of the user's",
    [`${PROJECT}/CMakeLists.txt`]: `set(CMAKE_SYSTEM_NAME Generic)
cmake_minimum_required(VERSION 3.10.0)
enable_language(ASM)
set(here \${CMAKE_CURRENT_SOURCE_DIR})
set(root ${root})
set(EXECUTABLE_OUTPUT_PATH \${here}/\${CMAKE_BUILD_TYPE})
project(blink C)
set(CMAKE_C_FLAGS_RELEASE "-mcpu=cortex-m33 \${FROM_TOOLCHAIN_FILE}")
set(CMAKE_EXE_LINKER_FLAGS_RELEASE "-nostdlib -Xlinker -Map=output.map -T\${root}/devices/MIMX9352/ram.ld")
add_executable(blink.elf ../blink.c)
target_include_directories(blink.elf PRIVATE \${root}/devices/MIMX9352)
add_custom_command(TARGET blink.elf POST_BUILD COMMAND \${CMAKE_COMMAND} -E copy
  \${EXECUTABLE_OUTPUT_PATH}/blink.elf \${EXECUTABLE_OUTPUT_PATH}/blink.copy)`,
    "answer.patch": change("devices/MIMX9352/answer.h", "#define ANSWER 1", "#define ANSWER 0x5A5A5A5A"),
  });
}

// An empty mirror: any fetch fails.
const build = (cwd: string, ...args: string[]) =>
  cliJson(["build-firmware", "--board=imx93", "--toolchain=system", "--git-mirror", scratch(), ...args], {
    cwd,
  });

describe("NXP's packaged SDK", () => {
  it("builds a project of its own with no other setting, and is left as it was", async () => {
    const sdk = packagedSdk();
    const before = listFiles(sdk);
    const { code, stderr, json } = await build(scratch(), "--project", path.join(sdk, PROJECT));
    expect(code, stderr).toBe(0);
    expect([path.basename(json.elf), fs.existsSync(json.map)]).toEqual(["blink.elf", true]);
    expect(fs.readFileSync(path.join(path.dirname(json.elf), "build.json"), "utf8")).toContain("2.16.000");
    expect(listFiles(sdk)).toEqual(before);
    expect(fs.readFileSync(path.join(sdk, PROJECT, "release/blink.elf"), "utf8")).toContain("the user's");
  });

  it("is patched in a copy for a project outside it", async () => {
    const sdk = packagedSdk("$ENV{SdkRootDirPath}");
    const cwd = scratch();
    fs.renameSync(path.join(sdk, PROJECT, ".."), path.join(cwd, "blink"));
    const patches = ["--patches", path.join(sdk, "answer.patch")];
    const { code, stderr, json } = await build(cwd, "--project=blink/armgcc", "--sdk", sdk, ...patches);
    expect(code, stderr).toBe(0);
    expect(fs.readFileSync(json.elf).includes("ZZZZ")).toBe(true);
    expect(fs.readFileSync(path.join(sdk, "devices/MIMX9352/answer.h"), "utf8")).toBe("#define ANSWER 1\n");
  });

  it("refuses patches that its own project would not see, and our runner", async () => {
    const sdk = packagedSdk();
    const patched = await build(sdk, "--project", PROJECT, "--patches=answer.patch");
    expect([patched.code, patched.stderr]).toEqual([2, expect.stringContaining("Run apply-patches")]);
    const app = await build(sdk, "--app", `${PROJECT}/..`, "--sdk=.");
    expect([app.code, app.stderr]).toEqual([2, expect.stringContaining('builds only a "project"')]);
  });

  it("is exported as its own root", async () => {
    const sdk = packagedSdk();
    const { json } = await cliJson(["setup-sdk", "--board=imx93", "--no-venv", "--sdk", sdk]);
    expect(json).toMatchObject({ version: "2.16.000", environment: { SdkRootDirPath: sdk } });
  });
});

describe("a board's own SDK", () => {
  const VENDOR = { "hal/greeting.h": '#define GREETING "from the vendor"\n', "doc/large.pdf": "" };
  const project = (sdk: object) =>
    scratch({
      "boards/mine/board.json": '{ "extends": "qemu" }',
      "boards/mine/sdk.json": JSON.stringify(sdk),
      "boards/mine/firmware.json": '{ "drivers": ["hal"] }',
      "app/main.c": `#include "et_cm33/app.h"
#include "greeting.h"
int app_main(void) { et_cm33_log(GREETING); return 0; }`,
      "hello.patch": change("hal/greeting.h", VENDOR["hal/greeting.h"].trim(), '#define GREETING "patched"'),
      ...Object.fromEntries(Object.entries(VENDOR).map(([name, text]) => [`vendor/${name}`, text])),
    });
  const buildApp = async (cwd: string, ...args: string[]) => {
    const { code, stderr, json } = await cliJson(
      ["build-firmware", "--board=./boards/mine", "--toolchain=system", "--app=app", ...args],
      { cwd, env: { SdkRootDirPath: packagedSdk() } },
    );
    expect(code, stderr).toBe(0);
    return fs.readFileSync(json.elf, "latin1");
  };

  it("may be a folder, which patches leave alone", async () => {
    const cwd = project({ folder: "../../vendor" });
    expect(await buildApp(cwd, "--patches=hello.patch")).toContain("patched\0");
    expect(fs.readFileSync(path.join(cwd, "vendor/hal/greeting.h"), "utf8")).toContain("from the vendor");
  });

  it("may be a git repository", async () => {
    const git = path.join(scratch(), "hal.git");
    const commit = commitTo(git, VENDOR, "refs/tags/v2");
    const cwd = project({ git, version: "v2", unused: ["doc"] });
    expect(await buildApp(cwd)).toContain("from the vendor");
    const { json } = await cliJson(["setup-sdk", "--board=mine"], { cwd });
    expect(json.projects).toMatchObject([{ name: "hal", commit }]);
    expect(listFiles(json.mcuxsdk)).toEqual(["hal/greeting.h"]);
  });

  it.each([
    [{}, "sdk.json: folder: Say where the SDK is"],
    [{ git: "https://127.0.0.1/hal" }, "sdk.json: version: Give a tag"],
    [{ folder: "nowhere" }, "nowhere is not a folder"],
  ])("%j is refused", async (sdk, message) => {
    const { code, stderr } = await cli(["setup-sdk", "--board=./boards/mine"], { cwd: project(sdk) });
    expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
  });
});
