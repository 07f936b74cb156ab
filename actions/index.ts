// The bundle's entry. Each stub in dist/ calls one of these.

const SIGNALS = { SIGHUP: 1, SIGINT: 2, SIGTERM: 15 };

/**
 * Always ends through process.exit, whose listeners stop child processes and remove temporary folders.
 * After a failure, a download that overlapped the failed work is not waited for.
 */
async function runToExit(main: () => Promise<number>): Promise<never> {
  for (const [signal, number] of Object.entries(SIGNALS))
    process.on(signal, () => process.exit(128 + number));
  const writers = [process.stdout, process.stderr].map((stream) => stream.write.bind(stream));
  const exitCode = await main();
  await Promise.all(writers.map((write) => new Promise((flushed) => write("", flushed))));
  process.exit(exitCode);
}

export function runCli(): Promise<never> {
  return runToExit(async () => (await import("./cli/main.ts")).main(process.argv.slice(2)));
}

export function runAction(step: string): Promise<never> {
  return runToExit(async () => (await import("./github/main.ts")).main(step));
}
