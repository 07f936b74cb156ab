import fs from "node:fs";
import path from "node:path";
import { UserError } from "../../formats/errors.ts";
import { lastLines } from "../../formats/text.ts";
import { withScratchFolder } from "../../host/files.ts";
import { executableName, findOnPath } from "../../host/process.ts";
import { withProgress } from "../../host/progress.ts";
import { runTethered } from "../../host/tethered.ts";
import type { Rig } from "../rig.ts";
import { type RigCheck, type Journal, RigError, type Route, type Target } from "../route.ts";
import { openSerialPort } from "./serial-port.ts";
import { FIRMWARE_FILE, type Invocation, type ProbeTool } from "./tool.ts";

const DEFAULT_FLASH_SECONDS = 300;
const COMMAND_SECONDS = 60;

function findProgram(tool: ProbeTool, named: string | undefined): string {
  const installed = tool.folders.map((folder) => path.join(folder, executableName(tool.program)));
  const candidates =
    named === undefined
      ? [findOnPath(tool.program), ...installed]
      : [path.isAbsolute(named) ? named : findOnPath(named)];
  const found = candidates.find((file) => file !== undefined && fs.existsSync(file));
  if (found !== undefined) return found;
  throw new UserError(
    `${named ?? tool.program} was not found. ${tool.installHint}, and put it on PATH or in "probe-tool".`,
  );
}

function invoke(
  program: string,
  { args, files = {} }: Invocation,
  cwd: string,
  timeoutSeconds: number,
): ReturnType<typeof runTethered> {
  for (const [name, content] of Object.entries(files)) fs.writeFileSync(path.join(cwd, name), content);
  return runTethered(program, args, { cwd, timeoutSeconds });
}

/** Exit status 0 is not enough: J-Link gives it after a failure too. */
async function perform(
  tool: ProbeTool,
  rig: Rig,
  job: "flash" | "reset",
  folder: string,
  journal: Journal,
): Promise<void> {
  const seconds = job === "flash" ? (rig.flashTimeout ?? DEFAULT_FLASH_SECONDS) : COMMAND_SECONDS;
  const invocation = tool[job](rig.board, rig.probe, folder);
  const { exitCode, timedOut, output } = await invoke(
    findProgram(tool, rig.probeTool),
    invocation,
    folder,
    seconds,
  );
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
  tool: ProbeTool,
  { probe }: Rig,
  program: string,
  journal?: Journal,
): Promise<RigCheck> {
  const { output } = await withScratchFolder((folder) => invoke(program, tool.list, folder, COMMAND_SECONDS));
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

export function probeRoute(rig: Rig, tool: ProbeTool): Route {
  const { serialPort, baud } = rig;
  const checkPort = async (): Promise<void> => {
    if (serialPort !== undefined) (await openSerialPort(serialPort, baud)).close();
  };
  return {
    mailbox: "none",
    async examine(_, journal) {
      const program = findProgram(tool, rig.probeTool);
      await checkPort();
      return [
        { name: tool.name, ok: true, detail: program },
        await examineProbe(tool, rig, program, journal),
        { name: "serial port", ok: true, detail: serialPort ?? 'none, so the best verdict is "flashed"' },
      ];
    },
    run: (trial, journal, watch) =>
      withScratchFolder(async (folder) => {
        findProgram(tool, rig.probeTool);
        await checkPort();
        fs.writeFileSync(path.join(folder, FIRMWARE_FILE), trial.elf.bytes);
        await withProgress(`Flashing with ${tool.name}`, () => perform(tool, rig, "flash", folder, journal));
        if (serialPort === undefined) {
          await perform(tool, rig, "reset", folder, journal);
          return watch(undefined);
        }
        const uart = await openSerialPort(serialPort, baud);
        try {
          // Only now is the earlier firmware gone. Nothing is discarded after the reset.
          await uart.drain();
          // The firmware asks for its request while the tool is still closing down.
          const reset = perform(tool, rig, "reset", folder, journal);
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
      }),
  };
}
