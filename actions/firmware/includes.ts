// An app names what it needs by including it: messages, and the SDK's drivers.
import fs from "node:fs";
import path from "node:path";

const INCLUDE = /^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">]/gm;
const STRING_OR_COMMENT = /"(?:[^"\\\n]|\\.)*"|\/\/.*|\/\*[^]*?\*\//g;

function namesIncludedBy(file: string): string[] {
  const code = fs
    .readFileSync(file, "utf8")
    .replace(STRING_OR_COMMENT, (text) => (text.startsWith('"') ? text : " "));
  return [...code.matchAll(INCLUDE)].map(([, name = ""]) => name);
}

function findFile(name: string, folders: readonly string[]): string | undefined {
  return folders
    .map((folder) => path.join(folder, name))
    .find((file) => fs.statSync(file, { throwIfNoEntry: false })?.isFile());
}

/** The headers that an app includes and does not hold itself. Conditions are not evaluated. */
export function foreignHeaders(app: { folder: string; sources: readonly string[] }): string[] {
  const files = new Set(app.sources);
  const foreign = new Set<string>();
  // A Set's iterator also visits what is added on the way.
  for (const file of files) {
    for (const name of namesIncludedBy(file)) {
      const own = findFile(name, [path.dirname(file), app.folder]);
      if (own === undefined) foreign.add(name);
      else files.add(own);
    }
  }
  return [...foreign].sort();
}

/** The files of `folders` that these headers need: each header, the .c beside it, and what those include. */
export function driverFiles(headers: readonly string[], folders: readonly string[]): string[] {
  const names = new Set(headers);
  const files: string[] = [];
  for (const name of names) {
    const file = findFile(name, folders);
    if (file === undefined) continue;
    files.push(file);
    for (const next of [name.replace(/\.h$/, ".c"), ...namesIncludedBy(file)]) names.add(next);
  }
  return files.sort();
}
