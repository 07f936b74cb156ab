import * as z from "zod";
import { UserError } from "../formats/errors.ts";
import { decodeText } from "../formats/text.ts";
import { RULES } from "../settings/budgets.ts";
import { FIGURE_NAMES, type FigureName, UNITS } from "../settings/figures.ts";

// Users keep these reports as baselines for years. Within a version, fields are only ever added, as
// optional ones, and readers drop the fields that they do not know.
export const REPORT_VERSION = 1;
export const REPORT_FILE = "memory.json";
export const MAX_REPORT_BYTES = 128 * 1024 ** 2;
const MAX_TEXT = 2000;
export const MAX_REGIONS = 1000;
export const MAX_LAYERS = 10_000;
export const MAX_HISTORY = 50;

/** Cuts a text to what a report may hold. */
export function clip(full: string, length = MAX_TEXT): string {
  return full.length > length ? `${full.slice(0, length - 1)}…` : full;
}

const text = z.string().max(MAX_TEXT);
const bytes = z.int().nonnegative();

const usage = {
  name: text,
  length: bytes,
  used: bytes,
  /** The top of `used` that only a load image needs. ld's table omits it when AT(address) placed it. */
  loadImage: bytes,
  baselineUsed: bytes.optional(),
};

const regionSchema = z.object({ ...usage, origin: bytes });

const bankSchema = z.object({
  ...usage,
  regions: z.array(text).max(MAX_REGIONS),
  /** How far from the bank's start the loader's segments reach, by `p_paddr + p_memsz`. */
  loaderReach: bytes.optional(),
});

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

const sectionSchema = z.object({
  name: text,
  region: text,
  address: bytes,
  size: bytes,
  /** The stored copy of a section that runs elsewhere. */
  loadImage: z.literal(true).optional(),
});

const owner = {
  region: text,
  group: text,
  /** Empty where there is none, as for an object outside any library, or for padding. */
  library: text,
  object: text,
  symbol: text,
  loadImage: z.literal(true).optional(),
};

const itemSchema = z.object({ ...owner, size: bytes });
const changeSchema = z.object({ ...owner, before: bytes, after: bytes });

/** A library member, why the linker took it, and the bytes of all that it brought in. */
const referenceSchema = z.object({ library: text, object: text, neededBy: text, symbol: text, size: bytes });

const adviceSchema = z.object({ id: text, size: bytes, message: text, cure: text });

const reportSchema = z.object({
  schemaVersion: z.literal(REPORT_VERSION),
  /** The map's file name. */
  map: text,
  /** The file name of the ELF, if one settled the figures. */
  elf: text.optional(),
  board: text.optional(),
  verdict: z.enum(["pass", "fail"]),
  regions: z.array(regionSchema).max(MAX_REGIONS),
  banks: z.array(bankSchema).max(MAX_REGIONS),
  checks: z.array(checkSchema).max(10 * MAX_REGIONS),
  /** Why the link failed, other than by an overflow. */
  linkErrors: z.array(text).max(100).optional(),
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
  warnings: z.array(text).max(10 * MAX_REGIONS),
  /** What the figures were compared with. */
  baseline: z.object({ name: text, note: text.optional() }).optional(),
  advice: z.array(adviceSchema).max(100),
  references: z.array(referenceSchema),
  /** Largest first. */
  changes: z.array(changeSchema),
  sections: z.array(sectionSchema),
  /** Largest first. A region's items sum to its `used`. */
  items: z.array(itemSchema),
});

export type MemoryReport = z.output<typeof reportSchema>;
export type Region = z.output<typeof regionSchema>;
export type Bank = z.output<typeof bankSchema>;
export type BudgetCheck = z.output<typeof checkSchema>;
export type FigureCheck = z.output<typeof figureCheckSchema>;
export type Figure = z.output<typeof figureSchema>;
export type Figures = NonNullable<MemoryReport["figures"]>;
export type Amounts = z.output<typeof amountsSchema>;
export type Layer = z.output<typeof layerSchema>;
export type PastBuild = z.output<typeof pastBuildSchema>;
export type PlacedSection = z.output<typeof sectionSchema>;
export type Item = z.output<typeof itemSchema>;
export type Change = z.output<typeof changeSchema>;
export type Reference = z.output<typeof referenceSchema>;
export type Advice = z.output<typeof adviceSchema>;

export interface Baseline {
  report: MemoryReport;
  /** Plain text that follows "Compared with", such as "commit 1a2b3c4" or "v1.2.0". */
  name: string;
  /** A sentence for the reader, such as why this is not the commit they would expect. */
  note?: string;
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
