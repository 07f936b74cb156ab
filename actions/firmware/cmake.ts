// The one CMake driver, for our own firmware and for users' projects.
import fs from "node:fs";
import path from "node:path";
import { FirmwareError } from "../formats/errors.ts";
import { lastLines } from "../formats/text.ts";
import type { BuildTools } from "../host/build-tools.ts";
import { remove, writeFileAtomically } from "../host/files.ts";
import { sha256 } from "../host/hash.ts";
import { log } from "../host/log.ts";
import { type Finished, tryRun } from "../host/process.ts";
import { withProgress } from "../host/progress.ts";
import { machineFault } from "../host/machine-fault.ts";
import { canBuildOn, type Surroundings, withExactInputs } from "./build-inputs.ts";
import { annotateCompilerOutput } from "./diagnostics.ts";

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

export interface Configuration {
  source: string;
  args: readonly string[];
  /** Whatever else decides the result. */
  key?: unknown;
  /** The result may differ each time, so even a tree that can be kept is configured again. */
  isVolatile?: boolean;
}

/** Keeps a tree that was configured from the same arguments, `key` and files. Otherwise starts from an empty one. */
export async function configure({
  tools,
  buildFolder,
  env,
  source,
  args,
  key,
  isVolatile,
}: BuildTree & Configuration): Promise<void> {
  const stamp = stampOf(buildFolder);
  const digest = sha256(JSON.stringify([tools, buildFolder, source, args, key]));
  const isKept = fs.existsSync(stamp) && fs.readFileSync(stamp, "utf8") === digest && canBuildOn(buildFolder);
  if (isKept && !isVolatile) return;
  remove(isKept ? stamp : buildFolder);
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
export async function compile(
  { tools, buildFolder, env, args = [] }: BuildTree & { args?: readonly string[] },
  surroundings: Surroundings,
): Promise<void> {
  const stamp = stampOf(buildFolder);
  const digest = fs.readFileSync(stamp);
  remove(stamp);
  const keepDepfiles = fs.existsSync(path.join(buildFolder, "build.ninja"))
    ? ["--", "-d", "keepdepfile"]
    : [];
  const build = (setStatus: (status: string) => void): Promise<Finished> =>
    tryRun(tools.cmake, ["--build", buildFolder, ...args, ...keepDepfiles], {
      env: { ...env, NINJA_STATUS: "[%f/%t] " },
      onLine(line) {
        log.debug(line);
        const progress = /^\[(\d+\/\d+)\]/.exec(line)?.[1];
        if (progress !== undefined) setStatus(progress);
      },
    });
  const finished = await withExactInputs(buildFolder, surroundings, () =>
    withProgress("Compiling the firmware", build),
  );
  const what = "The firmware did not build";
  const fault = finished.exitCode === 0 ? undefined : machineFault(what, finished, buildFolder);
  if (fault) throw fault;
  writeFileAtomically(stamp, digest);
  if (finished.exitCode !== 0) throw failure(what, finished.output, buildFolder);
  const warnings = stepsOf(finished.output).filter((step) => step.includes("warning:"));
  if (warnings.length > 0) log.info(lastLines(warnings.join(""), SHOWN_LINES));
}
