import { UserError } from "../formats/errors.ts";
import { decodeText } from "../formats/text.ts";
import type { Files } from "../formats/zip.ts";
import { sha256 } from "../host/hash.ts";

export const CHECKSUMS_FILE = "SHA256SUMS";

/** What `sha256sum --check` reads. */
export function checksumsOf(files: Files): Uint8Array {
  const names = [...files.keys()].sort();
  return Buffer.from(names.map((name) => `${sha256(files.get(name) ?? "")}  ${name}\n`).join(""));
}

const LINE = /^([\da-f]{64}) [ *](.+)$/;

function linesOf(list: Uint8Array): string[] {
  return decodeText(list).split(/\r?\n/).filter(Boolean);
}

export function listedNames(list: Uint8Array): string[] {
  return linesOf(list).flatMap((line) => LINE.exec(line)?.[2] ?? []);
}

/** Every file is listed, and every listed file is there and unchanged. `label` opens messages. */
export function verifyChecksums(files: Files, label: string): void {
  const refuse = (cause: string): UserError =>
    new UserError(`${label} fails verification: ${cause}. Download or package it again.`);
  const list = files.get(CHECKSUMS_FILE);
  if (!list) throw refuse(`it has no ${CHECKSUMS_FILE}`);
  const unlisted = new Set(files.keys());
  unlisted.delete(CHECKSUMS_FILE);
  for (const line of linesOf(list)) {
    const [, digest, name] = LINE.exec(line) ?? [];
    if (name === undefined) throw refuse(`${CHECKSUMS_FILE} has a line that is not a checksum`);
    const content = files.get(name);
    if (!content) throw refuse(`${name} is missing`);
    if (!unlisted.delete(name)) throw refuse(`${CHECKSUMS_FILE} lists ${name} twice`);
    if (sha256(content) !== digest) throw refuse(`${name} does not match its checksum`);
  }
  for (const name of unlisted) throw refuse(`${name} is not in ${CHECKSUMS_FILE}`);
}
