import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { type Content, isCopy, listFiles } from "./files.ts";

export function sha256(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}

const chunk = Buffer.allocUnsafe(1024 * 1024);

export function sha256OfFile(file: string): string {
  const hash = createHash("sha256");
  const descriptor = fs.openSync(file, "r");
  try {
    for (let length; (length = fs.readSync(descriptor, chunk)) > 0;) hash.update(chunk.subarray(0, length));
  } finally {
    fs.closeSync(descriptor);
  }
  return hash.digest("hex");
}

export function sha256OfContent(content: Content): string {
  return isCopy(content) ? sha256OfFile(content.copyOf) : sha256(content);
}

export function fileHolds(file: string, content: Content): boolean {
  return fs.existsSync(file) && fs.statSync(file).isFile() && sha256OfFile(file) === sha256OfContent(content);
}

/** A digest of a folder's file names and contents, wherever the folder is. */
export function sha256OfFolder(root: string): string {
  const files = listFiles(root).filter((file) => !file.includes("__pycache__/"));
  return sha256(JSON.stringify(files.map((file) => [file, sha256OfFile(path.join(root, file))])));
}
