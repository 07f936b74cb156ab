// Keeps this machine's paths out of the ELF and the map, so that a build gives the same bytes in any folder.
import fs from "node:fs";
import { forwardSlashes } from "../host/files.ts";

/** Folders, by the name that takes their place. */
export type NamedFolders = Record<string, string | undefined>;

function realPath(folder: string): string {
  return fs.existsSync(folder) ? fs.realpathSync(folder) : folder;
}

/** Shortest first. A folder inside another must win, and for GCC the later option does. */
function spellings(folders: NamedFolders): { folder: string; name: string }[] {
  return Object.entries(folders)
    .flatMap(([name, folder]) =>
      folder === undefined
        ? []
        : [...new Set([folder, realPath(folder)].map(forwardSlashes))].map((each) => ({
            folder: each,
            name,
          })),
    )
    .sort((a, b) => a.folder.length - b.folder.length);
}

export function prefixMapFlags(folders: NamedFolders): string[] {
  // Before version 13, GCC hands only the second option on to the assembler.
  const maps = ["file", "debug"].flatMap((kind) =>
    spellings(folders).map(({ folder, name }) => `-f${kind}-prefix-map=${folder}=${name}`),
  );
  // ccache takes sources that differ only in spacing for the same.
  return [...maps, "-gno-column-info"];
}

export function withStablePaths(map: string, folders: NamedFolders): string {
  let text = map;
  for (const { folder, name } of spellings(folders).reverse()) {
    // CMake names an object after the whole path of a source that lies outside its project.
    const mangled = folder.replace(/^\//, "").replace(/[: ]/g, "_");
    text = text.replaceAll(`.dir/${mangled}/`, `.dir/${name}/`).replaceAll(`${folder}/`, `${name}/`);
  }
  return text;
}
