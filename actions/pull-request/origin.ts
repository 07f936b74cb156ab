// Which build a stored baseline is of. Its name alone does not say: two jobs may share one.
import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { decodeText } from "../formats/text.ts";
import type { Files } from "../formats/zip.ts";
import { forwardSlashes } from "../host/files.ts";
import type { RunContext } from "../host/github/context.ts";
import { sha256 } from "../host/hash.ts";

export const ORIGIN_FILE = "origin.json";

const originSchema = z.object({
  /** The configuration file, from the repository's root. */
  config: z.string().optional(),
  /** Digests of what the workflow passed to the step, and of the workflow's file. */
  inputs: z.string(),
  workflow: z.string().optional(),
  /** The release of et-cm33, where that is part of the firmware. */
  release: z.string().optional(),
});

export type Origin = z.output<typeof originSchema>;

/** `outdated` is the same build by another release of et-cm33, whose own growth is not the change's. */
export type Kinship = "same" | "outdated" | "foreign";

/** Nothing for the file that steps find by themselves, so that adding one starts no new line of baselines. */
export function configName(config: string | undefined, root: string): string | undefined {
  const name = config && forwardSlashes(path.relative(root, config));
  return /^et-cm33\.ya?ml$/.test(name ?? "") ? undefined : name;
}

export function digestOfWorkflow(text: string): string {
  return sha256(text.replaceAll("\r\n", "\n"));
}

/** The digest of the running workflow's file, if it is checked out. */
export function workflowDigest({ workflow }: RunContext): string | undefined {
  const file = workflow && path.resolve(process.env.GITHUB_WORKSPACE ?? ".", workflow);
  return file && fs.existsSync(file) ? digestOfWorkflow(decodeText(fs.readFileSync(file))) : undefined;
}

/** Compares this build's origin with that in a stored baseline's files. */
export function kinshipOf(own: Origin, files: Files): Kinship {
  const content = files.get(ORIGIN_FILE);
  // Version 1.0 stored none.
  if (!content) return own.release === undefined ? "same" : "outdated";
  let stored: Origin;
  try {
    stored = originSchema.parse(JSON.parse(decodeText(content)));
  } catch {
    return "foreign";
  }
  if (stored.config !== own.config) return "foreign";
  // An edit of the workflow is part of the change, and so is whatever growth it causes.
  if (stored.workflow !== own.workflow) return "same";
  if (stored.inputs !== own.inputs) return "foreign";
  return stored.release === own.release ? "same" : "outdated";
}
