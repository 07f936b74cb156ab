import fs from "node:fs";
import { expect, test } from "vitest";
import { expectVerdict, type Inputs, startRun } from "../run/support.ts";
import { scratch } from "../support/files.ts";
import { drive, link, python, readUntil } from "./support.ts";

const program = (name: string, ...flags: string[]) => link("chip.c", "imx93", `-DCASE=${name}`, ...flags);
const run = (elf: string, inputs: Inputs = {}) =>
  startRun({ board: "imx93", via: "emulator", python, elf, expect: "done", timeout: "10m", ...inputs }).done;

test.each([
  ["sdk_start", "root=3 core=101"],
  ["timer", "elapsed=17ffff elapsed=17ffff"],
  ["npu", "woke exception=c2 status=22"],
  ["memory", "dtcm=feeddead itcm=feeddead ocram=feeddead ddr=feeddead alias=47702007 ran=7"],
])("%s prints %s", async (name, line) => {
  const result = await run(program(name), { expect: [line, "done"], layout: "scratch=0xA8000000+4KiB" });
  expectVerdict(result, "pass");
  expect(result.json.emulated).toBe(true);
});

test.each([
  [
    "unknown_device",
    /read CAN1 MCR \(0x443A0000\), which the emulator does not model\. Run .*\nPC \w+ is in read_sensor/,
  ],
  ["unknown_register", /wrote to LPUART2 \+0x100 .*\nPC \w+ is in unknown_register/],
  ["unknown_in_it_block", /wrote to 0x48000000, .*\nPC \w+ is in unknown_in_it_block/],
])("%s is an error, with its place", async (name, message) => {
  const result = await run(program(name, "-fno-inline"));
  expectVerdict(result, "error", message);
  expect(result.json.runs[0].beyondEmulator).toBe(true);
});

test.each([
  ["wild_pointer", /locked up.*CFSR 0x00018200.* is in on_exception/],
  ["null_call", /jumped to 0x00000000/],
  ["linux_memory", /wrote to 0x80000000.* Linux owns that DDR/],
  ["reset", /reset the core/],
  ["fpu_off", /used the FPU/],
  ["spin", /spins in an empty loop.* is in spin/],
  ["npu_without_clock", /clock root off/],
  ["npu_in_tcm", /The NPU stopped: .*0x20010000 are in a TCM/],
])("%s fails at once", async (name, message) => {
  expectVerdict(await run(program(name, "-fno-inline"), { reject: "status=6" }), "fail", message);
});

test("an ELF that Linux would refuse does not run", async () => {
  expectVerdict(await run(link("chip.c", "qemu", "-DCASE=timer")), "fail", /at 0x10000000 .*bad phdr/);
  // The first program header's p_memsz, so that the segment ends exactly where ITCM does.
  const elf = program("timer");
  const bytes = fs.readFileSync(elf);
  bytes.writeUInt32LE(0x20000, bytes.readUInt32LE(28) + 20);
  fs.writeFileSync(elf, bytes);
  expectVerdict(await run(elf), "fail", /bad phdr/);
});

test("the profile counts each step of the first inference, and runs repeat exactly", async () => {
  const elf = program("uart_echo");
  const once = async (delay: number) => {
    const { seen } = await drive("emulator", "imx93", elf, async (target) => {
      await readUntil(target, "ready\n");
      await new Promise((resolve) => setTimeout(resolve, delay));
      await target.send!(Buffer.from("HAL ".repeat(10)));
      const text = await readUntil(target, "done");
      return { text, instructions: target.instructions!(), profile: target.timing!()!.steps };
    });
    return seen;
  };
  const first = await once(0);
  expect(first.text).toContain("IBM!".repeat(10));
  const overhead = first.profile[0]!.instructions - 2000;
  expect(overhead).toBeLessThan(10);
  expect(first.profile).toEqual(
    // SUBS and a folded branch that must wait for its flags.
    [1, 2, 3].map((size, index) => ({
      index,
      instructions: 2000 * size + overhead,
      cycles: first.profile[0]!.cycles + 3000 * index,
    })),
  );
  expect(await once(200)).toEqual(first);
});

test("Linux's side of RPMsg sets up the rings, follows the name service and recycles its buffers", async () => {
  const words = Array.from({ length: 10 }, (_, index) => "abcdefghij".slice(index).padEnd(index * 55, "z"));
  const { seen, journal } = await drive("emulator", "imx93", link("rpmsg.c", "imx93"), async (target) => {
    const messages = target.messages!;
    expect([await messages.isOpen(), await messages.send(Buffer.from("x"))]).toEqual([false, false]);
    while (!(await messages.isOpen())) await target.read();
    let waits = 0;
    for (const word of [...words, "."])
      for (; !(await messages.send(Buffer.from(word))); waits++) await target.read();
    return { text: await readUntil(target, "done"), waits, replies: (await messages.receive()).map(String) };
  });
  expect(seen.text).toContain("kicks=1 features=1 status=7 second-ring=1 offered=4 first=a4020000");
  expect(seen.replies).toEqual(words.map((word) => word.toUpperCase()));
  expect(seen.waits).toBe(2);
  expect(journal.Kernel).toBe(
    "msg received with no recipient (address 1024)\ncreating channel rpmsg-raw addr 0x1e",
  );
});

test("the pinned environment is installed once", async () => {
  const [elf, cache] = [program("sdk_start"), scratch()];
  const options = { cache, env: { ET_CM33_EMULATOR_PYTHON: undefined } };
  const inputs = { board: "imx93", via: "emulator", elf, expect: "done", timeout: "10m" };
  const nowhere = { ...inputs, "pip-index": scratch() };
  expectVerdict(await startRun(nowhere, options).done, "error", /Cannot install the emulator.*pip-index/);
  expectVerdict(await startRun(inputs, options).done, "pass");
  expectVerdict(await startRun(nowhere, options).done, "pass");
});
