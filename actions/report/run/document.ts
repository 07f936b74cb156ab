// run.json. Within a version, fields are only ever added.
import * as z from "zod";
import { sidecarSchema } from "../../model/sidecar.ts";
import { subjectSchema } from "../subject.ts";
import { deferredSchema, VERDICTS } from "../verdict.ts";
import { outcomeSchema } from "./outcome.ts";

export const RUN_FILES = { report: "run.json", log: "run.log", junit: "junit.xml" };

const runCaseSchema = z.object({
  name: z.string(),
  ...outcomeSchema.shape,
  seconds: z.number(),
  modelSha256: z.string().optional(),
  inRunner: z
    .boolean()
    .optional()
    .describe("Our runner, linked from the same libraries, stood in for the app."),
  npuEstimate: sidecarSchema.shape.npuEstimate,
  fallbacks: sidecarSchema.shape.fallbacks,
  earlierErrors: z.array(z.string()).optional().describe("The errors that were retried."),
});

const contextSchema = z.object({
  board: z.string().optional(),
  via: z.string().optional(),
  rig: z.string().optional(),
  buildId: z.string().optional(),
  judged: subjectSchema.optional(),
  npuMegahertz: z.number().optional().describe("The clock that the firmware gives the NPU."),
  emulated: z.boolean(),
  notChecked: z.array(z.string()).describe("What was asked for, and this run cannot vouch for."),
  deferred: z.array(deferredSchema).optional().describe("The steps that check those."),
  warnings: z.array(z.string()),
});

export const runDocumentSchema = z.object({
  verdict: z.enum(VERDICTS),
  outputsChecked: z.boolean(),
  message: z.string(),
  ...contextSchema.shape,
  runs: z.array(runCaseSchema).describe("One for each model, and one for the user's own firmware."),
});

export type RunCase = z.output<typeof runCaseSchema>;
export type RunContext = z.output<typeof contextSchema>;
export type RunDocument = z.output<typeof runDocumentSchema>;

export interface JournalEntry {
  /** The name of the run that it belongs to. */
  run: string;
  title: string;
  text: string;
}

export function logOf(entries: readonly JournalEntry[]): string {
  return entries.map(({ run, title, text }) => `===== ${run}: ${title} =====\n${text.trimEnd()}\n`).join("");
}
