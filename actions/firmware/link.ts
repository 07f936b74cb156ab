import fs from "node:fs";
import path from "node:path";
import { FirmwareError } from "../formats/errors.ts";
import { remove } from "../host/files.ts";
import type { BuildFirmwareSettings } from "../settings/build-firmware.ts";
import { compile } from "./cmake.ts";
import { firmwareOutputs } from "./output-files.ts";
import { type NamedFolders, withStablePaths } from "./stable-paths.ts";

function changeTime(file: string): bigint | undefined {
  return fs.statSync(file, { bigint: true, throwIfNoEntry: false })?.mtimeNs;
}

/**
 * Compiles and links, and returns the map without this machine's paths, if the link wrote one.
 * A link that overflows ends in the memory report, and leaves its map in the output folder.
 */
export async function compileAndLink(
  settings: BuildFirmwareSettings,
  tree: Parameters<typeof compile>[0],
  { elf, map, folders }: { elf: string; map: string; folders: NamedFolders },
): Promise<string | undefined> {
  const readMap = (): string => withStablePaths(fs.readFileSync(map, "utf8"), folders);
  const before = changeTime(map);
  // The build does not know of the map, and would not link again for its sake.
  if (before === undefined) remove(elf);
  try {
    await compile(tree);
  } catch (error) {
    if (!(error instanceof FirmwareError) || [before, undefined].includes(changeTime(map))) throw error;
    const published = firmwareOutputs(settings).write(`${path.parse(elf).name}.map`, readMap());
    const overflow = await (await import("../memory/overflow.ts")).explainOverflow(settings, published);
    if (!overflow) remove(published);
    throw overflow ?? error;
  }
  return fs.existsSync(map) ? readMap() : undefined;
}
