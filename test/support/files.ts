import fs from "node:fs";
import path from "node:path";

export const repoRoot = path.resolve(import.meta.dirname, "../..");
/** It has the emulator's packages, so that no test installs them. */
export const emulatorPython = path.join(repoRoot, ".tools/python/bin/python");

export function writeTree(root: string, files: Record<string, string | Uint8Array>) {
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(root, name)), { recursive: true });
    fs.writeFileSync(path.join(root, name), content);
  }
  return root;
}

/** A new folder, optionally with files in it. */
export function scratch(files: Record<string, string | Uint8Array> = {}) {
  return writeTree(fs.mkdtempSync(path.join(process.env.TEST_SCRATCH!, "t")), files);
}

export function fixture(...parts: string[]) {
  return path.join(repoRoot, "test/fixtures", ...parts);
}
