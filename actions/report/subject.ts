import * as z from "zod";
import { sha256 } from "../host/hash.ts";

export const CHECKS_FILE = "checks.json";
export const PIPELINE_FILE = "pipeline.json";

const digest = z.string().max(64);

/** What a verdict is about, by SHA-256, so that package-firmware can tell whether it still applies. */
export const subjectSchema = z.object({ elf: digest, models: z.array(digest).max(1000) });
export type Subject = z.output<typeof subjectSchema>;

export function subjectOf(elf: { bytes: Uint8Array }, models: readonly { sha256: string }[]): Subject {
  return { elf: sha256(elf.bytes), models: models.map((model) => model.sha256) };
}
