import fs from "node:fs";
import path from "node:path";
import { UserError } from "../formats/errors.ts";
import { withEndingsOf, withLf } from "./line-endings.ts";

export interface FileState {
  content: Buffer;
  executable: boolean;
}

export interface Change {
  /** Relative to the tree, with "/". */
  name: string;
  before: FileState | undefined;
  after: FileState | undefined;
}

export function isSameState(a: FileState | undefined, b: FileState | undefined): boolean {
  return a && b ? a.executable === b.executable && a.content.equals(b.content) : a === b;
}

export function readState(file: string): FileState | undefined {
  if (!fs.existsSync(file)) return undefined;
  const stats = fs.statSync(file);
  if (!stats.isFile()) throw new UserError(`${file} is a folder, and a patch takes it for a file.`);
  return { content: fs.readFileSync(file), executable: (stats.mode & 0o100) !== 0 };
}

/** The place of `name` in a tree. It is refused if its spelling or a link could lead elsewhere. */
export function resolveInside(root: string, name: string): string {
  const parts = name.split("/");
  if (parts.some((part) => /^(\.{0,2}|\.git)$|[\\:]/i.test(part)))
    throw new UserError(
      `A patch names ${name}, which is not a plain path inside ${root}. Correct the patch.`,
    );
  let file = root;
  for (const part of parts) {
    file = path.join(file, part);
    if (!fs.existsSync(path.dirname(file)) || !fs.statSync(path.dirname(file)).isDirectory()) continue;
    if (fs.lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink())
      throw new UserError(`A patch names ${name}, but ${file} is a symbolic link. Patch the real file.`);
  }
  return file;
}

/** A tree with changes that are held in memory. Its text has LF endings, whatever the disk has. */
export class Draft {
  readonly root: string;
  private readonly edited = new Map<string, FileState | undefined>();

  constructor(root: string) {
    this.root = root;
  }

  read(name: string): FileState | undefined {
    if (this.edited.has(name)) return this.edited.get(name);
    const state = readState(resolveInside(this.root, name));
    return state && { ...state, content: withLf(state.content) };
  }

  /** `undefined` deletes the file. */
  write(name: string, state: FileState | undefined): void {
    this.edited.set(name, state);
  }

  /** How the draft differs from the disk. */
  changes(): Change[] {
    return [...this.edited]
      .map(([name, state]) => {
        const before = readState(resolveInside(this.root, name));
        if (!before || !state) return { name, before, after: state };
        const isUntouched = withLf(before.content).equals(state.content);
        const content = isUntouched ? before.content : withEndingsOf(before.content, state.content);
        return { name, before, after: { ...state, content } };
      })
      .filter(({ before, after }) => !isSameState(before, after));
  }
}
