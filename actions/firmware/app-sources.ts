import fs from "node:fs";
import path from "node:path";
import { UserError } from "../formats/errors.ts";
import { displayPath, forwardSlashes } from "../host/files.ts";

const SOURCE = /\.(c|cc|cpp|cxx|S|s)$/;
const NOT_SOURCES = /^(\.|build$|node_modules$)/;

export interface App {
  folder: string;
  /** Sorted, because the order of objects changes the firmware. */
  sources: string[];
  freeRtosConfigs: string[];
}

function filesBelow(folder: string, output: string): string[] {
  return fs.readdirSync(folder).flatMap((name) => {
    const entry = path.join(folder, name);
    if (NOT_SOURCES.test(name) || entry === output) return [];
    return fs.lstatSync(entry).isDirectory() ? filesBelow(entry, output) : forwardSlashes(entry);
  });
}

export function openApp(folder: string, output: string): App {
  if (!fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory())
    throw new UserError(
      `The app ${displayPath(folder)} is not a folder. Name the folder that holds its sources.`,
    );
  const files = filesBelow(folder, output).sort();
  const sources = files.filter((file) => SOURCE.test(file));
  if (sources.length === 0)
    throw new UserError(`The app ${displayPath(folder)} holds no .c, .cpp or .S file. Check the path.`);
  return { folder, sources, freeRtosConfigs: files.filter((file) => /\/FreeRTOSConfig\.h$/i.test(file)) };
}

/** The app's own settings for the kernel, in whichever of its folders they lie. */
export function freeRtosConfigOf({ freeRtosConfigs: [config, another] }: App): string | undefined {
  if (config === undefined || another === undefined) return config;
  throw new UserError(`The app holds both ${displayPath(config)} and ${displayPath(another)}. Keep one.`);
}
