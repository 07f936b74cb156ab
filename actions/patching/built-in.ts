import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { UserError } from "../formats/errors.ts";
import { sha256 } from "../host/hash.ts";
import { productPath } from "../host/product.ts";
import type { Draft } from "./draft.ts";
import type { Patch } from "./patch.ts";

const anchor = z.strictObject({
  /** For messages. */
  what: z.string(),
  pattern: z.string().transform((source) => new RegExp(source, "m")),
});

/** An insertion of whole lines, placed by what surrounds it and not by line numbers. */
const editSchema = z.strictObject({
  description: z.string(),
  file: z.string(),
  /** The part of the file that the other patterns search. Default: all of it. */
  within: anchor.optional(),
  /** What must be there for the edit to make sense. */
  requires: z.array(anchor).default([]),
  /** The lines go after the line on which this match ends. */
  after: anchor,
  insert: z.array(z.string()),
  /** Recognises the same fix when somebody else made it. */
  presentWhen: anchor.shape.pattern,
});

type Edit = z.output<typeof editSchema>;

export function builtInNames(): string[] {
  return fs
    .readdirSync(productPath("patches"))
    .map((file) => path.basename(file, ".json"))
    .sort();
}

/** Keeps every offset, so that a match in the result is a place in the text. */
function blankComments(text: string): string {
  return text.replace(/\/\*[^]*?\*\/|^[ \t]*\/\/.*/gm, (comment) => comment.replace(/[^\n]/g, " "));
}

class BuiltInPatch implements Patch {
  readonly name: string;
  readonly sha256: string;
  private readonly edit: Edit;
  private readonly lines: string;

  constructor(name: string) {
    const source = fs.readFileSync(productPath("patches", `${name}.json`), "utf8");
    const data: unknown = JSON.parse(source);
    this.name = name;
    this.sha256 = sha256(JSON.stringify(data));
    this.edit = editSchema.parse(data);
    this.lines = this.edit.insert.map((line) => `${line}\n`).join("");
  }

  private readText(draft: Draft): string | undefined {
    return draft.read(this.edit.file)?.content.toString("latin1");
  }

  private writeText(draft: Draft, text: string): void {
    const executable = draft.read(this.edit.file)?.executable ?? false;
    draft.write(this.edit.file, { content: Buffer.from(text, "latin1"), executable });
  }

  /** The code that the patterns search, and its offset in the file. */
  private scope(text: string): { code: string; start: number } | undefined {
    const code = blankComments(text);
    if (!this.edit.within) return { code, start: 0 };
    const match = this.edit.within.pattern.exec(code);
    return match ? { code: match[0], start: match.index } : undefined;
  }

  private isPresent(text: string): boolean {
    return this.edit.presentWhen.test(this.scope(text)?.code ?? "");
  }

  private missing(what: string, place = ""): UserError {
    return new UserError(
      `The patch ${this.name} does not fit ${this.edit.file}: ${what} is missing${place}. Restore the file, or make the change in a diff of your own.`,
    );
  }

  files(): Promise<string[]> {
    return Promise.resolve([this.edit.file]);
  }

  undo(draft: Draft): ReturnType<Patch["undo"]> {
    const text = this.readText(draft) ?? "";
    if (!text.includes(this.lines)) return Promise.resolve(this.isPresent(text) ? "foreign" : "absent");
    this.writeText(draft, text.replace(this.lines, ""));
    return Promise.resolve("removed");
  }

  apply(draft: Draft): Promise<void> {
    const { file, within, requires, after } = this.edit;
    const text = this.readText(draft);
    if (text === undefined) {
      throw new UserError(
        `The patch ${this.name} edits ${file}, which ${draft.root} does not have. Check that this is the right board's SDK.`,
      );
    }
    if (this.isPresent(text)) return Promise.resolve();

    const scope = this.scope(text);
    if (!scope) throw this.missing(within?.what ?? "");
    const place = within && ` from ${within.what} at line ${text.slice(0, scope.start).split("\n").length}`;
    const lacking = requires.find(({ pattern }) => !pattern.test(scope.code));
    const match = after.pattern.exec(scope.code);
    if (lacking || !match) throw this.missing((lacking ?? after).what, place);

    const offset = blankComments(text).indexOf("\n", scope.start + match.index + match[0].length) + 1;
    const patched = text.slice(0, offset) + this.lines + text.slice(offset);
    if (offset === 0 || !this.isPresent(patched))
      throw this.missing(`a line break after ${after.what}`, place);
    this.writeText(draft, patched);
    return Promise.resolve();
  }
}

export function builtInPatch(name: string): Patch {
  return new BuiltInPatch(name);
}
