import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { accessSync, constants, statSync } from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";
import { codeOf, DISK_FULL, UserError } from "../formats/errors.ts";
import { lastLines, shellQuote } from "../formats/text.ts";
import { log } from "./log.ts";

export interface RunOptions {
  cwd?: string;
  /** Added to this process's environment; `undefined` removes a variable. */
  env?: NodeJS.ProcessEnv;
  input?: string | Uint8Array;
  timeoutSeconds?: number;
  /** Aborting kills the process; the call then returns as usual. */
  signal?: AbortSignal;
  onLine?: (line: string) => void;
}

export interface Finished {
  /** -1 when a signal ended the process. */
  exitCode: number;
  timedOut: boolean;
  stdout: string;
  /** stdout and stderr, in the order of arrival. */
  output: string;
}

const KEPT_CHARACTERS = 64 * 1024 * 1024;
const KILL_AFTER_MS = 2000;

/** An action's inputs, our secrets and the runner's tokens are none of a compiler's or a user script's business. */
export function childEnvironment(extra: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(
    ([name]) =>
      !/^(INPUT_|HF_TOKEN$|ET_CM33_(SSH_KEY|GIT_TOKEN|CHECKOUT_TOKEN)$|ACTIONS_(RUNTIME|ID_TOKEN_REQUEST)_TOKEN$)/.test(
        name,
      ),
  );
  // Windows spells it "Path", and would keep both spellings.
  const kept = "PATH" in extra ? inherited.filter(([name]) => name.toUpperCase() !== "PATH") : inherited;
  return { ...Object.fromEntries(kept), ...extra };
}

/** Runs a program without a shell. Only a program that cannot start is an error. */
export function tryRun(
  command: string,
  args: readonly string[],
  options: RunOptions = {},
): Promise<Finished> {
  log.debug(`$ ${[command, ...args].map(shellQuote).join(" ")}`);
  return new Promise((resolve, reject) => {
    const child = spawn(command, args, {
      cwd: options.cwd,
      env: childEnvironment(options.env),
      windowsHide: true,
    });
    const finished: Finished = { exitCode: -1, timedOut: false, stdout: "", output: "" };
    const terminate = (): void => void child.kill();
    const stop = (): void => {
      terminate();
      setTimeout(() => {
        child.kill("SIGKILL");
        // A grandchild may hold the pipes open.
        child.stdout.destroy();
        child.stderr.destroy();
      }, KILL_AFTER_MS).unref();
    };
    const timer =
      options.timeoutSeconds === undefined
        ? undefined
        : setTimeout(() => {
            finished.timedOut = true;
            stop();
          }, options.timeoutSeconds * 1000);
    if (options.signal?.aborted) stop();
    options.signal?.addEventListener("abort", stop);
    process.setMaxListeners(0).prependListener("exit", terminate);

    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding("utf8").on("data", (chunk: string) => {
        if (finished.output.length > KEPT_CHARACTERS) return;
        finished.output += chunk;
        if (stream === child.stdout) finished.stdout += chunk;
      });
      if (options.onLine) createInterface({ input: stream, crlfDelay: Infinity }).on("line", options.onLine);
    }
    // A program may exit without reading its input; its exit code tells the story.
    child.stdin.on("error", () => undefined).end(options.input);
    child.on("error", (error) => {
      const cause = codeOf(error) === "ENOENT" ? "it was not found" : error.message;
      reject(
        new UserError(`Cannot run ${command}: ${cause}. "et-cm33 doctor" lists what this machine lacks.`),
      );
    });
    child.on("close", (code) => {
      clearTimeout(timer);
      options.signal?.removeEventListener("abort", stop);
      process.off("exit", terminate);
      resolve({ ...finished, exitCode: code ?? -1 });
    });
  });
}

/** Runs a program that must succeed, and returns its stdout. `failure` opens the error message. */
export async function run(
  command: string,
  args: readonly string[],
  options: RunOptions & { failure?: string } = {},
): Promise<string> {
  const { exitCode, timedOut, stdout, output } = await tryRun(command, args, options);
  if (exitCode === 0 && !timedOut) return stdout;
  if (/No space left on device|Wrote only \d+ of \d+ bytes/.test(output)) {
    throw new UserError(`${path.basename(command)} failed. ${DISK_FULL}`);
  }
  const ending = timedOut ? `did not finish in ${options.timeoutSeconds ?? 0} s` : `exited with ${exitCode}`;
  const opening = options.failure === undefined ? "" : `${options.failure} `;
  throw new UserError(`${opening}${path.basename(command)} ${ending}:\n${lastLines(output, 30)}`);
}

/** Starts a program that outlives us: it escapes a signal to our group, and GitHub's sweep of a job's processes. */
export function startSurvivor(
  command: string,
  args: readonly string[],
  { cwd, env }: Pick<RunOptions, "cwd" | "env">,
): ChildProcessWithoutNullStreams {
  const unmarked = childEnvironment({ ...env, RUNNER_TRACKING_ID: undefined });
  return spawn(command, args, { cwd, env: unmarked, detached: true });
}

export function executableName(name: string): string {
  return process.platform === "win32" ? `${name}.exe` : name;
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

export function findOnPath(name: string): string | undefined {
  return (process.env.PATH ?? "")
    .split(path.delimiter)
    .filter(Boolean)
    .map((folder) => path.resolve(folder, executableName(name)))
    .find(isExecutable);
}

/** A PATH with these folders first. */
export function pathWith(...folders: string[]): string {
  return [...folders, process.env.PATH ?? ""].join(path.delimiter);
}
