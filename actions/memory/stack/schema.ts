import * as z from "zod";
import { bytes, text } from "../usage.ts";

export const MAX_STACKS = 64;
export const MAX_FRAMES = 100;
export const MAX_GAPS = 20;

const frameSchema = z.object({
  name: text,
  /** What it holds while the next one runs. The frames of a path add up to its depth. */
  bytes,
  /** How it is reached, unless by a direct call. `exception` is what the core pushes for a handler. */
  via: z.enum(["pointer", "exception"]).optional(),
});

/** Something that has no bound. */
const gapSchema = z.object({
  kind: z.enum(["recursion", "dynamic", "pointer", "code", "task"]),
  /** The function that it is in. */
  name: text,
  address: bytes,
});

const pathSchema = z.array(frameSchema).max(MAX_FRAMES);

const stackSchema = z.object({
  /** `main`, or a task's name. */
  name: text,
  size: bytes.optional(),
  /** The depth of `path`. Unless `complete`, it is no upper bound, and reads "at least". */
  bound: bytes,
  complete: z.boolean(),
  /** The deepest path, followed by the handlers that can nest on it. */
  path: pathSchema,
  /** The depth of `directPath`, which rests on no guess. Above `size`, the stack can overflow. */
  direct: bytes,
  directPath: pathSchema,
  /** The first of `gapCount`. */
  gaps: z.array(gapSchema).max(MAX_GAPS),
  gapCount: bytes,
});

/** The main stack comes first. Empty for an ELF with no symbols, or for another core. */
export const stacksSchema = z.array(stackSchema).max(MAX_STACKS);

export type StackBound = z.output<typeof stackSchema>;
export type StackFrame = z.output<typeof frameSchema>;
export type StackGap = z.output<typeof gapSchema>;
