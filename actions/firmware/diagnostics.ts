import fs from "node:fs";
import path from "node:path";
import { forwardSlashes, isInside } from "../host/files.ts";
import { log } from "../host/log.ts";

export interface Diagnostic {
  message: string;
  file?: string;
  line?: number;
  column?: number;
}

/** GitHub shows no more than this many errors for a step. */
const MOST_ANNOTATIONS = 10;
// eslint-disable-next-line no-control-regex -- colours and links in a compiler's output
const ESCAPES = /\x1b\[[\d;]*[mK]|\x1b\]8;;[^\x07\x1b]*(?:\x07|\x1b\\)/g;
const COMPILER_ERROR = /^(\S.*?):(\d+):(?:(\d+):)? (?:fatal )?error: (.*)/i;
const LINKER_ERROR =
  /^(?:.*?\bld(?:\.exe)?: )?(\S.*?):(?:(\d+):?)?(?:\(.*?\))?:? ((?:undefined reference|multiple definition) .*)/;
const CMAKE_ERROR = /^CMake Error at (.+?):(\d+)(?: \(\w+\))?:$/;

function diagnosticAt(lines: readonly string[], index: number): Diagnostic | undefined {
  const text = lines[index] ?? "";
  const compiler = COMPILER_ERROR.exec(text);
  if (compiler) {
    const [, file, line, column, message = ""] = compiler;
    return { file, line: Number(line), column: column === undefined ? undefined : Number(column), message };
  }
  const linker = LINKER_ERROR.exec(text);
  if (linker) {
    const [, file, line, message = ""] = linker;
    return line === undefined ? { message } : { file, line: Number(line), message };
  }
  const cmake = CMAKE_ERROR.exec(text);
  if (!cmake) return undefined;
  const rest = lines.slice(index + 1, index + 30);
  const end = rest.findIndex((line) => /^\S/.test(line));
  const message = rest.slice(0, end < 0 ? undefined : end).join(" ");
  return { file: cmake[1], line: Number(cmake[2]), message: message.replace(/\s+/g, " ").trim() };
}

/** The errors of GCC, ld and CMake in a build's output, each once. */
export function findDiagnostics(output: string): Diagnostic[] {
  const lines = output
    .replace(ESCAPES, "")
    .split(/\r?\n/)
    .map((line) => line.slice(0, 2000));
  const found = lines.flatMap((line, index) =>
    /error|undefined reference|multiple definition/i.test(line) ? (diagnosticAt(lines, index) ?? []) : [],
  );
  return [...new Map(found.map((diagnostic) => [JSON.stringify(diagnostic), diagnostic])).values()];
}

function sourceFolderOf(buildFolder: string): string | undefined {
  const cache = path.join(buildFolder, "CMakeCache.txt");
  if (!fs.existsSync(cache)) return undefined;
  return /^CMAKE_HOME_DIRECTORY:INTERNAL=(.*)/m.exec(fs.readFileSync(cache, "utf8"))?.[1];
}

/** GitHub puts an annotation on a file only when its path is relative to the repository. */
function repositoryPath(file: string, folders: readonly string[]): string {
  const full = folders.map((folder) => path.resolve(folder, file)).find((name) => fs.existsSync(name));
  if (full === undefined) return file;
  const workspace = process.env.GITHUB_WORKSPACE || process.cwd();
  return isInside(workspace, full) ? forwardSlashes(path.relative(workspace, full)) : full;
}

/** Reports a failed build's errors at their places in the source. */
export function annotateCompilerOutput(output: string, buildFolder: string): void {
  const folders = [buildFolder, sourceFolderOf(buildFolder) ?? buildFolder];
  for (const { message, file, ...place } of findDiagnostics(output).slice(0, MOST_ANNOTATIONS))
    log.error(message, file === undefined ? {} : { ...place, file: repositoryPath(file, folders) });
}
