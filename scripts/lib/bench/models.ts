// What a fixed set of models costs on the emulated boards. docs/reference/performance.md explains each row.
import fs from "node:fs";
import path from "node:path";
import { provideExecutorchSource } from "../../../actions/executorch/source.ts";
import { unknownName } from "../../../actions/formats/suggest.ts";
import { groupDigits } from "../../../actions/formats/units.ts";
import { listFiles } from "../../../actions/host/files.ts";
import { log } from "../../../actions/host/log.ts";
import { run } from "../../../actions/host/process.ts";
import { productPath } from "../../../actions/host/product.ts";
import { stopwatch } from "../../../actions/host/progress.ts";
import type { MemoryReport } from "../../../actions/report/document.ts";
import { chooseExporter, type ExportSettings } from "../../../actions/model/environment.ts";
import type { RunCase, RunDocument } from "../../../actions/report/run/document.ts";
import exportModel from "../../../actions/steps/export-model.ts";
import { resolveInputs } from "../../../actions/steps/resolve.ts";
import { peakBytesOf } from "./peak-memory.ts";

export interface Place {
  /** An et-cm33.yml that says where the toolchain, the SDK and the sources come from. */
  settings?: string;
  scratch: string;
}

type Figures = Record<string, number | undefined>;
type Benchmark = (place: Place) => Promise<Figures>;

const KEYWORDS = productPath("firmware", "examples", "keyword-spotting", "keywords.py");
const ON_THE_CORE = ["--board=qemu", "--backend=cortex-m"];
const EXPORTER_IMPORTS = "import executorch.backends.arm.ethosu, executorch.backends.arm.quantizer";
const MOBILENET_V2 = { inputs: 3 * 224 * 224, outputs: 1000 };
/** The work of each layer in float_layers.py. */
const FLOAT_ELEMENTS = 4096;
const FLOAT_MACS: Partial<Record<string, number>> = {
  linear: 256 * 64,
  convolution_1x1: FLOAT_ELEMENTS * 16,
  convolution_3x3: FLOAT_ELEMENTS * 16 * 9,
  depthwise_3x3: FLOAT_ELEMENTS * 9,
  depthwise_5x5: FLOAT_ELEMENTS * 25,
};

const ownScript = (name: string): string => path.join(import.meta.dirname, "models", `${name}.py`);

async function secondsOf(work: () => Promise<unknown>): Promise<number> {
  const elapsed = stopwatch();
  await work();
  return elapsed();
}

function cli({ settings, scratch }: Place, step: string, args: readonly string[]): Promise<string> {
  const config = settings === undefined ? [] : [`--config=${settings}`];
  const command = [productPath("dist", "cli.js"), step, ...config, "--output-dir=output", ...args];
  return run(process.execPath, command, { cwd: scratch });
}

/** A figure counts only when the run's outputs matched the reference. */
async function checkedRun(
  place: Place,
  args: readonly string[],
): Promise<RunCase & { report: MemoryReport }> {
  await cli(place, "pipeline", args);
  const read = (name: string): unknown =>
    JSON.parse(fs.readFileSync(path.join(place.scratch, "output", name), "utf8"));
  const [result] = (read("run.json") as RunDocument).runs;
  if (!result?.outputsChecked) throw new Error(`No outputs were checked for ${args.join(" ")}.`);
  return { ...result, report: read("memory.json") as MemoryReport };
}

function bankBytes({ banks }: MemoryReport, name: string): number {
  return banks.find((bank) => bank.name === name)?.used ?? NaN;
}

/** A script in int8 from end to end, as other engines run MLPerf Tiny. */
function inInt8(script: string): Benchmark {
  return async (place) => {
    const args = [...ON_THE_CORE, "--quantized-io", `--script=${script}`];
    const { modelledCycles, instructions, memory = [], report } = await checkedRun(place, args);
    const pool = (wanted: string) => memory.find((each) => each.name === wanted);
    const model = path.join(place.scratch, "output", "models", `${path.parse(script).name}.pte`);
    const [codeBytes, modelBytes] = [bankBytes(report, "ITCM"), fs.statSync(model).size];
    return {
      cycles: modelledCycles,
      instructions,
      "code, B": codeBytes,
      "model, B": modelBytes,
      "code and model, B": codeBytes + modelBytes,
      // Large planned buffers lie outside DTCM.
      "RAM without stack, B":
        bankBytes(report, "DTCM") - (pool("stack")?.size ?? NaN) + (pool("planned")?.used ?? 0),
    };
  };
}

const mlperfTiny = (name: string): Benchmark =>
  inInt8(productPath("test", "zoo", "models", `mlperf_${name}.py`));

async function floatLayers(place: Place): Promise<Figures> {
  const args = ["--board=qemu", "--backend=portable", `--script=${ownScript("float_layers")}`];
  const { profile = [] } = await checkedRun(place, args);
  const figures: Figures = {};
  // The permute becomes a copy of an output, which belongs to no layer.
  for (const { layer = "permute", cycles = NaN } of profile) {
    const macs = FLOAT_MACS[layer];
    const name = `${layer}, cycles for each ${macs ? "MAC" : "element"}`;
    figures[name] = (figures[name] ?? 0) + cycles / (macs ?? FLOAT_ELEMENTS);
  }
  return figures;
}

