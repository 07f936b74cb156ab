import fs from "node:fs";
import type { JobReport } from "../formats/job-report.ts";
import { MAX_MAP_BYTES, readMap } from "../formats/map/read.ts";
import { readElf } from "../host/elf-file.ts";
import { displayPath, readUserFile } from "../host/files.ts";
import { Outputs } from "../host/outputs/outputs.ts";
import type { Model } from "../model/load.ts";
import type { Budget } from "../settings/budgets.ts";
import type { Values } from "../settings/input.ts";
import type { MemorySettings } from "../settings/memory.ts";
import { outputFolder } from "../settings/output-folder.ts";
import type { accuracyDropSetting } from "../settings/test-set.ts";
import { readBaseline } from "./baseline-file.ts";
import { compareWith } from "./compare.ts";
import { type MeasuredRun, measureFigures } from "./figures/measure.ts";
import { profileOf } from "./figures/profile.ts";
import { applyBudgets } from "./gate.ts";
import { historyAfter } from "./history.ts";
import { restoreObjects } from "../memory/lto.ts";
import { type Build, measure, type RegionSettings } from "../memory/measure.ts";
import { publishReport } from "./publish.ts";
import { clip, type Usage } from "../memory/usage.ts";
import { type Baseline, type MemoryReport, reportOf } from "./document.ts";
import { readLinkerScript } from "../memory/script.ts";
import { guessTraits, traitsFromElf } from "../memory/traits.ts";

type Settings = MemorySettings & Partial<Values<typeof accuracyDropSetting>>;

export interface MemoryJob {
  map: string;
  elf?: string;
  /** Used unless the `baseline` setting names a file. */
  baseline?: Baseline;
  acceptGrowth?: boolean;
  /** The figures come from the models that the firmware runs, and from its runs. */
  models?: readonly Model[];
  runs?: readonly MeasuredRun[];
  /** Names this build in later charts. */
  commit?: string;
  /** With no baseline, the report whose history this one carries on. Nothing is compared with it. */
  previous?: MemoryReport;
}

export function readMapAlone(mapFile: string, { linkerScript }: RegionSettings): Build {
  const map = readMap(readUserFile(mapFile, "linker map", MAX_MAP_BYTES), displayPath(mapFile));
  const script = linkerScript === undefined ? undefined : readLinkerScript(linkerScript);
  return { mapFile, map, script, traits: guessTraits(map, script?.rules) };
}

function hasFailed({ regions, linkErrors }: Usage): boolean {
  return linkErrors !== undefined || regions.some(({ used, length }) => used > length);
}

function readBuild(settings: RegionSettings, { map: mapFile, elf: elfFile }: MemoryJob): Build {
  const build = readMapAlone(mapFile, settings);
  // A link that fails leaves its map and no ELF.
  if (elfFile === undefined || (!fs.existsSync(elfFile) && hasFailed(measure(settings, build)))) return build;
  const elf = readElf(elfFile);
  const traits = traitsFromElf(build.map, elf);
  restoreObjects(build.map, elf);
  return { ...build, elf, elfFile, traits };
}

function withFigures(report: MemoryReport, { models = [], runs = [] }: MemoryJob): MemoryReport {
  if (models.length + runs.length === 0) return report;
  return { ...report, figures: measureFigures(models, runs), profile: profileOf(models, runs) };
}

/** `max-accuracy-drop` holds against the baseline too, unless a budget says otherwise. */
function budgetsOf({ budget, maxAccuracyDrop: percent }: Settings, { figures }: MemoryReport): Budget[] {
  const isSet = budget.some(({ rule, severity }) => rule === "max-drop" && severity === "error");
  // With no accuracy, it is the run that reports the limit as not checked.
  if (percent === undefined || isSet || !figures?.accuracy) return budget;
  return [...budget, { name: "accuracy", rule: "max-drop", severity: "error", limit: { percent } }];
}

/** Measures a build, compares it, applies the budgets, and writes memory.json and memory.html. */
export async function checkMemory(settings: Settings, job: MemoryJob): Promise<JobReport<MemoryReport>> {
  const build = readBuild(settings, job);
  const measured = withFigures(reportOf(measure(settings, build)), job);
  const baseline =
    settings.baseline === undefined
      ? job.baseline
      : readBaseline(settings.baseline, settings, build, measured);
  const compared = baseline ? compareWith(measured, baseline) : measured;
  const earlier = compared.baseline ? baseline?.report : job.previous;
  const commit = job.commit && clip(job.commit);
  const report = { ...compared, commit, history: earlier && historyAfter(earlier, commit) };
  const judged = applyBudgets(report, budgetsOf(settings, report), job.acceptGrowth ?? false);
  const inputs = [job.map, job.elf, settings.linkerScript, ...(job.models ?? []).map((model) => model.path)];
  return publishReport(judged, new Outputs(outputFolder(settings), inputs), settings.baseline);
}
