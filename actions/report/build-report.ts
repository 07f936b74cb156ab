import * as z from "zod";
import { UserError } from "../formats/errors.ts";
import { decodeText } from "../formats/text.ts";
import type { Files } from "../formats/zip.ts";
import { type MemoryReport, parseMemoryReport, REPORT_FILE } from "./document.ts";
import { deferredSchema, VERDICTS } from "./verdict.ts";

export { notCheckedLines } from "./verdict.ts";

// One job writes this and another reads it, perhaps with another release of et-cm33.
export const BUILD_REPORT_VERSION = 1;
export const BUILD_REPORT_FILE = "report.json";
export const MAX_NAME = 200;
export const MAX_DETAIL = 4000;
export const MAX_WARNINGS = 5;
const MAX_DEFERRED = 2000;
const MAX_BYTES = 1024 ** 2;

const name = z.string().max(MAX_NAME);

const stageSchema = z.object({
  name,
  verdict: z.enum(["pass", "fail", "error", "skipped"]),
  /** Plain text: why it failed, or one line on what it did. */
  detail: z.string().max(MAX_DETAIL).optional(),
});

const storedSchema = z.object({
  schemaVersion: z.literal(BUILD_REPORT_VERSION),
  name,
  pullRequest: z.int(),
  verdict: z.enum(VERDICTS),
  stages: z.array(stageSchema).max(20),
  acceptGrowthLabel: name,
  acceptAccuracyLossLabel: name.optional(),
  /** Absent when nothing ran, and in reports of 1.0. */
  run: z.object({ on: name, emulated: z.boolean(), outputsChecked: z.boolean() }).optional(),
  /** The inputs that asked for a check which nothing made. */
  notChecked: z.array(z.string().max(MAX_DETAIL)).max(MAX_DEFERRED).optional(),
  deferred: z.array(deferredSchema).max(MAX_DEFERRED).optional(),
  /** What the export warned of, such as a calibration that does not suit the data. */
  warnings: z.array(z.string().max(MAX_DETAIL)).max(MAX_WARNINGS).optional(),
  /** Says that the board's stock image lacks the firmware's memory. */
  deviceTree: z.string().max(MAX_DETAIL).optional(),
});

export type Stage = z.output<typeof stageSchema>;
export type StoredReport = z.output<typeof storedSchema>;

/** What one job has to say to a pull request. */
export type BuildReport = StoredReport & { memory?: MemoryReport };

/** Reads an artifact's files, which a fork may have written. */
export function parseBuildReport(files: Files): BuildReport {
  const content = files.get(BUILD_REPORT_FILE);
  if (!content || content.length > MAX_BYTES)
    throw new UserError(`${BUILD_REPORT_FILE} is missing or too large.`);
  let data: unknown;
  try {
    data = JSON.parse(decodeText(content));
  } catch {
    throw new UserError(`${BUILD_REPORT_FILE} is not JSON.`);
  }
  const result = storedSchema.safeParse(data);
  if (!result.success) {
    const field = result.error.issues[0]?.path.join(".") || "schemaVersion";
    throw new UserError(
      `"${field}" in ${BUILD_REPORT_FILE} is missing or wrong. Use one release of et-cm33 in every workflow.`,
    );
  }
  const memory = files.get(REPORT_FILE);
  return { ...result.data, memory: memory && parseMemoryReport(memory, REPORT_FILE) };
}
