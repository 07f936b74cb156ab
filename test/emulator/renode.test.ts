import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { RenodeLog } from "../../actions/targets/renode/log.ts";
import { offlinePlatform } from "../../actions/targets/renode/platform.ts";
import { BeyondEmulator } from "../../actions/targets/route.ts";
import { expectVerdict, startRun } from "../run/support.ts";
import { scratch } from "../support/files.ts";
import { drive, link, readUntil, renode } from "./support.ts";

const program = (name: string) => link("chip.c", "rt700", `-DCASE=${name}`, "-fno-inline");
const inputs = { board: "rt700", via: "renode", expect: "done", timeout: "10m" };

test("the UART carries bytes both ways, and an inference's instructions and cycles are counted", async () => {
  const result: any = await drive("renode", "rt700", program("uart_echo"), async (target) => {
    await readUntil(target, "ready\n");
    await target.send!(Buffer.from("HAL ".repeat(10)));
    return { text: await readUntil(target, "done"), timing: target.timing!() };
  });
  expect(result.seen.text).toContain("IBM!".repeat(10));
  expect(result.cycles).toBeGreaterThan(20_000);
  expect(result.cycles).toBeLessThan(20_100);
  expect(result.seen.timing.steps.map(({ cycles }: any) => Math.round(cycles / 100))).toEqual([30, 60, 90]);
});

test("a run ends where the driver would start the NPU, and is no pass", async () => {
  const result = await startRun({ ...inputs, renode, elf: program("neutron"), expect: "prepared" }).done;
  expectVerdict(result, "error", /no model of the NPU.* neutronRunBlocking\(\)\.\nPC .*\nLR \w+ is in /);
  expect(result.json.runs[0].beyondEmulator).toBe(true);
  expect(result.read("run.log")).not.toContain("unreachable");
});

test("a read where the chip has nothing fails, although Renode goes on", async () => {
  const result = await startRun({ ...inputs, renode, elf: program("past_the_sram") }).done;
  expectVerdict(result, "fail", /read 0x20780000, where the chip has nothing\. PC \w+ is in read_sensor/);
});

test("an address that only Renode lacks is beyond it", async () => {
  const peripherals = { name: "Peripherals", origins: [0x40000000] as [number], length: 0x500000 };
  for (const addresses of [[peripherals], undefined]) {
    const log = new RenodeLog({ elf: undefined as any, addresses });
    log.add(
      "[WARNING] sysbus: [cpu0: 0x28004100] ReadDoubleWord from non existing peripheral at 0x404F0000.",
    );
    expect(await log.ending).toBeInstanceOf(BeyondEmulator);
  }
});

test("a mirror must hold the pinned bytes", async () => {
  const mirror = scratch({ "linux-64/renode-cli-1.16.1-hfc2019e_0.conda": "something else" });
  const result = await startRun({ ...inputs, elf: program("neutron"), "conda-mirror": mirror }).done;
  expectVerdict(result, "error", /Cannot download renode-cli.*\n.*SHA-256/);
});

test("a platform downloads nothing", () => {
  const root = scratch({
    "board.repl": 'using "platforms/chip.repl"\n// See @https://127.0.0.1/manual\n',
    "platforms/chip.repl": 'using "./core.repl"\n',
    "platforms/core.repl": "sysbus:\n    init:\n        ApplySVD @https://127.0.0.1/chip.svd.gz\n",
    "rom.repl": "sysbus:\n    init:\n        LoadBinary @https://127.0.0.1/rom.bin 0\n",
  });
  const folder = scratch();
  offlinePlatform(path.join(root, "board.repl"), root, folder);
  const copies = fs.readdirSync(folder).map((name) => fs.readFileSync(path.join(folder, name), "utf8"));
  expect(copies).toHaveLength(3);
  expect(copies.join("")).not.toMatch(/ApplySVD|using "(platforms|\.)/);
  expect(() => offlinePlatform(path.join(root, "rom.repl"), root, folder)).toThrow(/would download/);
});
