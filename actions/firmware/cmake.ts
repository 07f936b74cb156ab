// The one CMake driver, for our own firmware and for users' projects.
import fs from "node:fs";
import path from "node:path";
import { FirmwareError } from "../formats/errors.ts";
import { lastLines } from "../formats/text.ts";
import type { BuildTools } from "../host/build-tools.ts";
import { remove, writeFileAtomically } from "../host/files.ts";
import { sha256 } from "../host/hash.ts";
import { log } from "../host/log.ts";
import { tryRun } from "../host/process.ts";
import { withProgress } from "../host/progress.ts";
import { machineFault } from "../host/machine-fault.ts";
import { annotateCompilerOutput } from "./project/diagnostics.ts";

const SHOWN_LINES = 40;

export interface BuildTree {
  tools: BuildTools;
  /** Ours alone: it is emptied whenever it cannot be trusted. */
  buildFolder: string;
  env?: NodeJS.ProcessEnv;
}

/** Present only while the tree is whole, so a killed build starts again from nothing. */
function stampOf(buildFolder: string): string {
  return path.join(buildFolder, "et-cm33.stamp");
}

/** What each of Ninja's steps printed. */
function stepsOf(output: string): string[] {
  return output.split(/^\[\d+\/\d+\] .*\r?\n/m);
}

function failure(what: string, output: string, buildFolder: string): FirmwareError {
  annotateCompilerOutput(output, buildFolder);
  const failed = stepsOf(output).filter((step) => step.startsWith("FAILED: "));
  // Ninja repeats a failed command, which is long and says nothing.
  const messages = failed.map((step) => step.replace(/^.*\r?\n.*\r?\n/, "")).join("");
  return new FirmwareError(`${what}:\n${lastLines(messages || output, SHOWN_LINES)}`);
}

/** Configures an empty tree, unless it is already configured from the same arguments and `key`. */
export async function configure({
  tools,
  buildFolder,
  env,
  source,
  args,
  key,
}: BuildTree & { source: string; args: readonly string[]; key?: unknown }): Promise<void> {
  const stamp = stampOf(buildFolder);
  const digest = sha256(JSON.stringify([tools, buildFolder, source, args, key]));
  if (fs.existsSync(stamp) && fs.readFileSync(stamp, "utf8") === digest) return;
  remove(buildFolder);
  fs.mkdirSync(buildFolder, { recursive: true });
  const finished = await withProgress("Configuring the firmware", () =>
    tryRun(tools.cmake, ["-S", source, "-B", buildFolder, ...args], { cwd: source, env }),
  );
  log.debug(finished.output);
  const what = "CMake could not configure the firmware";
  if (finished.exitCode !== 0) {
    const fault = machineFault(what, finished, buildFolder);
    if (fault) throw fault;
    throw failure(what, finished.output, buildFolder);
  }
  writeFileAtomically(stamp, digest);
}

/** Builds what has changed. `args` follow `cmake --build <folder>`. */
export async function compile({
  tools,
  buildFolder,
  env,
  args = [],
}: BuildTree & { args?: readonly string[] }): Promise<void> {
  const stamp = stampOf(buildFolder);
  const digest = fs.readFileSync(stamp);
  remove(stamp);
  const finished = await withProgress("Compiling the firmware", (setStatus) =>
    tryRun(tools.cmake, ["--build", buildFolder, ...args], {
      env: { ...env, NINJA_STATUS: "[%f/%t] " },
      onLine(line) {
        log.debug(line);
        const progress = /^\[(\d+\/\d+)\]/.exec(line)?.[1];
        if (progress !== undefined) setStatus(progress);
      },
    }),
  );
  const what = "The firmware did not build";
  const fault = finished.exitCode === 0 ? undefined : machineFault(what, finished, buildFolder);
  if (fault) throw fault;
  writeFileAtomically(stamp, digest);
  if (finished.exitCode !== 0) throw failure(what, finished.output, buildFolder);
  const warnings = stepsOf(finished.output).filter((step) => step.includes("warning:"));
  if (warnings.length > 0) log.info(lastLines(warnings.join(""), SHOWN_LINES));
}
