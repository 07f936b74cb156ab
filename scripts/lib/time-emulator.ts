// Times the emulated i.MX 93 on an ELF that needs no DDR, for so many seconds of the firmware's time after its first:
//   node scripts/lib/time-emulator.ts firmware.elf 10
import { findBoard } from "../../actions/boards/boards.ts";
import { readElf } from "../../actions/host/elf-file.ts";
import { stopwatch } from "../../actions/host/progress.ts";
import type { EmulatorSettings } from "../../actions/settings/routes.ts";
import { emulatorRoute } from "../../actions/targets/emulator/emulator.ts";
import type { Target } from "../../actions/targets/route.ts";

const [file = "build/imx93/firmware.elf", seconds = "10"] = process.argv.slice(2);

async function runUntil(target: Target | undefined, time: number): Promise<void> {
  while (target && (target.clock?.().seconds ?? time) < time) await target.read();
}

const board = findBoard("imx93");
await emulatorRoute(board, {} as EmulatorSettings).run(
  { board, elf: readElf(file), areas: [], writes: [], usesNpu: false },
  (title, text) => title === "Emulator" && process.stdout.write(`${text}\n`),
  async (target) => {
    await runUntil(target, 1);
    const elapsed = stopwatch();
    await runUntil(target, 1 + Number(seconds));
    process.stdout.write(
      `${(elapsed() / Number(seconds)).toFixed(3)} s for each second of the firmware's time.\n`,
    );
    return { verdict: "pass" };
  },
);