async function exporterPython({ settings }: Place): Promise<string> {
  const given: Record<string, string | undefined> = { config: settings, board: "imx93" };
  const values = (await resolveInputs(exportModel, (name) => given[name])) as unknown as ExportSettings;
  return (await chooseExporter(values, () => provideExecutorchSource(values))).python();
}

const BENCHMARKS: Record<string, Benchmark> = {
  "ds-cnn": mlperfTiny("ds_cnn"),
  "resnet-8": mlperfTiny("resnet8"),
  "mobilenet-v1": mlperfTiny("mobilenet"),
  autoencoder: mlperfTiny("autoencoder"),
  "float-layers": floatLayers,
  async accelerometer(place) {
    const { modelledCycles } = await checkedRun(place, [
      ...ON_THE_CORE,
      `--script=${ownScript("accelerometer")}`,
    ]);
    return { cycles: modelledCycles };
  },
  async "mobilenet-v2"(place) {
    const { instructions, profile = [] } = await checkedRun(place, [
      "--board=imx93",
      `--script=${ownScript("mobilenet_v2")}`,
    ]);
    const spentIn = (name: string): number =>
      profile.find(({ operator }) => operator.includes(name))?.instructions ?? NaN;
    return {
      instructions,
      "instructions to quantise an element": spentIn("::quantize") / MOBILENET_V2.inputs,
      "instructions to dequantise an element": spentIn("::dequantize") / MOBILENET_V2.outputs,
    };
  },
  async keywords(place) {
    const script = path.join(place.scratch, "keywords.py");
    const args = ["--board=imx93", `--script=${script}`];
    fs.copyFileSync(KEYWORDS, script);
    const { report } = await checkedRun(place, args);
    fs.appendFileSync(script, `model[-1].bias.data += ${Math.random()}\n`);
    const python = await exporterPython(place);
    const changed = await secondsOf(() => checkedRun(place, args));
    const imports = await secondsOf(() => run(python, ["-c", EXPORTER_IMPORTS]));
    return {
      "ITCM, B": bankBytes(report, "ITCM"),
      "DTCM, B": bankBytes(report, "DTCM"),
      "a changed model to a checked run, s": changed,
      "Python's imports alone, s": imports,
      "their ratio": changed / imports,
    };
  },
  async exporter(place) {
    const root = path.dirname(path.dirname(await exporterPython(place)));
    const sizes = listFiles(root).map((name) => fs.lstatSync(path.join(root, name)).size);
    return { "environment, B": sizes.reduce((total, size) => total + size, 0) };
  },
  async audio(place) {
    const example = productPath("firmware", "examples", "streaming-keywords");
    // The clip lasts 2.55 s.
    const fourTimes = <Item>(item: Item): Item[] => Array<Item>(4).fill(item);
    const heard = [
      `--stimuli=${JSON.stringify({ PDM: fourTimes(path.join(example, "clip.wav")) })}`,
      ...fourTimes(["--messages=expect yeah", "--messages=expect no"]).flat(),
      "--board=imx93",
    ];
    await checkedRun(place, [...heard, `--app=${example}`, `--script=${path.join(example, "keywords.py")}`]);
    const built = ["--elf=output/firmware.elf", "--model=output/models/keywords.pte"];
    const args = [...heard, ...built, "--via=emulator"];
    const elapsed = stopwatch();
    const bytes = await peakBytesOf(() => cli(place, "run-firmware", args));
    return { "10 s of sound, with the model's checks, s": elapsed(), "peak memory, MB": bytes / 1e6 };
  },
  async "million-outputs"(place) {
    await checkedRun(place, [
      "--board=qemu",
      "--backend=portable",
      `--script=${ownScript("million_outputs")}`,
    ]);
    const args = ["--board=qemu", "--elf=output/firmware.elf", "--model=output/models/million_outputs.pte"];
    return { "a checked run, s": await secondsOf(() => cli(place, "run-firmware", args)) };
  },
};

function format(figure = NaN): string {
  return Number.isInteger(figure) ? groupDigits(figure) : figure.toFixed(2);
}

function benchmarkOf(name: string): Benchmark {
  const benchmark = name.endsWith(".py") ? inInt8(path.resolve(name)) : BENCHMARKS[name];
  if (!benchmark) throw new Error(unknownName("benchmark", name, Object.keys(BENCHMARKS)));
  return benchmark;
}

/** Rows of a benchmark's name, what was measured, and the figure. With no names, runs them all. */
export async function benchModels(names: readonly string[], place: Place): Promise<string[][]> {
  const chosen = names.length > 0 ? names : Object.keys(BENCHMARKS);
  const rows: string[][] = [];
  for (const [name, benchmark] of chosen.map((name) => [name, benchmarkOf(name)] as const)) {
    log.info(`${name}...`);
    for (const [what, figure] of Object.entries(await benchmark(place)))
      rows.push([name, what, format(figure)]);
  }
  return rows;
}
