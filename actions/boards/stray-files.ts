import fs from "node:fs";
import path from "node:path";
import { distance } from "fastest-levenshtein";
import { UserError } from "../formats/errors.ts";
import { displayPath } from "../host/files.ts";

const READ = [
  "board.json",
  "checks.json",
  "export.json",
  "firmware.json",
  "run.json",
  "sdk.json",
  "port.cmake",
];
const SETTINGS_ENDING = /\.(json[c5]?|ya?ml|toml|cmake)(\.txt)?$/i;

/** A file that is meant as one of ours, and is not read, would leave its settings out without a word. */
export function refuseStrayFiles(folder: string): void {
  for (const name of fs
    .readdirSync(folder)
    .filter((each) => SETTINGS_ENDING.test(each) && !READ.includes(each))) {
    const stem = name.replace(SETTINGS_ENDING, "").toLowerCase();
    const isSameKind = (known: string): boolean => known.endsWith(".cmake") === /\.cmake/i.test(name);
    const meant = READ.find(
      (known) => isSameKind(known) && distance(stem, path.parse(known).name) <= stem.length / 4,
    );
    if (meant === undefined) continue;
    const form = meant.endsWith(".json") ? ", in plain JSON with no comments" : "";
    throw new UserError(
      `${displayPath(path.join(folder, name))} would be ignored. Name it ${meant}${form}, or move it out of the board's folder.`,
    );
  }
}
