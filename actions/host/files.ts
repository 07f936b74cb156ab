import { randomBytes } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { codeOf, UserError } from "../formats/errors.ts";
import { formatRoundedBytes } from "../formats/units.ts";

function requireUserFile(file: string, what: string, maxBytes: number): void {
  const stats = fs.statSync(file, { throwIfNoEntry: false });
  if (!stats) throw new UserError(`The ${what} ${file} does not exist. Check the path.`);
  if (!stats.isFile()) throw new UserError(`The ${what} ${file} is not a file. Name the file itself.`);
  if (stats.size > maxBytes) {
    throw new UserError(
      `The ${what} ${file} is ${formatRoundedBytes(stats.size)}, and the limit is ${formatRoundedBytes(maxBytes)}. Check that it is the right file.`,
    );
  }
}

/** Reads a file that the user named. `what` is its role in messages, such as "model". */
export function readUserFile(file: string, what: string, maxBytes: number): Buffer {
  requireUserFile(file, what, maxBytes);
  return fs.readFileSync(file);
}

/** Enough of such a file to tell its kind. */
export function readUserFileHead(file: string, what: string, maxBytes: number): Buffer {
  requireUserFile(file, what, maxBytes);
  const [head, descriptor] = [Buffer.alloc(512), fs.openSync(file, "r")];
  try {
    return head.subarray(0, fs.readSync(descriptor, head));
  } finally {
    fs.closeSync(descriptor);
  }
}

/** What to write. A file that may be too large for memory is named instead. */
export type Content = string | Uint8Array | { copyOf: string };

export function isCopy(content: Content): content is { copyOf: string } {
  return typeof content === "object" && "copyOf" in content;
}

export function remove(target: string): void {
  fs.rmSync(target, { recursive: true, force: true, maxRetries: 3 });
}

/** A unique name beside `target`, so that a rename can put it in place. */
export function temporarySibling(target: string): string {
  return `${target}.tmp-${process.pid}-${randomBytes(3).toString("hex")}`;
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

/** Removes the temporary siblings that killed processes left beside `target`. */
function removeAbandonedSiblings(target: string): void {
  const prefix = `${path.basename(target)}.tmp-`;
  for (const name of fs.readdirSync(path.dirname(target))) {
    if (!name.startsWith(prefix) || isRunning(parseInt(name.slice(prefix.length)))) continue;
    try {
      remove(path.join(path.dirname(target), name));
    } catch {
      // A child of the killed process may still write there; the next run tries again.
    }
  }
}

export function writeFileAtomically(file: string, content: Content): void {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  const temporary = temporarySibling(file);
  try {
    if (isCopy(content)) fs.copyFileSync(content.copyOf, temporary, fs.constants.COPYFILE_FICLONE);
    else fs.writeFileSync(temporary, content);
    fs.renameSync(temporary, file);
  } finally {
    remove(temporary);
  }
}

/** Leaves an unchanged file's time alone, so that nothing is rebuilt for it. */
export function writeFileIfChanged(file: string, content: string | Uint8Array): void {
  if (!fs.existsSync(file) || !fs.readFileSync(file).equals(Buffer.from(content)))
    writeFileAtomically(file, content);
}

export function replaceFolder(source: string, target: string): void {
  const previous = temporarySibling(target);
  if (fs.existsSync(target)) fs.renameSync(target, previous);
  fs.renameSync(source, target);
  remove(previous);
}

/** Removes `folder` when `work` ends, or the process does. */
async function removingAfterwards<Result>(folder: string, work: () => Promise<Result>): Promise<Result> {
  const cleanUp = (): void => {
    try {
      remove(folder);
    } catch {
      // A child that is being stopped may still write there. That must not hide the result.
    }
  };
  process.setMaxListeners(0).on("exit", cleanUp);
  try {
    return await work();
  } finally {
    process.off("exit", cleanUp);
    cleanUp();
  }
}

/** Fills a temporary folder, then renames it to `target`. On failure `target` stays as it was. */
export function buildFolderAtomically<Result>(
  target: string,
  fill: (folder: string) => Promise<Result>,
): Promise<Result> {
  const temporary = temporarySibling(target);
  return removingAfterwards(temporary, async () => {
    fs.mkdirSync(temporary, { recursive: true });
    removeAbandonedSiblings(target);
    const result = await fill(temporary);
    replaceFolder(temporary, target);
    return result;
  });
}

/** A private folder that lasts as long as `work`. */
export function withScratchFolder<Result>(work: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = fs.mkdtempSync(path.join(process.env.RUNNER_TEMP || os.tmpdir(), "et-cm33-"));
  return removingAfterwards(folder, () => work(folder));
}

export function subfolders(folder: string): string[] {
  if (!fs.existsSync(folder)) return [];
  return fs
    .readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map((entry) => path.join(folder, entry.name));
}

/** Every file and link below `root`: relative, with "/", sorted. Links are not followed. */
export function listFiles(root: string): string[] {
  const files: string[] = [];
  const visit = (prefix: string): void => {
    for (const entry of fs.readdirSync(path.join(root, prefix), { withFileTypes: true })) {
      if (entry.isDirectory()) visit(`${prefix}${entry.name}/`);
      else files.push(prefix + entry.name);
    }
  };
  visit("");
  return files.sort();
}

/** Whether `target` is `folder` or lies below it, going by the names alone. */
export function isInside(folder: string, target: string): boolean {
  const relative = path.relative(folder, target);
  return relative !== ".." && !relative.startsWith(`..${path.sep}`) && !path.isAbsolute(relative);
}

/** A path for messages: relative when it is below the working folder. */
export function displayPath(file: string): string {
  return isInside(process.cwd(), file) ? path.relative(process.cwd(), file) || "." : file;
}

/** The form of a path that CMake wants on every system. */
export function forwardSlashes(file: string): string {
  return file.split(path.sep).join("/");
}
