import fs from "node:fs";
import path from "node:path";

/** Reads a fixed list of source files, each at most once. */
export class SourceTree {
  readonly root: string;
  readonly files: readonly string[];
  private readonly texts = new Map<string, string>();

  constructor(root: string, files: readonly string[]) {
    this.root = root;
    this.files = files;
  }

  matching(pattern: RegExp): string[] {
    return this.files.filter((name) => pattern.test(name));
  }

  /** Empty for a file that this tree lacks. */
  read(name: string): string {
    const text =
      this.texts.get(name) ??
      (this.files.includes(name) ? fs.readFileSync(path.join(this.root, name), "utf8") : "");
    this.texts.set(name, text);
    return text;
  }

  /** The file's text without comments, which mention functions that it never calls. */
  code(name: string): string {
    return this.read(name).replace(/"(?:[^"\\\n]|\\.)*"|\/\*[^]*?\*\/|\/\/.*/g, (match) =>
      match.startsWith('"') ? match : "",
    );
  }

  copy(names: readonly string[], target: string): void {
    for (const name of names) {
      fs.mkdirSync(path.dirname(path.join(target, name)), { recursive: true });
      // Not copyFile: a read-only source must give a copy that can be patched and removed.
      fs.writeFileSync(path.join(target, name), fs.readFileSync(path.join(this.root, name)));
    }
  }
}

/** `start` and all that `next` leads to from it, sorted. */
export function closure(start: readonly string[], next: (name: string) => readonly string[]): string[] {
  const found = new Set(start);
  for (const name of found) for (const other of next(name)) found.add(other);
  return [...found].sort();
}
