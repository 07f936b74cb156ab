import path from "node:path";
import { UserError } from "../formats/errors.ts";
import type { LinkerMap } from "../formats/map/linker-map.ts";
import { MAX_MAP_BYTES, readMap } from "../formats/map/read.ts";
import { decodeText } from "../formats/text.ts";
import { displayPath, readUserFile } from "../host/files.ts";
import type { Build } from "../memory/build.ts";
import { measure, type RegionSettings } from "../memory/measure.ts";
import { clip } from "../memory/usage.ts";
import { type Baseline, type MemoryReport, parseMemoryReport, reportOf } from "./document.ts";
import { guessTraits } from "../memory/traits.ts";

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

/** An earlier memory.json or map, to compare the current build with. */
export function readBaseline(
  file: string,
  settings: RegionSettings,
  current: Build | undefined,
  { board, regions }: MemoryReport,
): Baseline {
  const bytes = readUserFile(file, "baseline", MAX_MAP_BYTES);
  const [name, label] = [path.basename(file), `The baseline ${displayPath(file)}`];
  if (/^\s*\{/.test(decodeText(bytes.subarray(0, 256)))) {
    const report = parseMemoryReport(bytes, label);
    if (board && report.board && board !== report.board)
      throw new UserError(
        `${label} is for ${clip(report.board, 100)}, and this build is for ${board}. Give a baseline of the same board.`,
      );
    return { name, report };
  }
  const map = readMap(bytes, label);
  const traits = current?.elf ? borrowTraits(map, current) : guessTraits(map, current?.script?.rules);
  const inRegions = map.regions.length > 0 ? { ...settings, bank: [] } : { region: regions };
  return { name, report: reportOf(measure(inRegions, { mapFile: file, map, traits })) };
}
