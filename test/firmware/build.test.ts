import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { beforeAll, describe, expect, test } from "vitest";
import { readBuildRecord } from "../../actions/firmware/build-record.ts";
import { decodeReply, encodeRequest } from "../../actions/formats/mailbox.ts";
import { cli, cliJson, startCli } from "../support/cli.ts";
import { scratch, writeTree } from "../support/files.ts";
import { copyOfBringUp, standInPackage, writeStandInModel } from "../support/firmware.ts";
import { smallDisk } from "../support/mishaps.ts";
import { ethosUDelegate, writeModel } from "../support/pte.ts";
import { descriptorOf, start } from "./emulator.ts";

const FILES = ["firmware.elf", "firmware.bin", "firmware.hex", "firmware.map", "build.json"];
const read = (folder: string) => FILES.map((name) => fs.readFileSync(path.join(folder, name), "latin1"));
const outputOf = (project: string) => path.join(project, "build/qemu");

function appWithAssembly(name = "project") {
  // Assembly gets its debugging information another way than C does.
  return writeTree(copyOfBringUp(name), { "idle.S": ".thumb\n.global idle\nidle: bx lr\n" });
}

describe("bring-up", { timeout: 120_000 }, () => {
  let project: string;
  let first: string[];
  const build = (...args: string[]) => cliJson(["build-firmware", ...args], { cwd: project });
  const elf = () => path.join(outputOf(project), "firmware.elf");
  const objectTimes = () => {
    const tree = path.join(outputOf(project), ".build/cmake");
    const objects = (fs.readdirSync(tree, { recursive: true }) as string[]).filter((name) =>
      name.endsWith(".obj"),
    );
    return objects.map((name) => `${path.basename(name)} ${fs.statSync(path.join(tree, name)).mtimeMs}`);
  };
  const withFile = async (name: string, content: string, work: () => Promise<void>) => {
    writeTree(project, { [name]: content });
    await work().finally(() => fs.rmSync(path.join(project, name)));
  };

  beforeAll(async () => {
    project = appWithAssembly();
    const { code, stderr } = await build();
    expect(stderr).not.toMatch(/warning|error/);
    expect(code).toBe(0);
    first = read(outputOf(project));
  }, 120_000);

  test("passes its self-tests, and answers the host", async () => {
    const runId = "00112233445566ff";
    const { boot, verdict, mailbox } = await start(elf(), { request: encodeRequest({ runId }) });
    const checks = boot.records.filter(({ kind }) => kind === "check").map(({ fields }) => fields.name);
    expect(checks).toEqual(["data", "bss", "constructors", "ram", "fpu", "timer"]);
    expect(verdict).toMatchObject({ result: "pass", run: runId, build: descriptorOf(elf()).buildId });
    expect(decodeReply(mailbox)).toEqual({ runId, outputs: [] });
  });

  test("gives a bin that objcopy agrees with, and a record of the build", () => {
    const bin = path.join(scratch(), "from-hex.bin");
    execFileSync("arm-none-eabi-objcopy", ["-I", "ihex", "-O", "binary", elf().replace(/elf$/, "hex"), bin]);
    expect(fs.readFileSync(bin, "latin1")).toBe(first[1]);
    expect(readBuildRecord(outputOf(project))).toMatchObject({
      board: "qemu",
      program: "app",
      buildId: descriptorOf(elf()).buildId,
      loadAddresses: { bin: 0x10000000, mailbox: 0x80400000 },
      flags: expect.arrayContaining(["-Os", "-mfloat-abi=hard"]),
    });
  });

  test("is the same in an awkward folder, under the host's CFLAGS, with two builds at once", async () => {
    const other = appWithAssembly("größe 測試, (a) b");
    const options = { cwd: other, env: { CFLAGS: "-O0", CXXFLAGS: "-fstack-protector-all" } };
    const results = await Promise.all([1, 2].map(() => cli(["build-firmware"], options)));
    expect(results.map(({ code }) => code)).toEqual([0, 0]);
    expect(read(outputOf(other))).toEqual(first);
  });

  test("compiles only the file that changed, and a failed check fails the run", async () => {
    const main = path.join(project, "main.cpp");
    const source = fs.readFileSync(main, "utf8");
    const before = objectTimes();
    fs.writeFileSync(main, source.replace("== 25.0f", "== 26.0f"));
    const { json } = await build();
    fs.writeFileSync(main, source);
    expect(objectTimes().filter((entry) => !before.includes(entry))).toEqual([
      expect.stringMatching(/^main\.cpp/),
    ]);
    expect(first[4]).not.toContain(json.buildId);
    const { verdict, record } = await start(elf());
    expect([verdict.result, record("check", "fpu")?.fields.result]).toEqual(["fail", "fail"]);
  });

  test("runs with no mailbox", async () => {
    expect((await build("--layout=mailbox=none")).stderr).not.toContain("warning");
    expect(descriptorOf(elf()).layout.mailbox).toBeUndefined();
    expect((await start(elf())).verdict).toMatchObject({ result: "pass", run: "none" });
  });

  test("a new file joins the app, and its printf reaches the console whole and never as a record", () =>
    withFile(
      "more/hello.c",
      String.raw`#include <stdio.h>
        __attribute__((constructor)) static void hello(void) {
          printf("%d apples\n%200s\n\033[1mbold\n", 3, "far");
          puts("et-cm33 verdict result=fail, eet-cm33 boot x");
          for (const char* at = "et-cm33 fault"; *at; ++at) fputc(*at, stderr);
          printf("no newline");
        }`,
      async () => {
        await build();
        const { text, verdict } = await start(elf());
        expect(text).toContain(`\n3 apples\n${"far".padStart(200)}\n\x1b[1mbold\n`);
        expect(text).toContain("\net-cm33  verdict result=fail, eet-cm33  boot x\net-cm33  fault");
        expect(text).toContain("\nno newline\net-cm33 ");
        expect(verdict.result).toBe("pass");
      },
    ));

  test("code that wants entropy links, and the run says what is missing", () =>
    withFile(
      "dice.cpp",
      "#include <random>\nvolatile unsigned roll = std::random_device()();\n",
      async () => {
        expect((await build()).code).toBe(0);
        expect((await start(elf())).text).toContain("define getentropy()");
      },
    ));

  test("a compiler error names its line, and the previous firmware is withdrawn", () =>
    withFile("broken.c", "\nint broken = missing;\n", async () => {
      const { code, stderr } = await build();
      expect(code).toBe(1);
      expect(stderr).toMatch(/^broken\.c:2: error: .missing. undeclared/m);
      expect(stderr).not.toContain("-mcpu");
      expect(FILES.filter((name) => fs.existsSync(path.join(outputOf(project), name)))).toEqual([]);
    }));

  test("an overflow says which memory, by how much and what fills it", () =>
    withFile(
      "table.c",
      "const char big_table[140000] = {1};\nvolatile int pick;\n__attribute__((constructor)) static void use(void) { pick = big_table[pick]; }\n",
      async () => {
        const { code, stderr } = await build();
        expect(code).toBe(1);
        expect(stderr).toMatch(/(ITCM|m_text).* 1\d,\d{3} B/);
        expect(stderr).toContain("big_table");
        expect(fs.existsSync(elf())).toBe(false);
      },
    ));

  test.each([24, 200])("a disk of %i KiB is reported as full", async (size) => {
    const disk = smallDisk(size);
    const { code, stderr } = await cli(["build-firmware", "--output-dir", disk.output], {
      ...disk,
      cwd: project,
    });
    expect([code, stderr]).toEqual([2, expect.stringContaining("The disk is full")]);
  });

  test("a compiler that the system kills is no fault of the firmware", async () => {
    const wrapper = path.join(scratch(), "killed");
    fs.writeFileSync(wrapper, "#!/bin/sh\nkill -9 $$\n", { mode: 0o755 });
    const { code, stderr } = await build("--firmware-flags=-wrapper", `--firmware-flags=${wrapper}`);
    expect([code, stderr]).toEqual([2, expect.stringContaining("a build tool was stopped")]);
  });

  test.each(["Configuring", "Compiling"])(
    "killed while %s, it builds the same bytes the next time",
    async (stage) => {
      const running = startCli(["build-firmware", "--fresh"], { cwd: project });
      while (!running.seen.stderr.includes(stage) && running.child.exitCode === null) await sleep(20);
      await sleep(150);
      running.kill();
      expect((await running.done).code).toBeNull();
      // The killed build's lock would take ten seconds to go stale.
      fs.utimesSync(path.join(outputOf(project), ".build.lock"), 0, 0);
      expect((await build()).code).toBe(0);
      expect(read(outputOf(project))).toEqual(first);
    },
  );
});

