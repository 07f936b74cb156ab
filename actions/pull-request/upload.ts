import fs from "node:fs";
import path from "node:path";
import { messageOf, UserError } from "../formats/errors.ts";
import { QuotaError, uploadArtifact, uploadPage } from "../host/github/artifacts.ts";
import { runContext } from "../host/github/context.ts";
import { log } from "../host/log.ts";
import { LEDGER_NAME } from "../host/outputs/ledger.ts";
import { PAGE_FILE } from "../report/publish.ts";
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

/** Returns the artifact's name, or undefined when the build left nothing or there is no room for it. */
export async function uploadResults(
  kind: ArtifactKind,
  build: Named & { retentionDays?: number },
  folder: string,
): Promise<string | undefined> {
  const files = fs.existsSync(folder) ? visibleFiles(folder) : [];
  if (files.every((file) => file === LEDGER_NAME)) return undefined;
  const name = artifactName(kind, build);
  try {
    await uploadArtifact(name, folder, files, build.retentionDays);
  } catch (error) {
    // The verdict stands without its files. A release does not.
    if (!(error instanceof QuotaError) || kind === "bundle") throw error;
    log.warning(error.message);
    return undefined;
  }
  if (kind === "firmware" && runContext()?.pullRequest && files.includes(PAGE_FILE)) {
    const page = `${artifactName("page", build)}.html`;
    await uploadPage(page, path.join(folder, PAGE_FILE), build.retentionDays).catch((error: unknown) => {
      if (!(error instanceof UserError)) throw error;
      log.info(`The comment will not link to the page. ${messageOf(error)}`);
    });
  }
  return name;
}
