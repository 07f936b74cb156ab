import { spawn } from "node:child_process";
import path from "node:path";
import { emulatorPython, repoRoot, scratch } from "./files.ts";

/** Tests run the committed bundle. TEST_FROM_SOURCE=1 runs the sources instead, on Node 24. */
export const fromSource = Boolean(process.env.TEST_FROM_SOURCE);
export const cliPath = path.join(repoRoot, fromSource ? "scripts/lib/cli-from-source.ts" : "dist/cli.js");

export interface CliOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  /** The local cache. Default: one for the whole test file. */
  cache?: string;
  /** A command to run the CLI under, such as unshare. */
  prefix?: string[];
}

let sharedCache: string | undefined;

/** Starts the CLI in its own process group. `kill` ends the whole group, as a runner does. */
export function startCli(args: string[], options: CliOptions = {}) {
  const outsideJob = Object.entries(process.env).filter(
    ([name]) => !/^(GITHUB_|RUNNER_|ACTIONS_|ARMGCC_DIR|ET_CM33_)/.test(name),
  );
  const [command, ...rest] = [...(options.prefix ?? []), process.execPath, cliPath, ...args];
  const child = spawn(command, rest, {
    cwd: options.cwd ?? scratch(),
    env: {
      ...Object.fromEntries(outsideJob),
      ET_CM33_CACHE: options.cache ?? (sharedCache ??= scratch()),
      ET_CM33_EMULATOR_PYTHON: emulatorPython,
      ...options.env,
    },
    stdio: ["ignore", "pipe", "pipe"],
    detached: true,
  });
  const seen = { stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (chunk) => (seen.stdout += chunk));
  child.stderr.setEncoding("utf8").on("data", (chunk) => (seen.stderr += chunk));
  const done = new Promise<{ code: number | null; stdout: string; stderr: string; json: any }>(
    (resolve, reject) => {
      child.on("error", reject).on("close", (code) => {
        resolve(
          Object.defineProperty({ code, ...seen, json: undefined }, "json", {
            enumerable: false,
            get: () => (seen.stdout.startsWith("{") ? JSON.parse(seen.stdout) : undefined),
          }),
        );
      });
    },
  );
  const kill = (signal: NodeJS.Signals = "SIGKILL") => {
    if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid!, signal);
  };
  return { child, seen, done, kill };
}

export function cli(args: string[], options: CliOptions = {}) {
  return startCli(args, options).done;
}

/** Runs with `--format json`; the document is in `json`. */
export function cliJson(args: string[], options: CliOptions = {}) {
  return cli([...args, "--format", "json"], options);
}
