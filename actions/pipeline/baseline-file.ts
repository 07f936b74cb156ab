// `baseline` may name the last build's own map or report, which this build is about to replace.
import fs from "node:fs";
import path from "node:path";
import { withdrawFirmware } from "../firmware/output-files.ts";
import { MAX_MAP_BYTES } from "../formats/map/read.ts";
import { forwardSlashes, isInside, readUserFile, writeFileAtomically } from "../host/files.ts";
import { sha256OfFile } from "../host/hash.ts";
import { Ledger } from "../host/outputs/ledger.ts";
import { Outputs } from "../host/outputs/outputs.ts";
import { forgetKeptBaseline, keptBaselineFolder } from "../pull-request/kept-baseline.ts";
import { REPORT_FILE } from "../report/document.ts";
import type { AllSettings } from "../settings/all.ts";
import { outputFolder } from "../settings/output-folder.ts";

/** Gives `work` a copy of such a baseline, and puts the original back unless `work` passes. */
export async function keepingBaseline<Result extends { verdict: string }>(
  place: Pick<AllSettings, "board" | "outputDir" | "baseline">,
  work: (baseline: string | undefined) => Promise<Result>,
): Promise<Result> {
  const { baseline = "" } = place;
  const folder = outputFolder(place);
  const name = forwardSlashes(path.relative(folder, baseline));
  const digests =
    path.isAbsolute(baseline) && isInside(folder, baseline) ? new Ledger(folder).digestsOf(name) : [];
  if (digests.length === 0) {
    forgetKeptBaseline(place);
    return work(place.baseline);
  }
  const copy = path.join(keptBaselineFolder(place), name);
  // A killed run's copy counts, unless the user has put another file in the baseline's place since.
  const resumes =
    fs.existsSync(copy) && (!fs.existsSync(baseline) || digests.at(-1) === sha256OfFile(baseline));
  const content = readUserFile(resumes ? copy : baseline, "baseline", MAX_MAP_BYTES);
  if (!resumes) forgetKeptBaseline(place);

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
    forgetKeptBaseline(place);
  }
}
