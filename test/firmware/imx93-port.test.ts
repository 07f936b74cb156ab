// The parts of the port that need no SDK.
import { execFileSync } from "node:child_process";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { readElf } from "../../actions/host/elf-file.ts";
import { TraceHistory } from "../../actions/targets/remoteproc/trace.ts";
import { CORTEX_M33_FLAGS } from "../../actions/toolchain/toolchain.ts";
import { cliJson } from "../support/cli.ts";
import { fixture, repoRoot, scratch } from "../support/files.ts";
import { start } from "./emulator.ts";

describe("an app's trace", () => {
  let printed: string;
  let snapshots: Buffer[];
  let console: string;
  beforeAll(async () => {
    const flags = `--firmware-flags=-I${path.join(repoRoot, "firmware/boards/imx93")}`;
    const app = ["--app", fixture("ports/trace"), flags];
    const { json, stderr } = await cliJson(["build-firmware", "--board=qemu", "--toolchain=system", ...app]);
    expect(stderr).not.toMatch(/error|warning/);
    console = (await start(json.elf)).text;
    const parts = (mark: string) =>
      [...console.matchAll(new RegExp(`<${mark}>([^<]*)</${mark}>`, "g"))].map(([, text]) =>
        text.replaceAll("ET-", "et-"),
      );
    printed = parts("wrote").join("");
    snapshots = parts("read").map((text) => Buffer.from(text));
  });

  test("keeps its first and its latest lines", () => {
    const last = snapshots.at(-1)!.toString();
    expect(printed.length).toBeGreaterThan(10 * 0xe00);
    expect(last).toMatch(/^et-cm33 boot\n[^]*\net-cm33 scrolled bytes=\d{10}\n/);
    expect(last.endsWith(printed.slice(-2000))).toBe(true);
  });

  test("is joined again into all that was printed, even from reads that fall within a scroll", () => {
    const history = new TraceHistory();
    const texts = snapshots.flatMap((snapshot) => [history.add(snapshot), history.add(Buffer.alloc(0))]);
    expect(texts.at(-1)).toBe(printed);
    expect(history.loss(0xe00)).toBeUndefined();
  });

  test("says how much a slow reader missed, and shows a restart", () => {
    const history = new TraceHistory();
    history.add(snapshots[1]);
    const [before, lost, after] = history.add(snapshots.at(-1)!).split(/et-cm33 lost bytes=(\d+)\n/);
    expect(printed.startsWith(before.slice(0, -1)) && printed.endsWith(after)).toBe(true);
    expect(Math.abs(before.length + Number(lost) + after.length - printed.length)).toBeLessThan(2);
    expect(history.loss(0xe00)).toContain("scrolled away unread");
    expect(history.add(snapshots[0]).match(/et-cm33 boot/g)).toHaveLength(2);
  });

  test("gets the driver's messages, formatted without printf", () => {
    expect(console).toContain(
      "\nE: -1, 4000000000, 4, 0x00000020, 0x00000001a8000008 (driver.c:7)\nE: %f %s",
    );
  });
});

test("remoteproc can load every segment, and clears the trace that the resource table names", () => {
  const cwd = scratch({
    "config.h": "",
    "main.c": `int counter = 1; char pool[100000]; static const char table[120000] = {1};
      int main(void) { return pool[counter] = table[counter++]; }
      void HardFault_Handler(void) {} void SysTick_Handler(void) {} void _init(void) {}`,
  });
  const firmware = (name: string) => path.join(repoRoot, "firmware", name);
  execFileSync(
    "arm-none-eabi-gcc",
    [
      ...[...CORTEX_M33_FLAGS, "-nostartfiles", "-Wl,--defsym=__stack_size__=4096", "-o", "port.elf"],
      ...[
        "-I",
        firmware("runner/include"),
        "-L",
        firmware("runner/linker"),
        "-T",
        firmware("boards/imx93/memory.ld"),
      ],
      ...[
        "main.c",
        "-I.",
        firmware("boards/plain-startup.c"),
        firmware("boards/imx93/resource_table.c"),
        firmware("boards/imx93/trace.c"),
      ],
    ],
    { cwd },
  );
  const elf = readElf(path.join(cwd, "port.elf"));
  const segments = elf.segments.filter(({ loadable }) => loadable);
  const inTcm = ({ loadAddress, memorySize }: (typeof segments)[number]) =>
    [0x0ffe0000, 0x20000000].some(
      (origin) => loadAddress >= origin && loadAddress + memorySize < origin + 0x20000,
    );
  expect(segments.map(inTcm)).toEqual([true, true, true, true, true]);

  const table = elf.sectionBytes(elf.section(".resource_table")!);
  const words = Array.from({ length: 9 }, (_, index) => table.readUInt32LE(4 * index));
  expect(words).toEqual([1, 1, 0, 0, 20, 2, 0x2001e200, 0xe00, 0]);
  expect(segments.at(-1)).toMatchObject({ loadAddress: 0x2001e200, fileSize: 0, memorySize: 0xe00 });
  expect(elf.section(".interrupts")?.address).toBe(0x0ffe0000);
});
