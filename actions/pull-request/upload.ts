import fs from "node:fs";
import path from "node:path";
import { uploadArtifact } from "../host/github/artifacts.ts";
import { LEDGER_NAME } from "../host/outputs/ledger.ts";
import { type ArtifactKind, artifactName, type Named } from "./names.ts";

/**
 * Hidden folders hold build trees, and a link could lead anywhere on the runner. The record of outputs
 * goes along, so that a later job may replace the files.
 */
function visibleFiles(root: string, prefix = ""): string[] {
  return fs.readdirSync(path.join(root, prefix), { withFileTypes: true }).flatMap((entry) => {
    if (entry.name.startsWith(".") && entry.name !== LEDGER_NAME) return [];
    if (entry.isDirectory()) return visibleFiles(root, `${prefix}${entry.name}/`);
    return entry.isFile() ? [prefix + entry.name] : [];
  });
}

/** Returns the artifact's name, or undefined when the build left nothing. */
export async function uploadResults(
  kind: ArtifactKind,
  build: Named,
  folder: string,
): Promise<string | undefined> {
  const files = fs.existsSync(folder) ? visibleFiles(folder) : [];
  if (files.length === 0) return undefined;
  const name = artifactName(kind, build);
  await uploadArtifact(name, folder, files);
  return name;
}
