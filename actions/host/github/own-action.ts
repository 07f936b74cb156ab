import { pathToFileURL } from "node:url";
import { lastLines } from "../../formats/text.ts";
import { log } from "../log.ts";
import { tryRun } from "../process.ts";
import { productPath } from "../product.ts";

/** Without these a step knows of no event, and leaves no output, summary or variable to the job. */
const OF_THE_JOB = ["EVENT_NAME", "OUTPUT", "ENV", "PATH", "STATE", "STEP_SUMMARY"].map(
  (name) => `GITHUB_${name}`,
);

/**
 * Runs one of our own steps in another process, with another working folder and boards of its own. It
 * shares this job's caches, and its annotations stay out of the job's log.
 */
export async function runOwnAction(
  step: string,
  { cwd, env, inputs }: { cwd: string; env: NodeJS.ProcessEnv; inputs: Record<string, string> },
): Promise<{ exitCode: number; error: string }> {
  const entry = productPath(import.meta.filename.endsWith(".ts") ? "actions/index.ts" : "dist/index.js");
  const script = "import(process.argv[1]).then(({ runAction }) => runAction(process.argv[2]))";
  const { exitCode, output } = await tryRun(
    process.execPath,
    ["-e", script, pathToFileURL(entry).href, step],
    {
      cwd,
      env: {
        ...env,
        ...Object.fromEntries(OF_THE_JOB.map((name) => [name, undefined])),
        ...Object.fromEntries(
          Object.entries(inputs).map(([name, value]) => [`INPUT_${name.toUpperCase()}`, value]),
        ),
        ACTIONS_RUNTIME_TOKEN: process.env.ACTIONS_RUNTIME_TOKEN,
      },
      onLine(line) {
        if (!line.startsWith("::add-mask::")) log.debug(line);
      },
    },
  );
  const error = output.match(/(?<=^::error::).*/gm)?.at(-1);
  return {
    exitCode,
    error:
      error?.replace(/%(0A|0D|25)/g, decodeURIComponent) ?? lastLines(output.replace(/^::.*\n/gm, ""), 5),
  };
}
