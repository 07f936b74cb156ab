// `baseline` may name the last build's own map or report, which this build is about to replace.
import fs from "node:fs";
import path from "node:path";
import { withdrawFirmware } from "../firmware/output-files.ts";
import { MAX_MAP_BYTES } from "../formats/map/read.ts";
import { forwardSlashes, isInside, readUserFile, remove, writeFileAtomically } from "../host/files.ts";
import { Ledger } from "../host/outputs/ledger.ts";
import { Outputs } from "../host/outputs/outputs.ts";
import { REPORT_FILE } from "../report/document.ts";
import type { AllSettings } from "../settings/all.ts";
import { outputFolder } from "../settings/output-folder.ts";

/** Outlives a killed run, whose successor then finds the baseline here. */
const KEPT_FOLDER = ".et-cm33-baseline";

/** Gives `work` a copy of such a baseline, and puts the original back unless `work` passes. */
export async function keepingBaseline<Result extends { verdict: string }>(
  place: Pick<AllSettings, "board" | "outputDir" | "baseline">,
  work: (baseline: string | undefined) => Promise<Result>,
): Promise<Result> {
  const { baseline } = place;
  const folder = outputFolder(place);
  if (baseline === undefined || !isInside(folder, baseline)) return work(baseline);
  const name = forwardSlashes(path.relative(folder, baseline));
  const copy = path.join(folder, KEPT_FOLDER, name);
  const content = readUserFile(fs.existsSync(copy) ? copy : baseline, "baseline", MAX_MAP_BYTES);
  if (new Ledger(folder).digestsOf(name).length === 0) return work(baseline);

  writeFileAtomically(copy, content);
  let result: Result | undefined;
  try {
    result = await work(copy);
    return result;
  } finally {
    if (result?.verdict !== "pass" && result?.verdict !== "flashed") {
      // The old map must not lie beside the new ELF.
      if (name !== REPORT_FILE) await withdrawFirmware(place);
      new Outputs(folder).write(name, content);
    }
    remove(path.join(folder, KEPT_FOLDER));
  }
}
