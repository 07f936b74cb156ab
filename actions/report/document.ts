import * as z from "zod";
import { FIGURE_NAMES, type FigureName, RULES, UNITS } from "../figures/table.ts";
import { UserError } from "../formats/errors.ts";
import { decodeText } from "../formats/text.ts";
import { stacksSchema } from "../memory/stack/schema.ts";
import { bytes, MAX_REGIONS, owner, text, type Usage, usageSchema } from "../memory/usage.ts";
import { subjectSchema } from "./subject.ts";

// Users keep these reports as baselines for years. Within a version, fields are only ever added, as
// optional ones, and readers drop the fields that they do not know.
export const REPORT_VERSION = 1;
export const REPORT_FILE = "memory.json";
export const MAX_REPORT_BYTES = 128 * 1024 ** 2;
export const MAX_LAYERS = 10_000;
export const MAX_HISTORY = 50;
export const MAX_PARTS = 100;

/** `error` is broken, and `unchecked` is deferred. */
const STATUSES = ["ok", "warning", "error", "accepted", "unchecked", "unmeasurable"] as const;
const AREA_RULES = ["length", "max", "min-free", "max-growth"] as const;
const FIGURE_RULES = ["length", ...RULES] as const;

const ending = {
  status: z.enum(STATUSES),
  /** The step that measures what this one could not. */
  deferredTo: text.optional(),
  /** Why it is unmeasurable, where the figure itself is there. */
  cause: text.optional(),
};

const checkSchema = z.object({
  /** A bank or a region. */
  name: text,
  /** `length` is the implied rule that nothing holds more than its size. */
  rule: z.enum(AREA_RULES),
  limit: bytes.optional(),
  /** Bytes used, free or grown. Absent when it was not checked. */
  actual: z.int().optional(),
  ...ending,
});

/** Leaves out the checks that name a figure, a rule or a status of a later release. */
function knownChecks<Check extends z.ZodType>(check: Check): z.ZodType<z.output<Check>[]> {
  const isLater = (item: unknown): boolean =>
    check.safeParse(item).error?.issues.every(({ code }) => code === "invalid_value") ?? false;
  return z
    .array(z.unknown())
    .max(10 * MAX_REGIONS)
    .transform((items) => items.filter((item) => !isLater(item)))
    .pipe(z.array(check));
}

const amount = z.number().nonnegative();

function byFigure<Value extends z.ZodType>(
  value: Value,
): z.ZodObject<Record<FigureName, z.ZodOptional<Value>>> {
  const entries = FIGURE_NAMES.map((name) => [name, value.optional()]);
  return z.object(Object.fromEntries(entries) as Record<FigureName, z.ZodOptional<Value>>);
}

const amountsSchema = byFigure(amount);

/** A figure for one model, stack or pool. figures/evidence.ts explains the fields. */
const partSchema = z.object({
  part: text.optional(),
  /** In the figure's unit. */
  value: amount,
  of: amount.optional(),
  atLeast: z.literal(true).optional(),
  basis: text.optional(),
  statement: text.optional(),
  baselineValue: amount.optional(),
  /** The baseline's value is not known to have the same basis. */
  otherBasis: z.literal(true).optional(),
});

const figureSchema = partSchema.extend({
  /** Present when there are several. */
  parts: z.array(partSchema).max(MAX_PARTS).optional(),
  /** The parts that were not measured. */
  lacking: z.array(text).max(MAX_PARTS).optional(),
});

const figureCheckSchema = z.object({
  name: z.enum(FIGURE_NAMES),
  part: text.optional(),
  unit: z.enum(UNITS),
  rule: z.enum(FIGURE_RULES),
  /** The input that is short for this budget, if one gave it. */
  input: text.optional(),
  /** Absent when the figure was not measured. */
  limit: amount.optional(),
  /** Absent when it was not checked. */
  actual: z.number().optional(),
  ...ending,
});

