import fs from "node:fs";
import path from "node:path";
import { FirmwareError } from "../formats/errors.ts";
import { isInside, remove } from "../host/files.ts";
import { pathsNamedBy } from "../host/flag-paths.ts";
import type { BuildFirmwareSettings } from "../settings/build-firmware.ts";
import { compile } from "./cmake.ts";
import { firmwareOutputs } from "./output-files.ts";
import { type NamedFolders, withStablePaths } from "./stable-paths.ts";

function changeTime(file: string): bigint | undefined {
  return fs.statSync(file, { bigint: true, throwIfNoEntry: false })?.mtimeNs;
}

/** The folders of the user's sources and ours. A toolchain or an SDK is large, and in the tree's key. */
function sourceFolders(folders: NamedFolders): string[] {
  return Object.entries(folders).flatMap(([name, folder]) =>
    folder === undefined || ["toolchain", "mcuxsdk"].includes(name) ? [] : folder,
  );
}

/**
 * Compiles and links, and returns the map without this machine's paths, if the link wrote one.
 * A link that overflows ends in the memory report, and leaves its map in the output folder.
 */
export async function compileAndLink(
  settings: BuildFirmwareSettings,
  tree: Parameters<typeof compile>[0],
  { elf, map, folders, buildFiles }: { elf: string; map: string; folders: NamedFolders; buildFiles?: string },
): Promise<string | undefined> {
  const readMap = (): string => withStablePaths(fs.readFileSync(map, "utf8"), folders);
  const before = changeTime(map);
  const named = pathsNamedBy([...settings.firmwareFlags, ...settings.cmakeVariables], tree.buildFolder);
  const paths = [...sourceFolders(folders), ...named].filter(
    (each) => !isInside(path.dirname(tree.buildFolder), each),
  );
  // The build knows neither of the map nor of all that a user's own link reads.
  if (before === undefined || settings.project !== undefined || named.length > 0) remove(elf);
  try {
    await compile(tree, { paths, buildFiles });
  } catch (error) {
    if (!(error instanceof FirmwareError) || [before, undefined].includes(changeTime(map))) throw error;
    const published = firmwareOutputs(settings).write(`${path.parse(elf).name}.map`, readMap());
    const overflow = await (await import("../report/overflow.ts")).explainOverflow(settings, published);
    if (!overflow) remove(published);
    throw overflow ?? error;
  }
  return fs.existsSync(map) ? readMap() : undefined;
}
