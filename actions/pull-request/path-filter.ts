import { parse } from "yaml";
import * as z from "zod";

const patterns = z.union([z.string().transform((one) => [one]), z.array(z.string())]).optional();
const workflowSchema = z.object({
  on: z.object({ push: z.object({ paths: patterns, "paths-ignore": patterns }) }),
});

/** GitHub's patterns are not globs: "?", "+" and "[]" mean what they do in a regular expression. */
function toRegExp(pattern: string): RegExp {
  const special: Record<string, string> = { "**/": "(?:.*/)?", "**": ".*", "*": "[^/]*" };
  return new RegExp(
    `^${pattern.replace(/\\.|\*\*\/|\*\*?|[.^$(){}|]/g, (token) => special[token] ?? `\\${token.slice(-1)}`)}$`,
    "s",
  );
}

/** The last pattern that matches decides, and "!" takes a file out again. */
function isListed(file: string, list: readonly string[]): boolean {
  return (
    list.findLast((pattern) => toRegExp(pattern.replace(/^!/, "")).test(file))?.startsWith("!") === false
  );
}

/** Whether the workflow's own filter says that a push of these files does not concern it. */
export function ignoresFiles(workflow: string, files: readonly string[]): boolean {
  try {
    const { paths, "paths-ignore": ignored } = workflowSchema.parse(parse(workflow)).on.push;
    return files.every((file) => (paths ? !isListed(file, paths) : isListed(file, ignored ?? [])));
  } catch {
    return false;
  }
}
