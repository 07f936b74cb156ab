// Version 1.0.0 kept no ledger, and an artifact leaves hidden files out. Such a folder is told by its contents.
import fs from "node:fs";
import path from "node:path";
import { readModelHeader } from "../../formats/model-header.ts";
import { listFiles } from "../files.ts";
import { sha256, sha256OfFile } from "../hash.ts";

const MAX_BYTES = 256 * 1024 * 1024;
const HEADER = "models/model_pte.h";
const SIGNATURES: Record<string, RegExp> = {
  "build.json": /^\{\n {2}"schemaVersion": 1,\n {2}"etCm33": "/,
  "checks.json": /^\{\n {2}"schemaVersion": 1,\n( {2}"board": .*\n)? {2}"findings": \[/,
  "memory.json": /^\{"schemaVersion":1,"map":/,
  "memory.html": /content="default-src 'none'; [^]{0,300}<title>Memory: /,
  "run.json": /^\{\n {2}"schemaVersion": 1,\n {2}"verdict": "\w+",\n {2}"outputsChecked": /,
  "run.log": /^===== .*: Verdict: \w+ =====$/m,
  "junit.xml": /<testsuite name="et-cm33/,
  [HEADER]: /^\/\* An ExecuTorch program, written by et-cm33\. \*\/\n(.*\n){5}[ \n\dxa-f,]*\};\n$/,
};
/** All that a folder holds when the user keeps nothing else there. */
const USUAL_ENTRY =
  /^(\..*|models|licenses|bundle|executorch|run\.log|junit\.xml|.*\.(json|html|elf|bin|hex|map))$/;
const WORK_ENTRY =
  /^(generated|cmake|project|model|pycache|executorch|ccache\.log|project\.map|published\.\w+)$/;
const WORK_EVIDENCE = ["generated/settings.cmake", "project/.cmake/api/v1/query/codemodel-v2"];

interface Build {
  files?: Record<string, string>;
  models?: { sha256: string }[];
  components?: { licenseFiles: string[] }[];
}

interface Sidecar {
  sha256?: string;
  versions?: { executorch?: string };
  reference?: Record<"inputs" | "outputs", { file: string }[]>;
}

function isFile(file: string): boolean {
  return fs.existsSync(file) && fs.lstatSync(file).isFile();
}

function textOf(file: string): string {
  return isFile(file) && fs.statSync(file).size <= MAX_BYTES ? fs.readFileSync(file, "utf8") : "";
}

function entriesOf(folder: string): string[] {
  return fs.existsSync(folder) && fs.statSync(folder).isDirectory() ? fs.readdirSync(folder) : [];
}

/** Only JSON in our own layout counts: an edited file is the user's. */
function documentOf(file: string): unknown {
  const text = textOf(file);
  try {
    const document: unknown = JSON.parse(text);
    return `${JSON.stringify(document, null, 2)}\n` === text ? document : undefined;
  } catch {
    return undefined;
  }
}

/** Exports, and the copies whose digests are given, each with its sidecar and reference data. */
function models(folder: string, copies: readonly string[]): string[] {
  return entriesOf(path.join(folder, "models")).flatMap((entry) => {
    const [model, description] = [`models/${entry}`, `models/${path.parse(entry).name}.json`];
    if (!entry.endsWith(".pte") || !isFile(path.join(folder, model))) return [];
    const digest = sha256OfFile(path.join(folder, model));
    const sidecar = documentOf(path.join(folder, description)) as Sidecar | undefined;
    const isExport = sidecar?.sha256 === digest && sidecar.versions?.executorch !== undefined;
    if (!isExport && !copies.includes(digest)) return [];
    const { inputs = [], outputs = [] } = sidecar?.reference ?? {};
    const data = [...inputs, ...outputs].map(({ file }) => `models/${file}`);
    return [model, ...(sidecar?.versions ? [description, ...data] : [])];
  });
}

/** A bundle's notes open with its name. */
function bundles(folder: string, prefix: string): string[] {
  return entriesOf(path.join(folder, prefix)).flatMap((entry) => {
    if (!entry.endsWith(".zip")) return [];
    const notes = prefix + entry.replace(/zip$/, "md");
    return /^### .*\n\n`(.*)`/.exec(textOf(path.join(folder, notes)))?.[1] === entry
      ? [prefix + entry, notes]
      : [];
  });
}

function libraries(folder: string): string[] {
  const root = path.join(folder, "executorch");
  if (!textOf(path.join(root, "lib/cmake/executorch/executorch-config.cmake")).includes("built by et-cm33"))
    return [];
  return listFiles(root)
    .filter((name) =>
      /^(executorch\.json$|lib\/(lib.*\.a$|cmake\/)|include\/executorch\/|licenses\/)/.test(name),
    )
    .map((name) => `executorch/${name}`);
}

export function isReleasedWorkFolder(folder: string): boolean {
  return (
    entriesOf(folder).every((entry) => WORK_ENTRY.test(entry)) &&
    WORK_EVIDENCE.some((name) => isFile(path.join(folder, name)))
  );
}

/** The files of `folder` that et-cm33 evidently wrote. */
export function releasedOutputs(folder: string): string[] {
  const signed = Object.keys(SIGNATURES).filter((name) =>
    SIGNATURES[name]?.test(textOf(path.join(folder, name))),
  );
  const build = (signed.includes("build.json") ? documentOf(path.join(folder, "build.json")) : undefined) as
    Build | undefined;
  const embedded = signed.includes(HEADER) && readModelHeader(textOf(path.join(folder, HEADER)), HEADER);
  // In a project's own folder, a model that was built in place is the original and not a copy.
  const copies = entriesOf(folder).every((entry) => USUAL_ENTRY.test(entry))
    ? [...(build?.models ?? []).map((model) => model.sha256), ...(embedded ? [sha256(embedded)] : [])]
    : [];
  // A link that overflowed left its map and a report, and no build.json.
  const overflowed =
    !build &&
    isReleasedWorkFolder(path.join(folder, ".build")) &&
    /^\{"schemaVersion":1,"map":"([^"/]+)"/.exec(textOf(path.join(folder, "memory.json")))?.[1];
  return [
    ...signed,
    ...Object.values(build?.files ?? {}),
    ...(build?.components ?? []).flatMap(({ licenseFiles }) => licenseFiles),
    ...(overflowed ? [overflowed] : []),
    ...models(folder, copies),
    ...bundles(folder, ""),
    ...bundles(folder, "bundle/"),
    ...libraries(folder),
  ].filter((name) => !name.split("/").includes("..") && isFile(path.join(folder, name)));
}
