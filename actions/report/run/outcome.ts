// What one run measured. The descriptions go into data/run.schema.json.
import * as z from "zod";
import { VERDICTS } from "../verdict.ts";

const count = z.int().nonnegative();
const optionalCount = (description: string): z.ZodOptional<z.ZodInt> =>
  count.optional().describe(description);

const memoryUseSchema = z.object({ name: z.string(), used: count, size: count });

const outputSchema = z.object({
  dtype: z.string(),
  count,
  values: z.array(z.union([z.number(), z.string()])).describe("The first few."),
  mismatches: optionalCount("Present when there was something to compare with."),
  largestError: z.number().nullish(),
});

const codePlaceSchema = z.object({
  register: z.enum(["PC", "LR"]),
  address: count,
  function: z.string().optional(),
  file: z.string().optional(),
  line: count.optional(),
});

const profileRowSchema = z.object({
  operator: z.string(),
  layer: z.string().optional().describe("The user's own name for the module."),
  source: z.string().optional().describe("Such as keywords.py:31."),
  instructions: count,
  cycles: count.optional(),
});

const classScoreSchema = z.object({ label: count, samples: count, correct: count, floatCorrect: count });

const accuracySchema = z.object({
  samples: count,
  correct: optionalCount("Samples whose first output is largest at their label."),
  floatCorrect: optionalCount("The same for the float model."),
  agreeing: optionalCount("Samples where the firmware and the float model chose the same class."),
  largestError: z.number().nullish().describe("Of any value of any output, against the float model's."),
  meanError: z.number().nullish(),
  lostMost: z
    .array(classScoreSchema)
    .optional()
    .describe("The classes that lost most against float, worst first."),
});

export const outcomeSchema = z.object({
  verdict: z.enum(VERDICTS),
  message: z.string().describe("Why, in a sentence or a few lines."),
  runId: z.string().optional(),
  outputsChecked: z.boolean().optional(),
  outputs: z.array(outputSchema).optional(),
  steps: optionalCount("How many calls the reference has, when it has several."),
  inferences: optionalCount("How many the firmware counted. The time is the slowest one's."),
  cycles: optionalCount("By the firmware's own timer."),
  inferenceSeconds: z.number().optional(),
  instructions: optionalCount("Of the core, in one inference, as an emulator counted them."),
  modelledCycles: optionalCount("The least cycles that the core needs for those instructions."),
  coreMegahertz: z.number().optional(),
  npuMegahertz: z.number().optional().describe("As the firmware read it during the inferences."),
  clocksVaried: z.boolean().optional().describe("A clock changed meanwhile. Each rate is the lowest seen."),
  totalInstructions: optionalCount("In the whole start, for firmware that times no inference."),
  profile: z
    .array(profileRowSchema)
    .optional()
    .describe("The core's work for each of the model's instructions."),
  accuracy: accuracySchema.optional(),
  testSetSha256: z
    .string()
    .optional()
    .describe("Of the inputs' and labels' values, whatever file held them."),
  memory: z.array(memoryUseSchema).optional(),
  notChecked: z.array(z.string()).optional().describe("What this run cannot vouch for."),
  beyondEmulator: z.boolean().optional().describe("The emulator could not go on, which a board might have."),
  fault: z.array(codePlaceSchema).optional().describe("Where a fault happened."),
  failedInstruction: optionalCount("The index of the method's instruction that failed."),
});

export type Outcome = z.output<typeof outcomeSchema>;
export type MemoryUse = z.output<typeof memoryUseSchema>;
export type OutputReport = z.output<typeof outputSchema>;
export type CodePlace = z.output<typeof codePlaceSchema>;
export type ProfileRow = z.output<typeof profileRowSchema>;
export type ClassScore = z.output<typeof classScoreSchema>;
export type Accuracy = z.output<typeof accuracySchema>;

/** What the console shows so far. */
export interface Reading {
  outcome: Outcome;
  /** How long it must stand before it counts. With Infinity, it is the outcome if nothing more comes. */
  holdSeconds: number;
  /** How long it should stand, if the time limit allows. */
  lingerSeconds?: number;
  /** The message when the time is up and the console is still growing. */
  ifPrinting?: string;
}

export function failed(message: string): Outcome {
  return { verdict: "fail", message };
}

export function errored(message: string): Outcome {
  return { verdict: "error", message };
}

export function describeOperator({ operator, layer, source }: Omit<ProfileRow, "instructions">): string {
  return `${operator}${layer === undefined ? "" : ` in ${layer}`}${source === undefined ? "" : ` (${source})`}`;
}
