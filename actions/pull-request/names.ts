import path from "node:path";
import type { Board } from "../boards/boards.ts";
import { sha256 } from "../host/hash.ts";

const MAX_SLUG = 100;

/** What each kind of artifact's name starts with. Later runs find stored ones by these. */
export const ARTIFACT_PREFIX = {
  baseline: "et-cm33-baseline-",
  report: "et-cm33-report-",
  firmware: "firmware-",
  page: "et-cm33-page-",
  bundle: "et-cm33-bundle-",
  run: "run-",
} as const;

/** Ends the name of run-firmware's report and baseline, which stand beside those of the build. */
export const RUN_SUFFIX = "run";

export type ArtifactKind = keyof typeof ARTIFACT_PREFIX;

export interface Named {
  board?: Board;
  reportName?: string[];
}

/** The name of one build: its board, then whatever tells it from others for that board. */
export function buildName({ board, reportName = [] }: Named): string {
  const names = board ? [board.id.toLowerCase(), ...board.aliases] : [];
  // A matrix names a board of the user's own by its folder.
  const isBoard = (part: string): boolean =>
    names.includes(part.toLowerCase()) || path.resolve(part) === board?.folder;
  const parts = [board?.id, ...reportName.filter((part) => !isBoard(part))];
  return [...new Set(parts.filter(Boolean))].join(" ") || "firmware";
}

/** A name that artifacts, release assets and file systems all leave as it is. */
export function slug(name: string): string {
  const plain = name.replace(/[^\w.]+/g, "-").replace(/^[-.]+|[-.]+$/g, "");
  const losesMeaning = plain === "" || plain.length > MAX_SLUG || /[^ -~]/.test(name);
  return losesMeaning ? `${plain.slice(0, MAX_SLUG) || "x"}-${sha256(name).slice(0, 8)}` : plain;
}

export function artifactName(kind: ArtifactKind, build: Named): string {
  return ARTIFACT_PREFIX[kind] + slug(buildName(build));
}

export function shortCommit(sha: string): string {
  return sha.slice(0, 7);
}
