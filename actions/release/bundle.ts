import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { type Board, findBoard, knownBoard } from "../boards/boards.ts";
import { UserError } from "../formats/errors.ts";
import { formatRoundedBytes } from "../formats/units.ts";
import { type Files, readZip } from "../formats/zip.ts";
import { displayPath, listFiles, readUserFile, remove } from "../host/files.ts";
import { Ledger, LEDGER_NAME } from "../host/outputs/ledger.ts";
import { CHECKSUMS_FILE, listedNames, verifyChecksums } from "./checksums.ts";
import { type Manifest, MANIFEST_FILE, parseManifest } from "./manifest.ts";

export const MAX_BUNDLE_BYTES = 512 * 1024 ** 2;

/** Holds the folder of a board that is not built in. */
export const BOARD_FOLDER = "board";

/** What a file manager leaves in a folder that it has shown. */
const LITTER = /(^|\/)(\.DS_Store|Thumbs\.db|desktop\.ini)$|^__MACOSX\//;

/** A bundle that has been verified. */
export interface Bundle {
  manifest: Manifest;
  files: Files;
}

export interface OpenBundle {
  board?: Board;
  elf: string;
  /** Their sidecars and reference data lie beside them. */
  models: string[];
  folder: string;
  manifest: Manifest;
}

function verified(archive: Files, label: string): Bundle {
  const entries = [...archive].filter(([name]) => !LITTER.test(name));
  const top = `${entries[0]?.[0].split("/")[0] ?? ""}/`;
  const strip = entries.every(([name]) => name.startsWith(top)) ? top.length : 0;
  const files = new Map(entries.map(([name, content]) => [name.slice(strip), content]));
  const content = files.get(MANIFEST_FILE);
  if (!content) {
    const inner = [...files.keys()].find((name) => name.endsWith(".zip"));
    throw new UserError(
      `${label} has no ${MANIFEST_FILE}. Name ${inner ? `the ${inner} inside it` : "the .zip that package-firmware made"}.`,
    );
  }
  verifyChecksums(files, label);
  const manifest = parseManifest(content, label);
  const missing = Object.values(manifest.files)
    .flat()
    .find((name) => !files.has(name));
  if (missing) throw new UserError(`${label} lacks ${missing}, which its manifest names. Package it again.`);
  return { manifest, files };
}

export function parseBundle(zip: Uint8Array, name: string): Bundle {
  const label = `The bundle ${name}`;
  return verified(readZip(zip, label, MAX_BUNDLE_BYTES), label);
}

/** Checking or running an unpacked bundle from inside it leaves results there, which are no part of it. */
function withoutOurResults(folder: string, names: string[]): string[] {
  const results = names
    .filter((name) => path.posix.basename(name) === LEDGER_NAME)
    .flatMap((ledger) => {
      const place = path.posix.dirname(ledger);
      return [
        ledger,
        ...new Ledger(path.join(folder, place)).names().map((name) => path.posix.join(place, name)),
      ];
    });
  const listed = listedNames(fs.readFileSync(path.join(folder, CHECKSUMS_FILE)));
  return names.filter((name) => listed.includes(name) || !results.includes(name));
}

function readFolder(folder: string, label: string): Files {
  if (!fs.existsSync(path.join(folder, CHECKSUMS_FILE)))
    throw new UserError(`${label} has no ${CHECKSUMS_FILE}. Name the .zip that package-firmware made.`);
  const names = withoutOurResults(folder, listFiles(folder));
  const size = names.reduce((sum, name) => sum + fs.lstatSync(path.join(folder, name)).size, 0);
  if (size > MAX_BUNDLE_BYTES)
    throw new UserError(`${label} is over the limit of ${formatRoundedBytes(MAX_BUNDLE_BYTES)}.`);
  return new Map(
    names.map((name) => [name, readUserFile(path.join(folder, name), "file", MAX_BUNDLE_BYTES)]),
  );
}

/** `source` is the .zip or the folder that it unpacks to. */
export function readBundle(source: string): Bundle {
  const name = displayPath(source);
  return fs.statSync(source, { throwIfNoEntry: false })?.isDirectory()
    ? verified(readFolder(source, `The bundle ${name}`), `The bundle ${name}`)
    : parseBundle(readUserFile(source, "bundle", MAX_BUNDLE_BYTES), name);
}

export async function writeFiles(folder: string, files: Files): Promise<void> {
  for (const [name, content] of files) {
    await fs.promises.mkdir(path.dirname(path.join(folder, name)), { recursive: true });
    await fs.promises.writeFile(path.join(folder, name), content);
  }
}

/** Verifies a bundle, and puts the verified bytes in a private folder that lasts until the process ends. */
export async function openBundle(source: string): Promise<OpenBundle> {
  const { manifest, files } = readBundle(source);
  const folder = fs.mkdtempSync(path.join(process.env.RUNNER_TEMP || os.tmpdir(), "et-cm33-bundle-"));
  process.on("exit", () => {
    remove(folder);
  });
  await writeFiles(folder, files);
  return {
    board:
      manifest.board === undefined
        ? undefined
        : (knownBoard(manifest.board) ??
          findBoard(path.join(folder, BOARD_FOLDER, path.basename(manifest.board)))),
    elf: path.join(folder, manifest.files.elf),
    models: manifest.files.models.map((name) => path.join(folder, name)),
    folder,
    manifest,
  };
}