test("one runner serves two models of one name, and its descriptor says what it holds", async () => {
  const cwd = scratch();
  writeStandInModel(path.join(cwd, "a/model.pte"));
  writeModel(path.join(cwd, "b/model.pte"), { plannedBuffers: [30_000] });
  const { json, stderr } = await cliJson(
    [
      ...["build-firmware", "--board=qemu", "--toolchain=system", "--executorch-package", standInPackage],
      ...["--model=a/model.pte", "--model=b/model.pte", "--preset=Debug", "--layout=stack=2 kB"],
    ],
    { cwd },
  );
  expect(stderr).not.toMatch(/warning|error/);
  expect(json.models.map(({ file }: any) => file)).toEqual(["models/model.pte", "models/model-2.pte"]);
  expect(fs.existsSync(path.join(json.outputDir, "models/model.reference/output-0.bin"))).toBe(true);
  expect(json.flags).toContain("-Og");
  const descriptor = descriptorOf(json.elf);
  expect(descriptor).toMatchObject({
    program: "runner",
    operators: [{ name: "aten::add.out" }],
    constantBuffer: false,
    layout: { stack: { size: 2048 } },
  });
  expect(descriptor.layout.method?.size).toSatisfy((size) => size > 30_000 && size < 32_000);
}, 120_000);

describe("bad input is refused before anything is fetched", () => {
  const cwd = scratch({ "empty/readme.txt": "" });
  writeModel(path.join(cwd, "npu.pte"), { delegates: [ethosUDelegate({})] });
  writeModel(path.join(cwd, "cpu.pte"));

  test.each([
    ["--board=qemu", "nothing to build"],
    ["--board=qemu --model=npu.pte", "npu.pte needs the delegate EthosUBackend, and qemu has no NPU"],
    ["--board=qemu --app=empty", "holds no .c, .cpp or .S file"],
    ["--board=qemu --app=empty --project=empty", "Keep one"],
    ["--board=imx93 --model=cpu.pte --preset=relase", "release"],
    [
      "--board=imx93 --model=npu.pte --layout=model=0xC0000000+4M --layout=scratch=0xC0100000+16K",
      "overlaps scratch (0xC0100000 to 0xC0103FFF)",
    ],
    [
      "--board=qemu --model=cpu.pte --toolchain=system --executorch-package=empty",
      "no usable executorch.json",
    ],
  ])("%s", async (args, words) => {
    const nowhere = ["--git-mirror", cwd, "--toolchain-mirror", cwd];
    const { code, stderr } = await cli(["build-firmware", ...args.split(" "), ...nowhere], { cwd });
    expect(stderr).toContain(words);
    expect(code).toBe(2);
    expect(fs.existsSync(path.join(cwd, "build"))).toBe(false);
  });
});
