import { existsSync, readFileSync } from "node:fs";
import path from "node:path";

function findRoot(folder: string): string {
  if (existsSync(path.join(folder, "firmware", "boards"))) return folder;
  const parent = path.dirname(folder);
  if (parent === folder) throw new Error("This copy of et-cm33 has no firmware/ folder. Install it again.");
  return findRoot(parent);
}

/** A file that ships with et-cm33, found from the sources and from the bundle alike. */
export function productPath(...parts: string[]): string {
  return path.join(findRoot(import.meta.dirname), ...parts);
}

export function productVersion(): string {
  return (JSON.parse(readFileSync(productPath("package.json"), "utf8")) as { version: string }).version;
}
