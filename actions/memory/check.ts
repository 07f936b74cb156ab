import fs from "node:fs";
import path from "node:path";
import type { JobReport } from "../formats/job-report.ts";
import type { LinkerMap } from "../formats/map/linker-map.ts";
import { MAX_MAP_BYTES, readMap } from "../formats/map/read.ts";
import { decodeText } from "../formats/text.ts";
import { readElf } from "../host/elf-file.ts";
import { displayPath, readUserFile } from "../host/files.ts";
import type { MemorySettings } from "../settings/memory.ts";
import { outputFolder } from "../settings/output-folder.ts";
import { compareWith } from "./compare.ts";
import { applyBudgets } from "./gate.ts";
import { type Build, measure, type RegionSettings } from "./measure.ts";
import { publishReport } from "./publish.ts";
import { type Baseline, type MemoryReport, parseMemoryReport } from "./report.ts";
import { guessTraits, traitsFromElf } from "./traits.ts";

export interface MemoryJob {
  map: string;
  elf?: string;
  /** Used unless the `baseline` setting names a file. */
  baseline?: Baseline;
  acceptGrowth?: boolean;
}

export function readMapAlone(mapFile: string): Build {
  const map = readMap(readUserFile(mapFile, "linker map", MAX_MAP_BYTES), displayPath(mapFile));
  return { mapFile, map, traits: guessTraits(map) };
}

function overflows(report: MemoryReport): boolean {
  return report.regions.some(({ used, length }) => used > length);
}

function readBuild(settings: RegionSettings, { map: mapFile, elf: elfFile }: MemoryJob): Build {
  const build = readMapAlone(mapFile);
  // A link that overflows leaves its map and no ELF.
  if (elfFile === undefined || (!fs.existsSync(elfFile) && overflows(measure(settings, build)))) return build;
  const elf = readElf(elfFile);
  return { ...build, elf, elfFile, traits: traitsFromElf(build.map, elf) };
}

/** What this build's ELF settled holds for the same sections of an earlier map, or growth would be made up. */
function borrowTraits(map: LinkerMap, { traits: current }: Build): Build["traits"] {
  const byName = new Map([...current].map(([{ name }, traits]) => [name, traits]));
  const traits = guessTraits(map);
  for (const [section, { allocated, stored }] of traits) {
    const known = byName.get(section.name);
    if (known)
      traits.set(section, {
        ...known,
        allocated: allocated.isSure ? allocated : known.allocated,
        stored: stored.isSure ? stored : known.stored,
      });
  }
  return traits;
}

function readBaseline(file: string, settings: RegionSettings, current: Build): Baseline {
  const bytes = readUserFile(file, "baseline", MAX_MAP_BYTES);
  const [name, label] = [path.basename(file), `The baseline ${displayPath(file)}`];
  if (/^\s*\{/.test(decodeText(bytes.subarray(0, 256))))
    return { name, report: parseMemoryReport(bytes, label) };
  const map = readMap(bytes, label);
  const traits = current.elf ? borrowTraits(map, current) : guessTraits(map);
  return { name, report: measure({ ...settings, bank: [] }, { mapFile: file, map, traits }) };
}

/** Measures a build, compares it, applies the budgets, and writes memory.json and memory.html. */
export async function checkMemory(
  settings: MemorySettings,
  job: MemoryJob,
): Promise<JobReport<MemoryReport>> {
  const build = readBuild(settings, job);
  const measured = measure(settings, build);
  const baseline =
    settings.baseline === undefined ? job.baseline : readBaseline(settings.baseline, settings, build);
  const compared = baseline ? compareWith(measured, baseline) : measured;
  return publishReport(
    applyBudgets(compared, settings.budget, job.acceptGrowth ?? false),
    outputFolder(settings),
  );
}
