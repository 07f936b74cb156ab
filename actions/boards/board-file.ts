// Reads the JSON files of a board's folder, over those of the board that it extends.
import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { messageOf, UserError } from "../formats/errors.ts";
import { didYouMean } from "../formats/suggest.ts";
import { decodeText } from "../formats/text.ts";
import { parseSize } from "../formats/units.ts";
import { displayPath, readUserFile } from "../host/files.ts";

const MAX_BYTES = 256 * 1024;

type Json = Record<string, unknown>;

/** An address or a size in a board's files: "0x20000000" or "128KiB". */
export const boardNumber = z
  .string({ error: 'Give an address or a size in quotes, such as "0x20000000" or "128KiB".' })
  .transform((text, context) => {
    try {
      return parseSize(text);
    } catch (error) {
      context.addIssue({ code: "custom", message: messageOf(error) });
      return z.NEVER;
    }
  });

function isObject(value: unknown): value is Json {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function readJsonObject(file: string): Json {
  const text = decodeText(readUserFile(file, "board's file", MAX_BYTES));
  let content: unknown;
  try {
    content = JSON.parse(text);
  } catch (error) {
    throw new UserError(`${displayPath(file)} is not valid JSON: ${messageOf(error)}.`);
  }
  if (!isObject(content)) throw new UserError(`${displayPath(file)} must hold one { ... } object.`);
  delete content.$schema;
  return content;
}

/** A JSON merge patch: objects merge key by key, null removes a key, and anything else replaces. */
export function patched(base: unknown, patch: unknown): unknown {
  if (!isObject(patch)) return patch;
  const merged = new Map(Object.entries(isObject(base) ? base : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else merged.set(key, patched(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}

function keysAt(schema: unknown, keys: readonly PropertyKey[]): string[] {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault) return keysAt(schema.unwrap(), keys);
  const [key, ...rest] = keys;
  if (schema instanceof z.ZodArray) return keysAt(schema.element, rest);
  if (!(schema instanceof z.ZodObject)) return [];
  return key === undefined ? Object.keys(schema.shape) : keysAt(schema.shape[String(key)], rest);
}

function problemsOf(issue: z.core.$ZodIssue, schema: z.ZodType): [keys: PropertyKey[], problem: string][] {
  if (issue.code === "unrecognized_keys") {
    const known = keysAt(schema, issue.path);
    return issue.keys.map((key) => [
      [...issue.path, key],
      `Unknown key.${didYouMean(key, known) || ` The keys here are ${known.join(", ")}.`}`,
    ]);
  }
  const isMissing = issue.code === "invalid_type" && issue.input === undefined;
  return [[issue.path, isMissing ? "This key is required." : issue.message]];
}

/** Each mistake gets a line with its file and key. */
export function parseBoardFile<Data>(file: string, content: unknown, schema: z.ZodType<Data>): Data {
  const result = schema.safeParse(content, { reportInput: true });
  if (result.success) return result.data;
  const lines = result.error.issues
    .flatMap((issue) => problemsOf(issue, schema))
    .map(([keys, problem]) =>
      [displayPath(file), z.core.toDotPath(keys), problem].filter(Boolean).join(": "),
    );
  throw new UserError(lines.join("\n"));
}

/** The files of this name in `folders`, which go from the board's own to its base's. */
export function filesNamed(folders: readonly string[], name: string): string[] {
  return folders.map((folder) => path.join(folder, name)).filter((file) => fs.existsSync(file));
}
