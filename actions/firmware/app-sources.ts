import fs from "node:fs";
import path from "node:path";
import { UserError } from "../formats/errors.ts";
import { displayPath, forwardSlashes } from "../host/files.ts";

const SOURCE = /\.(c|cc|cpp|cxx|S|s)$/;
const NOT_SOURCES = /^(\.|build$|node_modules$)/;

function sourcesBelow(folder: string, output: string): string[] {
  return fs.readdirSync(folder).flatMap((name) => {
    const entry = path.join(folder, name);
    if (NOT_SOURCES.test(name) || entry === output) return [];
    if (fs.lstatSync(entry).isDirectory()) return sourcesBelow(entry, output);
    return SOURCE.test(name) ? [forwardSlashes(entry)] : [];
  });
}

/** Sorted, because the order of objects changes the firmware. */
export function appSources(app: string, output: string): string[] {
  if (!fs.statSync(app, { throwIfNoEntry: false })?.isDirectory())
    throw new UserError(
      `The app ${displayPath(app)} is not a folder. Name the folder that holds its sources.`,
    );
  const sources = sourcesBelow(app, output).sort();
  if (sources.length > 0) return sources;
  throw new UserError(`The app ${displayPath(app)} holds no .c, .cpp or .S file. Check the path.`);
}
