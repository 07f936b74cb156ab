// Makes an incremental build equal a clean one. Ninja and Make go by time, lose the headers of a path with
// brackets, and know of no .incbin, linker script or new header. This removes what they would wrongly keep.
import fs from "node:fs";
import path from "node:path";
import { readDepfile } from "../formats/depfile.ts";
import { isInside, listFiles, remove, writeFileAtomically } from "../host/files.ts";
import { sha256 } from "../host/hash.ts";
import { sourceFiles } from "../host/source-files.ts";

/** Where a build may find files that no compiler reports. */
export interface Surroundings {
  paths: readonly string[];
  /** The text of the project's CMake files. A file that it names counts, whatever its kind. */
  buildFiles?: string;
}

interface Inputs {
  /** A digest of each file that a compiler read. */
  compiled: Record<string, string>;
  surroundings: Surroundings;
  /** Each file of the surroundings, in a form that any write or move changes. */
  nearby: Record<string, string>;
}

const ASSEMBLER_READS = /\.(incbin|include)\s*[\\"#A-Za-z_]/;
const UNKNOWN = "unknown";

function recordOf(buildFolder: string): string {
  return path.join(buildFolder, "et-cm33-inputs.json");
}

function readInputs(buildFolder: string): Inputs | undefined {
  try {
    return JSON.parse(fs.readFileSync(recordOf(buildFolder), "utf8")) as Inputs;
  } catch {
    return undefined;
  }
}

/** Each object with the files that it was compiled from. Plain assembly reports none. */
function objectsOf(buildFolder: string): { object: string; sources?: string[] }[] {
  const files = new Set(listFiles(buildFolder).map((name) => path.join(buildFolder, name)));
  return [...files].flatMap((object) => {
    if (!files.has(`${object}.d`)) return /\.(s|asm)\.(o|obj)$/.test(object) ? { object } : [];
    const sources = readDepfile(fs.readFileSync(`${object}.d`, "utf8"));
    return { object, sources: sources.map((source) => path.resolve(buildFolder, source)) };
  });
}

/** Unknown for a file that is gone, or that makes the assembler read others. */
function digestOf(file: string, buildFolder: string): string {
  if (!fs.statSync(file, { throwIfNoEntry: false })?.isFile()) return UNKNOWN;
  const content = fs.readFileSync(file);
  // What we generate beside the tree holds the digest of whatever it embeds.
  const isGenerated = isInside(path.join(buildFolder, "..", "generated"), file);
  const mentions = content.includes(".inc") && ASSEMBLER_READS.test(content.toString("latin1"));
  return mentions && !isGenerated ? UNKNOWN : sha256(content);
}

/** Not by content: a repository may hold gigabytes, and a needless change only costs a clean build. */
function survey({ paths, buildFiles = "" }: Surroundings): Inputs["nearby"] {
  const words = new Set(buildFiles.match(/[\w.*+-]+/g));
  const isNamed = (name: string): boolean => words.has(name) || words.has(`*${path.extname(name) || "."}`);
  return Object.fromEntries(
    paths
      .flatMap((each) => sourceFiles(each, isNamed))
      .map((file) => {
        const stats = fs.statSync(file, { throwIfNoEntry: false });
        return [file, [stats?.ino, stats?.size, stats?.mtimeMs, stats?.ctimeMs].join()];
      }),
  );
}

/** False when a file has come, gone or changed, and no list of a compiler's says what that affects. */
export function canBuildOn(buildFolder: string): boolean {
  const before = readInputs(buildFolder);
  if (!before) return false;
  const now = survey(before.surroundings);
  const isExplained = (file: string): boolean =>
    file in before.compiled && file in before.nearby && file in now;
  return Object.keys({ ...before.nearby, ...now }).every(
    (file) => before.nearby[file] === now[file] || isExplained(file),
  );
}

/** Removes each object whose sources differ from what it was compiled from, runs `build`, and notes what that read. */
export async function withExactInputs<Result>(
  buildFolder: string,
  surroundings: Surroundings,
  build: () => Promise<Result>,
): Promise<Result> {
  const digests = new Map<string, string>();
  const digest = (file: string): string => {
    const known = digests.get(file) ?? digestOf(file, buildFolder);
    digests.set(file, known);
    return known;
  };
  const before = readInputs(buildFolder)?.compiled ?? {};
  const isCurrent = (file: string): boolean => digest(file) !== UNKNOWN && digest(file) === before[file];
  for (const { object, sources } of objectsOf(buildFolder)) if (!sources?.every(isCurrent)) remove(object);

  const startedAt = Date.now();
  const result = await build();
  const isEditedMeanwhile = (file: string): boolean =>
    !isInside(buildFolder, file) &&
    (fs.statSync(file, { throwIfNoEntry: false })?.ctimeMs ?? 0) > startedAt + 1;
  const read = new Set(objectsOf(buildFolder).flatMap(({ sources = [] }) => sources));
  for (const file of read) if (isInside(buildFolder, file)) digests.delete(file);
  const inputs: Inputs = {
    compiled: Object.fromEntries(
      [...read].map((file) => [file, isEditedMeanwhile(file) ? UNKNOWN : digest(file)]),
    ),
    surroundings,
    nearby: survey(surroundings),
  };
  writeFileAtomically(recordOf(buildFolder), JSON.stringify(inputs));
  return result;
}
