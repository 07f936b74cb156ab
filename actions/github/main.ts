import fs from "node:fs";
import { finishUploads, setRemoteCache } from "../host/cache/remote.ts";
import { log, redact, setLogSink } from "../host/log.ts";
import { execute } from "../steps/execute.ts";
import { actionSteps, internalSteps } from "../steps/index.ts";
import type { StepResult } from "../steps/step.ts";
import { actionsCache } from "./actions-cache.ts";
import * as core from "./toolkit.ts";

/** GitHub drops a summary of more than 1 MiB altogether. */
const MAX_SUMMARY_BYTES = 1000 * 1024;

function writeSummary(markdown: string): void {
  const file = process.env.GITHUB_STEP_SUMMARY;
  if (file) fs.appendFileSync(file, Buffer.from(`${redact(markdown)}\n`).subarray(0, MAX_SUMMARY_BYTES));
}

function publish(result: StepResult): void {
  if (result.text) log.info(result.text.trimEnd());
  for (const [name, value] of Object.entries(result.outputs ?? {})) core.setOutput(name, value ?? "");
  for (const [name, value] of Object.entries(result.environment ?? {})) core.exportVariable(name, value);
  for (const folder of result.paths ?? []) core.addPath(folder);
  for (const matcher of result.matchers ?? []) core.info(`::add-matcher::${matcher}`);
  if (result.summary) writeSummary(result.summary);
  if (result.failure) log.error(result.failure.message);
}

/** Runs a step as a GitHub Action and returns its exit code. */
export async function main(name: string): Promise<number> {
  const load = actionSteps[name] ?? internalSteps[name];
  if (!load) throw new Error(`There is no step named ${name}.`);
  setRemoteCache(actionsCache);
  setLogSink({
    line: core.info,
    mask: core.setSecret,
    annotate(severity, message, { file, line, column, title }) {
      // With empty properties the toolkit prints "::error ::", which act does not read.
      core[severity](
        message,
        (file ?? title) === undefined ? {} : { file, startLine: line, startColumn: column, title },
      );
    },
  });
  const result = await execute((await load()).default, (input) => core.getInput(input));
  await finishUploads();
  publish(result);
  return result.failure?.exitCode ?? 0;
}
