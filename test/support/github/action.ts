import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { fromSource } from "../cli.ts";
import { emulatorPython, repoRoot, scratch } from "../files.ts";
import type { StartedRun } from "../github.ts";

const entry = pathToFileURL(path.join(repoRoot, fromSource ? "actions/index.ts" : "dist/index.js")).href;

/** Runs one step as the runner runs an action, which takes a fraction of act's time. */
export async function runStep(
  step: string,
  job: StartedRun,
  inputs: Record<string, string> = {},
  cwd = scratch(),
) {
  const temp = scratch({ "event.json": JSON.stringify(job.payload), output: "", summary: "" });
  const read = (name: string) => fs.readFileSync(path.join(temp, name), "utf8");
  const given = Object.entries({ "github-token": job.token, ...inputs });
  const env = {
    PATH: process.env.PATH,
    ET_CM33_EMULATOR_PYTHON: emulatorPython,
    NODE_COMPILE_CACHE: process.env.NODE_COMPILE_CACHE,
    ET_CM33_CACHE: path.join(temp, "cache"),
    RUNNER_TEMP: temp,
    GITHUB_WORKSPACE: cwd,
    GITHUB_EVENT_PATH: path.join(temp, "event.json"),
    GITHUB_OUTPUT: path.join(temp, "output"),
    GITHUB_STEP_SUMMARY: path.join(temp, "summary"),
    ...job.env,
    ...Object.fromEntries(given.map(([name, value]) => [`INPUT_${name.toUpperCase()}`, value])),
  };
  const script = `import("${entry}").then(({ runAction }) => runAction("${step}"))`;
  const { code, log } = await new Promise<{ code: unknown; log: string }>((resolve) => {
    execFile(process.execPath, ["-e", script], { cwd, env }, (error, stdout, stderr) => {
      resolve({ code: error ? error.code : 0, log: stdout + stderr });
    });
  });
  const annotations = (kind: string) =>
    [...log.matchAll(new RegExp(`^::${kind}[^:]*::(.*)`, "gm"))].map((match) => match[1]).join("\n");
  const outputs = [...read("output").matchAll(/^(.+)<<(.+)\n([^]*?)\n\2$/gm)].map(([, name, , value]) => [
    name,
    value,
  ]);
  return {
    code,
    log,
    summary: read("summary"),
    outputs: Object.fromEntries(outputs) as Record<string, string>,
    errors: annotations("error"),
    warnings: annotations("warning"),
    notices: annotations("notice"),
  };
}
