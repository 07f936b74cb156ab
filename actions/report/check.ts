import fs from "node:fs";
import type { JobReport } from "../formats/job-report.ts";
import { MAX_MAP_BYTES, readMap } from "../formats/map/read.ts";
import { readElf } from "../host/elf-file.ts";
import { displayPath, readUserFile } from "../host/files.ts";
import { Outputs } from "../host/outputs/outputs.ts";
import type { LimitSettings } from "../settings/limits.ts";
import type { MemorySettings } from "../settings/memory.ts";
import { outputFolder } from "../settings/output-folder.ts";
import { readBaseline } from "./baseline-file.ts";
import { judgeReport, type Measurements, type Review } from "./judge.ts";
import { restoreObjects } from "../memory/lto.ts";
import type { Build } from "../memory/build.ts";
import { measure, type RegionSettings } from "../memory/measure.ts";
import { publishReport } from "./publish.ts";
import { NO_USAGE, type Usage } from "../memory/usage.ts";
import { type MemoryReport, reportOf } from "./document.ts";
import { readLinkerScript } from "../memory/script.ts";
import { guessTraits, traitsFromElf } from "../memory/traits.ts";
import { subjectOf } from "./subject.ts";

type Settings = MemorySettings & LimitSettings;

/** The `baseline` setting beats the job's. */
export interface MemoryJob extends Measurements, Review {
  /** Without one, the report has only figures. */
  map?: string;
  elf?: string;
}

export function readMapAlone(mapFile: string, { linkerScript }: RegionSettings): Build {
  const map = readMap(readUserFile(mapFile, "linker map", MAX_MAP_BYTES), displayPath(mapFile));
  const script = linkerScript === undefined ? undefined : readLinkerScript(linkerScript);
  return { mapFile, map, script, traits: guessTraits(map, script?.rules) };
}

function hasFailed({ regions, linkErrors }: Usage): boolean {
  return linkErrors !== undefined || regions.some(({ used, length }) => used > length);
}

function readBuild(settings: RegionSettings, mapFile: string, elfFile: string | undefined): Build {
  const build = readMapAlone(mapFile, settings);
  // A link that fails leaves its map and no ELF.
  if (elfFile === undefined || (!fs.existsSync(elfFile) && hasFailed(measure(settings, build)))) return build;
  const elf = readElf(elfFile);
  const traits = traitsFromElf(build.map, elf);
  restoreObjects(build.map, elf);
  return { ...build, elf, elfFile, traits };
}

/** Measures a build, compares it, applies the budgets, and writes memory.json and memory.html. */
export async function checkMemory(settings: Settings, job: MemoryJob): Promise<JobReport<MemoryReport>> {
  const { map, models = [] } = job;
  const build = map === undefined ? undefined : readBuild(settings, map, job.elf);
  const elf = build ? build.elf : job.elf === undefined ? undefined : readElf(job.elf);
  const usage = build ? measure(settings, build) : { ...NO_USAGE, board: settings.board?.id };
  const stacks = elf ? (await import("../memory/stack/bound.ts")).boundStacks(elf) : [];
  const measured = {
    ...reportOf(usage),
    judged: elf && subjectOf(elf, models),
    ...(stacks.length > 0 && { stacks }),
  };
  const baseline =
    settings.baseline === undefined
      ? job.baseline
      : readBaseline(settings.baseline, settings, build, measured);
  const inputs = [map, job.elf, settings.linkerScript, ...models.map((model) => model.path)];
  const outputs = new Outputs(outputFolder(settings), inputs);
  return publishReport(judgeReport(measured, settings, { ...job, baseline }), outputs, settings.baseline);
}
