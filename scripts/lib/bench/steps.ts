// Times each step of the built CLI, as a whole process, on the project that it is given.
import fs from "node:fs";
import path from "node:path";
import { remove } from "../../../actions/host/files.ts";
import { log } from "../../../actions/host/log.ts";
import { run } from "../../../actions/host/process.ts";
import { productPath } from "../../../actions/host/product.ts";
import { stopwatch, type Timing } from "../../../actions/host/progress.ts";

export interface StepOptions {
  config?: string;
  board: string;
  edit?: string;
  "other-model"?: string;
  map?: string;
  elf?: string;
  runs: string;
}

const CLI = productPath("dist", "cli.js");
const rows: string[][] = [];
let runs = 1;

function addRow(name: string, seconds: number[], note = ""): void {
  const sorted = seconds.toSorted((a, b) => a - b);
  const figures = [sorted[Math.floor(sorted.length / 2)], sorted[0], sorted.at(-1)];
  rows.push([name, ...figures.map((figure) => figure?.toFixed(3) ?? ""), note]);
}

/** Runs Node with these arguments several times, and returns what each run printed. */
async function measure(
  name: string,
  args: string[],
  before: (round: number) => void = () => undefined,
): Promise<string[]> {
  log.info(`${name}...`);
  const [seconds, outputs]: [number[], string[]] = [[], []];
  for (let round = 0; round < runs; round++) {
    before(round);
    const elapsed = stopwatch();
    outputs.push(await run(process.execPath, args));
    seconds.push(elapsed());
  }
  addRow(name, seconds);
  return outputs;
}

/** Adds a row for each part of the pipeline, with what its cache did in the first run. */
function addParts(outputs: string[]): void {
  const parts = outputs.flatMap((output) => (JSON.parse(output) as { timings: Timing[] }).timings);
  for (const what of new Set(parts.map((part) => part.what))) {
    const own = parts.filter((part) => part.what === what);
    addRow(
      `· ${what}`,
      own.map((part) => part.seconds),
      own[0]?.cache,
    );
  }
}

async function benchEdit(source: string, pipeline: string[]): Promise<void> {
  const original = fs.readFileSync(source);
  const restore = (): void => {
    fs.writeFileSync(source, original);
  };
  process.on("exit", restore).on("SIGINT", () => process.exit(130));
  // A declaration, since a compiler cache sees through comments.
  const edit = (round: number): void => {
    fs.writeFileSync(
      source,
      Buffer.concat([original, Buffer.from(`\nextern int edit_${Date.now()}_${round};\n`)]),
    );
  };
  addParts(await measure("pipeline, warm, one source file changed", pipeline, edit));
  restore();
}

async function benchProject(config: string, options: StepOptions, scratch: string): Promise<void> {
  const output = path.join(scratch, "output");
  const project = ["--config", config, "--board", options.board, "--format", "json"];
  const step = (name: string, ...rest: string[]): string[] => [
    CLI,
    name,
    ...project,
    "--output-dir",
    output,
    ...rest,
  ];
  const cold = await measure("pipeline, cold", step("pipeline"), () => {
    [output, path.join(scratch, "cache")].forEach(remove);
  });
  addParts(cold);
  addParts(await measure("pipeline, warm, nothing changed", step("pipeline")));
  if (options.edit !== undefined) await benchEdit(options.edit, step("pipeline"));

  const { elf, map, ranOn } = JSON.parse(cold[0] ?? "") as { elf: string; map: string; ranOn?: string };
  await measure("setup-toolchain, nothing to do", [CLI, "setup-toolchain", ...project]);
  await measure("check-memory", step("check-memory", "--map", map, "--elf", elf));
  await measure("check-firmware", step("check-firmware", "--elf", elf));
  await measure("package-firmware", step("package-firmware"));
  if (ranOn === "imx93-emulated")
    await measure("run-firmware on the emulator", step("run-firmware", "--via", "emulator"));
  const model = options["other-model"];
  if (model !== undefined)
    addParts(await measure("pipeline, another model", step("pipeline", "--model", model)));
}

/** Rows of the work, its median, best and worst seconds, and what a cache did. */
export async function benchSteps(options: StepOptions, scratch: string): Promise<string[][]> {
  runs = Number(options.runs);
  if (!(runs >= 1)) throw new Error("Give --runs a number of 1 or more.");
  process.env.ET_CM33_CACHE = path.join(scratch, "cache");
  await measure("node -e 0", ["-e", "0"]);
  if (options.config !== undefined) await benchProject(options.config, options, scratch);
  if (options.map === undefined) return rows;
  const check = [CLI, "check-memory", "--output-dir", scratch, "--map", options.map];
  await measure("check-memory, the given map", check);
  if (options.elf !== undefined)
    await measure("check-memory, the given map and ELF", [...check, "--elf", options.elf]);
  return rows;
}
