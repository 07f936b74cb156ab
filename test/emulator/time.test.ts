import { spawnSync } from "node:child_process";
import path from "node:path";
import { expect, test } from "vitest";
import { expectVerdict, startRun } from "../run/support.ts";
import { repoRoot } from "../support/files.ts";
import { type BoardId, drive, link, python, readUntil } from "./support.ts";

const ROUTES: ["qemu" | "emulator", BoardId][] = [
  ["qemu", "qemu"],
  ["emulator", "imx93"],
];
const program = (name: string, board: BoardId) => link("time.c", board, `-DCASE=${name}`);

test.each(ROUTES)("on %s, a panic a third of a second after the expected line fails", async (via, board) => {
  const elf = program("panic_after_work", board);
  const result = await startRun({ via, board, elf, expect: "Ready", reject: "panic" }).done;
  expectVerdict(result, "fail", "printed: panic");
});

test.each(ROUTES)("on %s, no time passes for the firmware while the host is away", async (via, board) => {
  const { seen } = await drive(via, board, program("panic_after_work", board), async (target) => {
    await readUntil(target, "Ready");
    await new Promise((resolve) => setTimeout(resolve, 1000));
    await readUntil(target, "panic");
    return target.clock!().seconds;
  });
  expect(seen).toBeGreaterThan(0.25);
  expect(seen).toBeLessThan(0.9);
});

test.each([
  ["idle_second", "milliseconds=3e8", 0, 1_000_000],
  ["counting_loop", "cycles-a-round=9", 3_000_000, Infinity],
  ["nested_critical_section", "masked=0 unmasked=1", 0, 10_000],
])("%s prints %s, and only rounds that change nothing are skipped", async (name, line, least, most) => {
  const { seen } = await drive("emulator", "imx93", program(name, "imx93"), async (target) => ({
    text: await readUntil(target, "done"),
    executed: target.instructions!(),
  }));
  expect(seen.text).toContain(`${line}\n`);
  expect(seen.executed).toBeGreaterThan(least);
  expect(seen.executed).toBeLessThan(most);
});

test("instructions cost what the manual says, on every host", () => {
  const { status, stderr } = spawnSync(python, ["-B", "-m", "unittest", "test_meter"], {
    cwd: import.meta.dirname,
    env: { ...process.env, PYTHONPATH: path.join(repoRoot, "python") },
    encoding: "utf8",
  });
  expect(status, stderr).toBe(0);
});

test("on QEMU, the time limit ends a sleep that nothing would", async () => {
  const inputs = { board: "qemu", elf: program("sleep", "qemu"), expect: "done", timeout: "1s" };
  expectVerdict(await startRun(inputs).done, "fail", "No verdict within 1 s");
});

test("an inference on QEMU gets the cycles that it has on the emulator", async () => {
  const [qemu, emulator] = await Promise.all(
    ROUTES.map(async ([via, board]) => {
      const { seen } = await drive(via, board, link("chip.c", board, "-DCASE=inferences"), async (target) => {
        await readUntil(target, "done");
        return target.timing!()!;
      });
      return seen;
    }),
  );
  expect(qemu!.steps).toEqual(emulator!.steps);
  expect(qemu!.cycles - 18_000).toBeGreaterThan(0);
  expect(qemu!.cycles - 18_000).toBeLessThan(60);
  expect([qemu!.megahertz, emulator!.megahertz]).toEqual([250, 250]);
});
