import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Duplex, Readable, Writable } from "node:stream";
import { shellQuote } from "../formats/text.ts";
import { log } from "./log.ts";
import { childEnvironment, type Finished } from "./process.ts";

/** A running program that cannot outlive this process. */
export interface Tethered {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** With `withSocket`: our end of a socket that the program has as SOCKET_DESCRIPTOR. Not on Windows. */
  socket?: Duplex;
  /** The exit code, once all output is in: -1 after a signal, 127 when the program could not start. */
  exited: Promise<number>;
  /** Ends the program and everything that it started. */
  kill(): Promise<void>;
}

// Only this process holds the other end of descriptor 3, so the read returns when it dies, even by SIGKILL.
const TETHER = '{ read -r _ <&3; kill -s KILL 0; } >/dev/null 2>&1 & exec "$@" 3<&-';
const LINGER_MS = 1000;
export const SOCKET_DESCRIPTOR = 4;

export function startTethered(
  command: string,
  args: readonly string[],
  { cwd, env, withSocket }: { cwd?: string; env?: NodeJS.ProcessEnv; withSocket?: boolean } = {},
): Tethered {
  log.debug(`$ ${[command, ...args].map(shellQuote).join(" ")}`);
  const options = { cwd, env: childEnvironment(env), windowsHide: true };
  // On Windows, Node puts its children in a job object, which ends with it.
  const child =
    process.platform === "win32"
      ? spawn(command, args, options)
      : spawn("/bin/sh", ["-c", TETHER, "sh", command, ...args], {
          ...options,
          detached: true,
          stdio: ["pipe", "pipe", "pipe", "pipe", withSocket ? "pipe" : "ignore"],
        });
  const { stdin, stdout, stderr } = child as ChildProcessWithoutNullStreams;
  const socket = (child.stdio[SOCKET_DESCRIPTOR] ?? undefined) as Duplex | undefined;
  const cut = (): void => void child.stdio[3]?.destroy();
  // A program may exit without reading its input; its exit code tells the story.
  stdin.on("error", () => undefined);
  child.on("exit", () => {
    cut();
    // A daemon that left the process group may hold the pipes open.
    setTimeout(() => {
      for (const stream of [stdout, stderr]) stream.destroy();
    }, LINGER_MS).unref();
  });
  const exited = new Promise<number>((resolve) => {
    child.on("error", () => {
      resolve(127);
    });
    child.on("close", (code) => {
      resolve(code ?? -1);
    });
  });
  const kill = async (): Promise<void> => {
    cut();
    child.kill("SIGKILL");
    await exited;
  };
  return { stdin, stdout, stderr, socket, exited, kill };
}

const KEPT_CHARACTERS = 1024 * 1024;

/** Gathers the end of what the streams carry. */
export function collect(...streams: Readable[]): () => string {
  let text = "";
  for (const stream of streams)
    stream.setEncoding("utf8").on("data", (chunk: string) => (text = (text + chunk).slice(-KEPT_CHARACTERS)));
  return () => text;
}

/** Runs a program that touches a board, to its end or its time limit. */
export async function runTethered(
  command: string,
  args: readonly string[],
  options: {
    timeoutSeconds: number;
    cwd?: string;
    env?: NodeJS.ProcessEnv;
    input?: string;
    signal?: AbortSignal;
  },
): Promise<Omit<Finished, "stdout">> {
  options.signal?.throwIfAborted();
  const child = startTethered(command, args, options);
  const stop = (): void => void child.kill();
  options.signal?.addEventListener("abort", stop);
  const output = collect(child.stdout, child.stderr);
  child.stdin.end(options.input);
  let timedOut = false;
  const timer = setTimeout(() => {
    timedOut = true;
    stop();
  }, options.timeoutSeconds * 1000);
  const exitCode = await child.exited;
  clearTimeout(timer);
  options.signal?.removeEventListener("abort", stop);
  options.signal?.throwIfAborted();
  return { exitCode, timedOut, output: output() };
}
