import fs from "node:fs";
import path from "node:path";
import { UserError } from "../formats/errors.ts";
import { decodeText } from "../formats/text.ts";
import { displayPath, readUserFile } from "../host/files.ts";
import { sha256 } from "../host/hash.ts";
import type { Draft } from "./draft.ts";
import { type Attempt, namesIn, tryDiff } from "./git-apply.ts";
import type { Patch } from "./patch.ts";

const MAX_DIFF_BYTES = 32 * 1024 * 1024;
const MAIL_START = /^(?=From [\da-f]{40} )/m;
const HAS_CHANGES = /^(diff --git |--- .*\n\+\+\+ )/m;

/** One way to read a diff's paths: leading folders to drop, and the folder of the tree that they start from. */
interface Placement {
  strip: number;
  folder: string;
  names: string[];
}

/** The SDK is many repositories, and a diff made in one has paths that start there. */
function repositoryFolders(root: string): string[] {
  const below = (folder: string): string[] =>
    fs.existsSync(path.join(root, folder))
      ? fs
          .readdirSync(path.join(root, folder), { withFileTypes: true })
          .filter((entry) => entry.isDirectory() && !entry.name.startsWith("."))
          .map((entry) => `${folder}/${entry.name}`)
      : [];
  const nested = ["middleware", "rtos"].flatMap(below).flatMap((folder) => [folder, ...below(folder)]);
  return ["examples", "components", "arch/arm/CMSIS", ...below("devices"), ...nested];
}

class DiffPatch implements Patch {
  readonly name: string;
  readonly sha256: string;
  private readonly diff: Buffer;
  /** How many leading folders its paths may have that the tree lacks. */
  private readonly strips: number[];
  private readonly listings = new Map<number, ReturnType<typeof namesIn>>();

  constructor(name: string, text: string) {
    this.name = name;
    this.diff = Buffer.from(text, "latin1");
    this.strips = /^(diff --git "?[a-z]\/|--- "?a\/|\+\+\+ "?b\/)/m.test(text) ? [1] : [0, 1];
    // A mail's date and message change no byte of the result.
    this.sha256 = sha256(text.slice(text.search(HAS_CHANGES)).replace(/\n-- \n[^\n]*\n*$/, "\n"));
  }

  private names(strip: number): ReturnType<typeof namesIn> {
    const listing = this.listings.get(strip) ?? namesIn(this.diff, strip);
    this.listings.set(strip, listing);
    return listing;
  }

  async files(): Promise<string[]> {
    const listings = await Promise.all(this.strips.map((strip) => this.names(strip)));
    return listings.flatMap((names) => ("complaint" in names ? [] : names));
  }

  /** The placements under which the most of the diff's files exist. */
  private async placements(draft: Draft): Promise<Placement[]> {
    const all: Placement[] = [];
    let complaint = "";
    for (const strip of this.strips) {
      const names = await this.names(strip);
      if ("complaint" in names) complaint ||= names.complaint;
      else if (names.every((name) => name.startsWith("mcuxsdk/"))) {
        all.push({
          strip: strip + 1,
          folder: ".",
          names: names.map((name) => name.slice("mcuxsdk/".length)),
        });
      } else all.push(...[".", ...repositoryFolders(draft.root)].map((folder) => ({ strip, folder, names })));
    }
    if (all.length === 0)
      throw new UserError(`The patch ${this.name} is damaged: ${complaint}. Make it again.`);

    // An absolute path is only ever a prefix to strip.
    const plain = all.filter(({ names }) => !names.some((name) => name.startsWith("/")));
    const found = plain.map(
      ({ folder, names }) => names.filter((name) => draft.read(place(folder, name))).length,
    );
    const most = Math.max(...found);
    return most > 0 ? plain.filter((_, index) => found[index] === most) : all.slice(0, 1);
  }

  private attempt(draft: Draft, { strip, folder, names }: Placement, reverse: boolean): Promise<Attempt> {
    const files = new Map(names.map((name) => [name, draft.read(place(folder, name))]));
    return tryDiff(this.diff, files, strip, reverse);
  }

  async undo(draft: Draft): ReturnType<Patch["undo"]> {
    for (const placement of await this.placements(draft)) {
      const [backward, forward] = await Promise.all([
        this.attempt(draft, placement, true),
        this.attempt(draft, placement, false),
      ]);
      // In a file with look-alike passages both directions fit. The one nearer to the stated lines is meant.
      if ("files" in forward && !("files" in backward && backward.drift <= forward.drift)) return "absent";
      if ("complaint" in backward) continue;
      for (const [name, state] of backward.files) draft.write(place(placement.folder, name), state);
      return "removed";
    }
    return "absent";
  }

  async apply(draft: Draft): Promise<void> {
    let conflict = "";
    for (const placement of await this.placements(draft)) {
      const result = await this.attempt(draft, placement, false);
      if ("files" in result) {
        for (const [name, state] of result.files) draft.write(place(placement.folder, name), state);
        return;
      }
      conflict ||= `${path.join(draft.root, placement.folder)}: ${result.complaint}`;
    }
    throw new UserError(`The patch ${this.name} does not fit ${conflict}. Make it again from this version.`);
  }
}

/** Unlike path.join, it leaves ".." in for the draft to refuse. */
function place(folder: string, name: string): string {
  const plain = name.replace(/^\.\//, "");
  return folder === "." ? plain : `${folder}/${plain}`;
}

/** PowerShell's ">" writes UTF-16, and Git on Windows checks a diff out with CRLF. */
function readDiffText(file: string): string {
  const bytes = readUserFile(file, "patch", MAX_DIFF_BYTES);
  const isMarked = /^(fffe|feff|efbbbf)/.test(bytes.subarray(0, 3).toString("hex"));
  const text = (isMarked ? Buffer.from(decodeText(bytes)) : bytes).toString("latin1").replace(/\r+\n/g, "\n");
  return text.endsWith("\n") ? text : `${text}\n`;
}

/** The patches in a file: one for a plain diff, and one for each commit in `git format-patch` output. */
export function readDiffs(file: string): Patch[] {
  const text = readDiffText(file);
  const parts = text.split(MAIL_START).filter((part) => HAS_CHANGES.test(part));
  if (parts.length === 0 && !/^Subject: \[.*\b0+\/\d+\]/m.test(text))
    throw new UserError(`${displayPath(file)} is not a unified diff. Make one with "git diff" or "diff -u".`);
  if (/^((new|old|deleted) (file )?mode|index \S+) 1[26]0000$/m.test(text))
    throw new UserError(
      `The patch ${displayPath(file)} changes a symbolic link or a submodule. Patch only files.`,
    );
  const name = path.basename(file);
  return parts.map((part, index) => new DiffPatch(parts.length > 1 ? `${name} (${index + 1})` : name, part));
}
