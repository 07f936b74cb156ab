// The bundle's entry. Each stub in dist/ calls one of these.

export async function runCli(): Promise<void> {
  process.exitCode = await (await import("./cli/main.ts")).main(process.argv.slice(2));
}

export async function runAction(step: string): Promise<void> {
  process.exitCode = await (await import("./github/main.ts")).main(step);
}
