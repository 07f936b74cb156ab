// The parts of the port that need no SDK.
import { execFileSync } from "node:child_process";
import path from "node:path";
import { expect, test } from "vitest";
import { readElf } from "../../actions/host/elf-file.ts";
import { CORTEX_M33_FLAGS } from "../../actions/toolchain/toolchain.ts";
import { cliJson } from "../support/cli.ts";
import { fixture, repoRoot, scratch } from "../support/files.ts";
import { start } from "./emulator.ts";

test("a full trace still holds the fault and an intact verdict", async () => {
  const { json, stderr } = await cliJson([
    ...["build-firmware", "--board=qemu", "--toolchain=system", "--app", fixture("firmware/full-trace")],
    "--firmware-flags=-Wl,--wrap=board_console_room,--wrap=board_console_write",
  ]);
  expect(stderr).not.toMatch(/error/);
  const { text, verdict, record } = await start(json.elf);
  expect(text.length).toBeLessThan(0xe00);
  expect(verdict.result).toBe("fail");
  expect(record("fault")?.fields.address).toBe("0xf0000010");
  expect(record("registers")).toBeDefined();
  expect(Number(record("dropped")?.fields.lines)).toBeGreaterThan(300);
  expect(text).toContain("\nE: -1, 4000000000, 4, 0x00000020, 0x00000001a8000008 (driver.c:7)\nE: %f %s");
}, 120_000);

test("remoteproc can load every segment, and clears the trace that the resource table names", () => {
  const cwd = scratch({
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
      ...["main.c", firmware("boards/qemu/startup.c"), firmware("boards/imx93/trace.c")],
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
