import fs from "node:fs";
import path from "node:path";
import { distance } from "fastest-levenshtein";
import { messageOf, UserError } from "../formats/errors.ts";
import { readModelHeader } from "../formats/model-header.ts";
import { hasProgramIdentifier, identifyForeignFile } from "../formats/pte/identify.ts";
import type { Program } from "../formats/pte/program.ts";
import { readProgram } from "../formats/pte/read.ts";
import { decodeText } from "../formats/text.ts";
import { displayPath, readUserFile } from "../host/files.ts";
import { sha256 } from "../host/hash.ts";
import { log } from "../host/log.ts";
import { fileBeside, loadReference, type Reference } from "./reference.ts";
import { type Sidecar, sidecarPath, sidecarSchema } from "./sidecar.ts";

export interface Model {
  /** The file that was named. It may be a header: use `bytes`, never the file. */
  path: string;
  /** The file's name without its extension. */
  name: string;
  /** The .pte. */
  bytes: Buffer;
  sha256: string;
  program: Program;
  sidecar?: Sidecar;
  reference?: Reference;
  /** The path of the sidecar's test set, which may be too large to read at once. */
  testSet?: string;
}

const MAX_MODEL_BYTES = 256 * 1024 * 1024;
const MAX_SIDECAR_BYTES = 16 * 1024 * 1024;

function programBytes(file: string): Buffer {
  const content = readUserFile(file, "model", MAX_MODEL_BYTES);
  if (hasProgramIdentifier(content) || identifyForeignFile(content)) return content;
  if (/\.py$/i.test(file))
    throw new UserError(`The model ${displayPath(file)} is a Python file. Give it as "script" to export it.`);
  const isText = !decodeText(content.subarray(0, 512)).includes("\0");
  const array = isText ? readModelHeader(decodeText(content), displayPath(file)) : undefined;
  if (!array && /\.(h|hpp|c|cc|cpp)$/i.test(file))
    throw new UserError(
      `The header ${displayPath(file)} holds no array of bytes. Name the file that has the model's.`,
    );
  return array ? Buffer.from(array.buffer) : content;
}

function readSidecar(file: string): Sidecar | undefined {
  if (!fs.existsSync(file)) return undefined;
  const text = decodeText(readUserFile(file, "model's description", MAX_SIDECAR_BYTES));
  const unusable = (cause: string): UserError =>
    new UserError(`${displayPath(file)} cannot be used: ${cause} Correct it, or export the model again.`);
  let document: unknown;
  try {
    document = JSON.parse(text);
  } catch (error) {
    throw unusable(`it is not valid JSON (${messageOf(error)}).`);
  }
  if (typeof document !== "object" || document === null || !("schemaVersion" in document)) {
    log.warning(`${displayPath(file)} has no "schemaVersion", so it is not read as the model's description.`);
    return undefined;
  }
  const { data, error } = sidecarSchema.safeParse(document);
  if (data) {
    // Unknown fields are a later release's. But with this one misspelt, no output would be checked.
    const misspelt = Object.keys(data).find((key) => distance(key.toLowerCase(), "reference") <= 2);
    if (misspelt && !data.reference) throw unusable(`it has "${misspelt}" in place of "reference".`);
    return data;
  }
  const [first] = error.issues.map(
    (issue) => `${issue.path.join(".")}: ${issue.message.replace(/\.?$/, ".")}`,
  );
  throw unusable(first ?? "");
}

/** A model_pte.h without a sidecar of its own shares that of the same model's .pte beside it. */
function findSidecar(file: string, bytes: Buffer): string {
  const own = sidecarPath(file);
  if (/\.pte$/i.test(file) || fs.existsSync(own)) return own;
  const twin = fs
    .readdirSync(path.dirname(file))
    .filter((name) => name.endsWith(".pte"))
    .map((name) => path.join(path.dirname(file), name))
    .find(
      (other) =>
        fs.statSync(other, { throwIfNoEntry: false })?.size === bytes.length &&
        fs.readFileSync(other).equals(bytes),
    );
  return sidecarPath(twin ?? file);
}

function findTestSet(sidecarFile: string, name: string): string {
  const file = fileBeside(sidecarFile, name);
  if (fs.statSync(file, { throwIfNoEntry: false })?.isFile()) return file;
  throw new UserError(
    `${displayPath(sidecarFile)} names the test set ${name}, which is not there. Export the model again, or remove "testSet" from it.`,
  );
}

/** Reads a .pte or a model_pte.h, with its `<model>.json` and reference data when they are there. */
export function loadModel(file: string): Model {
  const bytes = programBytes(file);
  const program = readProgram(bytes, displayPath(file));
  const digest = sha256(bytes);
  const sidecarFile = findSidecar(file, bytes);
  const sidecar = readSidecar(sidecarFile);
  if (sidecar?.sha256 !== undefined && sidecar.sha256.toLowerCase() !== digest) {
    throw new UserError(
      `${displayPath(sidecarFile)} describes another model than ${displayPath(file)}: their SHA-256 digests differ. Export the model again, or delete the .json.`,
    );
  }
  return {
    path: file,
    name: path.parse(file).name,
    bytes,
    sha256: digest,
    program,
    sidecar,
    reference: sidecar?.reference && loadReference(sidecar.reference, program, sidecarFile),
    testSet: sidecar?.testSet && findTestSet(sidecarFile, sidecar.testSet.file),
  };
}
