import * as z from "zod";
import { UserError } from "../formats/errors.ts";
import { decodeText } from "../formats/text.ts";
import { bytes, MAX_REGIONS, owner, text, type Usage, usageSchema } from "../memory/usage.ts";
import { RULES } from "../settings/budgets.ts";
import { FIGURE_NAMES, type FigureName, UNITS } from "../settings/figures.ts";

// Users keep these reports as baselines for years. Within a version, fields are only ever added, as
// optional ones, and readers drop the fields that they do not know.
export const REPORT_VERSION = 1;
export const REPORT_FILE = "memory.json";
export const MAX_REPORT_BYTES = 128 * 1024 ** 2;
export const MAX_LAYERS = 10_000;
export const MAX_HISTORY = 50;

const checkSchema = z.object({
  /** A bank or a region. */
  name: text,
  /** `length` is the implied rule that a region holds no more than its length. */
  rule: z.enum(["length", "max", "min-free", "max-growth"]),
  limit: bytes,
  /** Bytes used, free or grown. Absent for growth with no baseline. */
  actual: z.int().optional(),
  status: z.enum(["ok", "warning", "error", "accepted", "unchecked"]),
});

const amount = z.number().nonnegative();

function byFigure<Value extends z.ZodType>(
  value: Value,
): z.ZodObject<Record<FigureName, z.ZodOptional<Value>>> {
  const entries = FIGURE_NAMES.map((name) => [name, value.optional()]);
  return z.object(Object.fromEntries(entries) as Record<FigureName, z.ZodOptional<Value>>);
}

const amountsSchema = byFigure(amount);

const figureSchema = z.object({
  /** Bytes, a count, or for accuracy a percentage. */
  value: amount,
  /** The stack's size, or the samples that gave the accuracy. */
  of: amount.optional(),
  baselineValue: amount.optional(),
});

const figureCheckSchema = z.object({
  name: z.enum(FIGURE_NAMES),
  unit: z.enum(UNITS),
  rule: z.enum(RULES),
  /** Absent when the figure was not measured. */
  limit: amount.optional(),
  /** Absent when it was not checked. */
  actual: z.number().optional(),
  status: checkSchema.shape.status,
});

/** One operator of one of the user's modules, and what it adds to the figures. */
const layerSchema = z.object({
  /** Empty where the model does not say. */
  layer: text,
  operator: text,
  /** Why it runs on the portable kernels. */
  fallback: text.optional(),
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
  verdict: z.enum(["pass", "fail"]),
  checks: z.array(checkSchema).max(10 * MAX_REGIONS),
  /** Those that were measured. */
  figures: byFigure(figureSchema).optional(),
  figureChecks: z.array(figureCheckSchema).max(100).optional(),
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
export type Figures = NonNullable<MemoryReport["figures"]>;
export type Amounts = z.output<typeof amountsSchema>;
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
