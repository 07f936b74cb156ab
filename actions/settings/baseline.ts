import fs from "node:fs";
import path from "node:path";
import { parsePath, single } from "./input.ts";

/** Sets aside the `baseline` of et-cm33.yml. */
export const NO_BASELINE = "none";

/** A file becomes a full path, and a git revision stays as it was typed. */
function parseBaseline(text: string, base: string): string {
  const file = parsePath(text, base);
  return /\.(json|map)$/i.test(text) || fs.statSync(file, { throwIfNoEntry: false })?.isFile() ? file : text;
}

export const baselineInput = single(
  "What to compare with, in place of a pull request's base: an earlier memory.json or linker map, or for the pipeline a git revision to build, such as `main`, or `main...` for where this branch left it. `none` sets aside that of et-cm33.yml.",
  parseBaseline,
);

export function isRevision(baseline: string | undefined): baseline is string {
  return baseline !== undefined && baseline !== NO_BASELINE && !path.isAbsolute(baseline);
}