/** One operator of one of the user's modules, and what it adds to the figures. */
const layerSchema = z.object({
  /** Empty where the model does not say. */
  layer: text,
  operator: text,
  /** Why it runs on the portable kernels. */
  fallback: text.optional(),
  /** What it adds to an inference that the layer has more precision than int8. */
  raised: text.optional(),
  /** Empty for a layer that only the baseline has. */
  costs: amountsSchema,
  baselineCosts: amountsSchema.optional(),
});

const pastBuildSchema = z.object({
  commit: text.optional(),
  /** By bank, or region outside the banks. */
  used: z.record(text, bytes),
  figures: amountsSchema,
});

const changeSchema = z.object({ ...owner, before: bytes, after: bytes });

const reportSchema = z.object({
  schemaVersion: z.literal(REPORT_VERSION),
  ...usageSchema.shape,
  judged: subjectSchema.optional(),
  verdict: z.enum(["pass", "fail", "error"]),
  checks: knownChecks(checkSchema),
  /** Those that were measured. */
  figures: byFigure(figureSchema).optional(),
  figureChecks: knownChecks(figureCheckSchema).optional(),
  stacks: stacksSchema.optional(),
  profile: z
    .array(layerSchema)
    .max(2 * MAX_LAYERS)
    .optional(),
  commit: text.optional(),
  /** The builds before this one, oldest first. */
  history: z.array(pastBuildSchema).max(MAX_HISTORY).optional(),
  /** What the figures were compared with. */
  baseline: z.object({ name: text, note: text.optional() }).optional(),
  /** Largest first. */
  changes: z.array(changeSchema),
});

export type MemoryReport = z.output<typeof reportSchema>;
export type BudgetCheck = z.output<typeof checkSchema>;
export type FigureCheck = z.output<typeof figureCheckSchema>;
export type Figure = z.output<typeof figureSchema>;
export type Part = z.output<typeof partSchema>;
export type Figures = NonNullable<MemoryReport["figures"]>;
export type Layer = z.output<typeof layerSchema>;
export type PastBuild = z.output<typeof pastBuildSchema>;
export type Change = z.output<typeof changeSchema>;

export interface Baseline {
  report: MemoryReport;
  /** Plain text that follows "Compared with", such as "commit 1a2b3c4" or "v1.2.0". */
  name: string;
  /** A sentence for the reader, such as why this is not the commit they would expect. */
  note?: string;
}

/** A report that nothing has been compared with or held to yet. */
export function reportOf(usage: Usage): MemoryReport {
  return { schemaVersion: REPORT_VERSION, ...usage, verdict: "pass", checks: [], changes: [] };
}

/** Validates a report from anywhere, a fork's artifact included. `label` names it in messages. */
export function parseMemoryReport(content: Uint8Array, label: string): MemoryReport {
  const refuse = (cause: string): UserError =>
    new UserError(
      `${label} is not a memory report: ${cause}. Use the ${REPORT_FILE} that check-memory writes.`,
    );
  if (content.length > MAX_REPORT_BYTES) throw refuse("it is larger than 128 MiB");
  const source = decodeText(content);
  if (/^<{7} /m.test(source)) throw refuse("it has merge conflict markers");
  let data: unknown;
  try {
    data = JSON.parse(source);
  } catch {
    throw refuse("it is truncated, or not JSON");
  }
  const version = z.object({ schemaVersion: z.int() }).safeParse(data).data?.schemaVersion ?? 0;
  if (version > REPORT_VERSION) {
    throw new UserError(
      `${label} has schema version ${version}, and this et-cm33 reads version ${REPORT_VERSION}. Upgrade et-cm33.`,
    );
  }
  const result = reportSchema.safeParse(data);
  if (result.success) return result.data;
  throw refuse(`"${result.error.issues[0]?.path.join(".") || "schemaVersion"}" is missing or wrong`);
}
