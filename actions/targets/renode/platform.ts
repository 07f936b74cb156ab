import fs from "node:fs";
import path from "node:path";
import { UserError } from "../../formats/errors.ts";

const USING = /^using\s+"([^"]+)"\s*$/gm;
const REMOTE_SVD = /ApplySVD\s+@https?:\S+/g;
/** Renode's default. It takes the place of a line, as an `init` block may not be empty. */
const HARMLESS = "UnhandledAccessBehaviour Report";

/**
 * Copies a platform file and those that it uses into `folder`, and returns the copy. Many of Renode's
 * download an SVD file to name registers in the log, and the copies do not.
 */
export function offlinePlatform(
  file: string,
  root: string,
  folder: string,
  copies = new Map<string, string>(),
): string {
  const known = copies.get(file);
  if (known !== undefined) return known;
  if (!fs.existsSync(file))
    throw new UserError(
      `Renode has no platform ${file}. Use Renode 1.16.1, or correct the board's run.json.`,
    );
  const copy = path.join(folder, `platform-${copies.size}.repl`);
  copies.set(file, copy);
  const text = fs
    .readFileSync(file, "utf8")
    .replace(REMOTE_SVD, HARMLESS)
    .replace(USING, (_, used: string) => {
      const source = path.resolve(used.startsWith(".") ? path.dirname(file) : root, used);
      return `using ${JSON.stringify(offlinePlatform(source, root, folder, copies))}`;
    });
  const url = /@(https?:\S+)/.exec(text.replace(/(^|\s)\/\/.*/g, ""))?.[1];
  if (url !== undefined)
    throw new UserError(`${file} would download ${url}. Point it at a file on this machine.`);
  fs.writeFileSync(copy, text);
  return copy;
}
