import fs from "node:fs";
import path from "node:path";

const READ_BY_BUILDS =
  /\.(c|cc|cpp|cxx|h|hh|hpp|hxx|inc|inl|ipp|tcc|def|s|asm|ld|lds|x|a|o|obj|specs|rsp|in|cmake)$|^CMakeLists\.txt$/i;
const NOT_SOURCE_FOLDER = /^(\.|node_modules$|mcuxsdk$)/;
/** A build tree, a Python environment and an output folder. */
const MARK_OF_RESULTS = /^(CMakeCache\.txt|pyvenv\.cfg|\.et-cm33-outputs)$/;

/**
 * `root` if it is a file. Otherwise the files below it that a build may read, sorted: those of the usual kinds,
 * and those that `isNamed` picks.
 */
export function sourceFiles(root: string, isNamed: (name: string) => boolean = () => false): string[] {
  const visit = (folder: string): string[] => {
    const entries = fs.readdirSync(folder, { withFileTypes: true });
    if (folder !== root && entries.some(({ name }) => MARK_OF_RESULTS.test(name))) return [];
    return entries.flatMap((entry) => {
      const file = path.join(folder, entry.name);
      if (!entry.isDirectory()) return READ_BY_BUILDS.test(entry.name) || isNamed(entry.name) ? file : [];
      return NOT_SOURCE_FOLDER.test(entry.name) || !isReadable(file) ? [] : visit(file);
    });
  };
  if (!isReadable(root)) return [];
  return fs.statSync(root).isDirectory() ? visit(root).sort() : [root];
}

function isReadable(target: string): boolean {
  try {
    fs.accessSync(target, fs.constants.R_OK);
    return true;
  } catch {
    return false;
  }
}
