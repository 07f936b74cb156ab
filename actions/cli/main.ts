import { Command, CommanderError } from "commander";
import { UserError } from "../formats/errors.ts";
import { log, loggable } from "../host/log.ts";
import { productVersion } from "../host/product.ts";
import { execute, resultOfError } from "../steps/execute.ts";
import { cliSteps } from "../steps/index.ts";
import type { StepResult } from "../steps/step.ts";
import { commandFor } from "./command.ts";

const SCHEMA_VERSION = 1;

/** Keeps stdout for the result. The Actions toolkit logs there, so that goes to the debug log. */
function claimStdout(): (text: string) => void {
  const write = process.stdout.write.bind(process.stdout);
  process.stdout.write = (chunk: string | Uint8Array): boolean => {
    log.debug(Buffer.from(chunk).toString().trimEnd());
    return true;
  };
  // A reader such as `head` may leave early.
  process.stdout.on("error", () => undefined);
  return (text) => void write(text);
}

function report(result: StepResult, asJson: boolean, print: (text: string) => void): number {
  if (asJson) {
    // A job log acts on "##[" anywhere in a line.
    const json = JSON.stringify({ schemaVersion: SCHEMA_VERSION, ...result.document }, null, 2);
    print(json.replaceAll("##[", "#\\u0023["));
    print("\n");
  } else if (result.text) {
    print(`${loggable(result.text.trimEnd())}\n`);
  }
  if (result.failure) log.error(result.failure.message);
  return result.failure?.exitCode ?? 0;
}

/** Runs the command line and returns its exit code. */
export async function main(args: string[]): Promise<number> {
  const print = claimStdout();
  const asJson = /(^| )--format[ =]json( |$)/.test(args.join(" "));
  const program = new Command("et-cm33")
    .description("From an ExecuTorch model to Cortex-M33 firmware that is proven to fit.")
    .version(productVersion())
    .enablePositionalOptions()
    .configureOutput({ writeOut: print, outputError: () => undefined })
    .exitOverride();

  let exitCode = 0;
  const chosen = Object.entries(cliSteps).filter(([name]) => name === args[0]);
  let hasVerdict = false;
  for (const [name, load] of chosen.length > 0 ? chosen : Object.entries(cliSteps)) {
    const { default: step } = await load();
    hasVerdict = name === args[0] && step.hasVerdict === true;
    const { command, rawInputs } = commandFor(name, step);
    command.copyInheritedSettings(program).action(async () => {
      exitCode = report(await execute(step, rawInputs), asJson, print);
    });
    program.addCommand(command);
  }

  try {
    await program.parseAsync(args, { from: "user" });
    return exitCode;
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0) return 0;
    if (error.code === "commander.help") return 2;
    const help = ["et-cm33", ...chosen.map(([name]) => name), "--help"].join(" ");
    const usage = new UserError(`${error.message.replace(/^error: /, "")}\nSee "${help}".`);
    return report(resultOfError(usage, hasVerdict), asJson, print);
  }
}
