// What a map and an ELF say of memory. It is part of the stored report, hence the limits.
import * as z from "zod";

const MAX_TEXT = 2000;
export const MAX_REGIONS = 1000;

/** Cuts a text to what a report may hold. */
export function clip(full: string, length = MAX_TEXT): string {
  return full.length > length ? `${full.slice(0, length - 1)}…` : full;
}

export const text = z.string().max(MAX_TEXT);
export const bytes = z.int().nonnegative();

const usage = {
  name: text,
  length: bytes,
  used: bytes,
  /** The top of `used` that only a load image needs. ld's table omits it when AT(address) placed it. */
  loadImage: bytes,
  /** How much more may be used, where a map with no ELF leaves that open. */
  doubt: bytes.optional(),
  baselineUsed: bytes.optional(),
};

const regionSchema = z.object({ ...usage, origin: bytes });

const bankSchema = z.object({
  ...usage,
  regions: z.array(text).max(MAX_REGIONS),
  /** How far from the bank's start the loader's segments reach, by `p_paddr + p_memsz`. */
  loaderReach: bytes.optional(),
});

const sectionSchema = z.object({
  name: text,
  region: text,
  address: bytes,
  size: bytes,
  /** The stored copy of a section that runs elsewhere. */
  loadImage: z.literal(true).optional(),
});

export const owner = {
  region: text,
  group: text,
  /** Empty where there is none, as for an object outside any library, or for padding. */
  library: text,
  object: text,
  symbol: text,
  loadImage: z.literal(true).optional(),
};

const itemSchema = z.object({ ...owner, size: bytes });

/** A library member, why the linker took it, and the bytes of all that it brought in. */
const referenceSchema = z.object({ library: text, object: text, neededBy: text, symbol: text, size: bytes });

const adviceSchema = z.object({ id: text, size: bytes, message: text, cure: text });

export const usageSchema = z.object({
  /** The map's file name. */
  map: text,
  /** The file name of the ELF, if one settled the figures. */
  elf: text.optional(),
  board: text.optional(),
  regions: z.array(regionSchema).max(MAX_REGIONS),
  banks: z.array(bankSchema).max(MAX_REGIONS),
  /** Why the link failed, other than by an overflow. */
  linkErrors: z.array(text).max(100).optional(),
  warnings: z.array(text).max(10 * MAX_REGIONS),
  advice: z.array(adviceSchema).max(100),
  references: z.array(referenceSchema),
  sections: z.array(sectionSchema),
  /** Largest first. A region's items sum to its `used`. */
  items: z.array(itemSchema),
});

export type Usage = z.output<typeof usageSchema>;
export type Region = z.output<typeof regionSchema>;
export type Bank = z.output<typeof bankSchema>;
export type Item = z.output<typeof itemSchema>;
export type Reference = z.output<typeof referenceSchema>;
export type Advice = z.output<typeof adviceSchema>;

/** Of a link that left no map. */
export const NO_USAGE: Usage = {
  map: "",
  regions: [],
  banks: [],
  warnings: [],
  advice: [],
  references: [],
  sections: [],
  items: [],
};

/** Regions this small hold one fixed thing, such as a vector table or a boot header. */
const LARGEST_FIXED = 4096;

/** Space that is full by design: a table of fixed size, or a stack or heap that takes what is left. */
export function isFullByDesign(length: number, lastSection = ""): boolean {
  return length <= LARGEST_FIXED || /vector|interrupts|config|stack|heap/i.test(lastSection);
}
