// Where a probe's tool runs: on this machine, or on the labgrid exporter that has the probe.
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { UserError } from "../../formats/errors.ts";
import { lastLines, shellQuote } from "../../formats/text.ts";
import { readUserFile, withScratchFolder } from "../../host/files.ts";
import { executableName, findOnPath } from "../../host/process.ts";
import { productPath } from "../../host/product.ts";
import { runTethered } from "../../host/tethered.ts";
import type { Place, Rig } from "../rig.ts";
import { RigError } from "../route.ts";
import type { Invocation, ProbeTool } from "./tool.ts";

const SSH_FAILED = 255;
const SEARCH_SECONDS = 60;
const MAX_SENT_BYTES = 256 * 1024 * 1024;

export interface InstalledTool {
  program: string;
  /** Runs it in a new folder, which holds the invocation's files. */
  run(invocationIn: (folder: string) => Invocation, timeoutSeconds: number): ReturnType<typeof runTethered>;
}

function notFound(tool: ProbeTool, { probeTool }: Rig, where = ""): UserError {
  return new UserError(
    `${probeTool ?? tool.program} was not found${where}. ${tool.installHint}, and put it on PATH or in "probe-tool".`,
  );
}

function candidates(tool: ProbeTool, { probeTool }: Rig): string[] {
  if (probeTool !== undefined) return [probeTool];
  return [tool.program, ...tool.folders.map((folder) => path.join(folder, executableName(tool.program)))];
}

function findHere(tool: ProbeTool, rig: Rig): InstalledTool {
  const program = candidates(tool, rig)
    .map((name) => (path.isAbsolute(name) ? name : findOnPath(name)))
    .find((file) => file !== undefined && fs.existsSync(file));
  if (program === undefined) throw notFound(tool, rig);
  return {
    program,
    run: (invocationIn, timeoutSeconds) =>
      withScratchFolder((cwd) => {
        const { args, files = {} } = invocationIn(cwd);
        for (const [name, content] of Object.entries(files)) fs.writeFileSync(path.join(cwd, name), content);
        return runTethered(program, args, { cwd, timeoutSeconds, signal: rig.place?.lost });
      }),
  };
}

/** The request for python/et_cm33_lab/run_tool.py. */
function toolRequest(program: string, { args, files, reads }: Invocation, folder: string): string {
  const sent = {
    ...files,
    ...(reads && { [path.basename(reads)]: readUserFile(reads, "pack", MAX_SENT_BYTES) }),
  };
  return JSON.stringify({
    folder,
    command: [program, ...args.map((arg) => (reads ? arg.replace(reads, () => path.basename(reads)) : arg))],
    files: Object.fromEntries(
      Object.entries(sent).map(([name, content]) => [name, Buffer.from(content).toString("base64")]),
    ),
  });
}

async function findOnExporter(
  tool: ProbeTool,
  rig: Rig,
  { name, shell: [ssh = "ssh", ...options] }: NonNullable<Place["exporter"]>,
): Promise<InstalledTool> {
  const runThere = async (
    command: string,
    timeoutSeconds: number,
    input?: string,
  ): ReturnType<typeof runTethered> => {
    const result = await runTethered(ssh, [...options, command], {
      timeoutSeconds,
      input,
      signal: rig.place?.lost,
    });
    if (result.exitCode !== SSH_FAILED || !/^(ssh|mux_\w+): |^Connection to /m.test(result.output))
      return result;
    throw new RigError(`The link to the exporter ${name} was lost.\n${lastLines(result.output, 4)}`);
  };
  const search = candidates(tool, rig).map((each) => `command -v ${shellQuote(each)}`);
  const { exitCode, output } = await runThere(search.join(" || "), SEARCH_SECONDS);
  if (exitCode !== 0) throw notFound(tool, rig, ` on the exporter ${name}`);
  // A login script may print first.
  const program = lastLines(output, 1).trim();
  const source = fs.readFileSync(productPath("python", "et_cm33_lab", "run_tool.py"), "utf8");
  return {
    program: `${program} on ${name}`,
    run(invocationIn, timeoutSeconds) {
      const folder = `/tmp/et-cm33-${randomBytes(8).toString("hex")}`;
      const request = toolRequest(program, invocationIn(folder), folder);
      return runThere(`python3 -I -c ${shellQuote(source)}`, timeoutSeconds, request);
    },
  };
}

export async function findTool(tool: ProbeTool, rig: Rig): Promise<InstalledTool> {
  const exporter = rig.place?.exporter;
  return exporter ? findOnExporter(tool, rig, exporter) : findHere(tool, rig);
}
