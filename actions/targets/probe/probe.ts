import { lastLines } from "../../formats/text.ts";
import { withProgress } from "../../host/progress.ts";
import type { Rig } from "../rig.ts";
import { type RigCheck, type Journal, RigError, type Route, type Target } from "../route.ts";
import { findTool, type InstalledTool } from "./machine.ts";
import { openConsole } from "./serial-port.ts";
import { FIRMWARE_FILE, type ProbeTool } from "./tool.ts";

const DEFAULT_FLASH_SECONDS = 300;
const COMMAND_SECONDS = 60;

/** Flashes `elf`, or with none resets the chip. Exit status 0 is not enough: J-Link gives it after a failure too. */
async function perform(
  tool: ProbeTool & InstalledTool,
  rig: Rig,
  journal: Journal,
  elf?: Uint8Array,
): Promise<void> {
  const job = elf ? "flash" : "reset";
  const seconds = job === "flash" ? (rig.flashTimeout ?? DEFAULT_FLASH_SECONDS) : COMMAND_SECONDS;
  const { exitCode, timedOut, output } = await tool.run((folder) => {
    const invocation = tool[job](rig.board, rig.probe, folder);
    return { ...invocation, files: { ...invocation.files, ...(elf && { [FIRMWARE_FILE]: elf }) } };
  }, seconds);
  journal(`${tool.name}: ${job}`, output);
  const opening = `The ${job} failed.`;
  const said = `\n${lastLines(output, 8)}`.trimEnd();
  const isShown = job === "flash" ? tool.showsDownload(output) : (tool.resetEnd?.test(output) ?? true);
  const hasWorked = exitCode === 0 && isShown;
  // A first attempt to connect may fail, and the tool's own second one succeed.
  const start = job === "flash" ? tool.downloadStart : tool.resetStart;
  const decisive = hasWorked && start ? output.slice(Math.max(0, output.search(start))) : output;
  const symptom = tool.symptoms.find(({ sign }) => sign.test(decisive));
  if (symptom) throw new symptom.kind(`${opening} ${symptom.message}${said}`);
  if (timedOut)
    throw new RigError(
      `${opening} ${tool.name} did not finish in ${seconds} s. Unplug the probe and plug it in again.${said}`,
    );
  if (exitCode !== 0) throw new RigError(`${opening} ${tool.name} exited with ${exitCode}.${said}`);
  if (!hasWorked)
    throw new RigError(
      `${opening} ${tool.name} exited with 0, but shows no ${job === "flash" ? "download to flash" : job}.${said}`,
    );
}

async function examineProbe(
  tool: ProbeTool & InstalledTool,
  { probe }: Rig,
  journal?: Journal,
): Promise<RigCheck> {
  const { output } = await tool.run(() => tool.list, COMMAND_SECONDS);
  journal?.(`${tool.name}: probes`, output);
  const listed = output
    .split("\n")
    .filter((line) => tool.listedProbe.test(line))
    .map((line) => line.trim());
  const wanted = listed.filter((line) =>
    line.toUpperCase().includes(probe?.replace(/^0+/, "").toUpperCase() ?? ""),
  );
  const [only] = wanted;
  if (only !== undefined && wanted.length === 1) return { name: "probe", ok: true, detail: only };
  const problem =
    only === undefined
      ? `${tool.name} does not list ${probe ?? "any probe"}. Check the USB cable.`
      : 'Several probes are plugged in. Choose one with "probe".';
  return { name: "probe", ok: false, detail: [problem, ...listed].join("\n") };
}

/** Makes the target's reads fail as soon as `task` does. */
function failingWith(task: Promise<void>, target: Target): Target {
  let failure: Error | undefined;
  task.catch((error: unknown) => (failure = error as Error));
  return {
    ...target,
    read() {
      if (failure) throw failure;
      return target.read();
    },
  };
}

export function probeRoute(rig: Rig, kind: ProbeTool): Route {
  const prepare = async (): Promise<ProbeTool & InstalledTool> => {
    const installed = await findTool(kind, rig);
    (await openConsole(rig))?.close();
    return { ...kind, ...installed };
  };
  return {
    mailbox: "none",
    async examine(_, journal) {
      const tool = await prepare();
      return [
        { name: tool.name, ok: true, detail: tool.program },
        await examineProbe(tool, rig, journal),
        { name: "serial port", ok: true, detail: rig.serialPort ?? 'none, so the best verdict is "flashed"' },
      ];
    },
    async run(trial, journal, watch) {
      const tool = await prepare();
      await withProgress(`Flashing with ${tool.name}`, () => perform(tool, rig, journal, trial.elf.bytes));
      const uart = await openConsole(rig);
      if (!uart) {
        await perform(tool, rig, journal);
        return watch(undefined);
      }
      try {
        // Only now is the earlier firmware gone. Nothing is discarded after the reset.
        await uart.drain();
        // The firmware asks for its request while the tool is still closing down.
        const reset = perform(tool, rig, journal);
        const [judged, wasReset] = await Promise.allSettled([
          watch({ ...failingWith(reset, uart.target), started: reset }),
          reset,
        ]);
        if (wasReset.status === "rejected") throw wasReset.reason;
        if (judged.status === "rejected") throw judged.reason;
        return judged.value;
      } finally {
        uart.close();
      }
    },
  };
}
