import path from "node:path";
import { closure, type SourceTree } from "./source-tree.ts";

const HELPER = /^(kernels\/(portable|quantized)|backends\/cortex_m)\/(.*\/)?(?!op_)\w+\.cpp$/;

function includedFiles(tree: SourceTree, file: string): string[] {
  const includes = tree.read(file).matchAll(/^\s*#\s*include\s*(?:<executorch\/(.+?)>|"(.+?)")/gm);
  return [...includes]
    .map(([, rooted, local = ""]) => rooted ?? path.posix.join(path.posix.dirname(file), local))
    .filter((name) => !name.startsWith("runtime/") && tree.files.includes(name));
}

/**
 * The kernels' sources and all that they lean on outside the runtime: headers, the source beside
 * each header, and helpers without a header of their own, which are named after what they define.
 */
export function kernelClosure(tree: SourceTree, sources: readonly string[]): string[] {
  const headerless = tree.matching(HELPER).filter((name) => !tree.files.includes(name.replace(/cpp$/, "h")));
  return closure(sources, (file) => {
    if (file.endsWith(".h")) {
      const beside = file.replace(/h$/, "cpp");
      return [...includedFiles(tree, file), ...(tree.files.includes(beside) ? [beside] : [])];
    }
    const code = tree.code(file).toLowerCase();
    const named = headerless.filter((name) => code.includes(`${path.posix.basename(name, ".cpp")}(`));
    return [...includedFiles(tree, file), ...named];
  });
}

/** The CMSIS-NN sources that define what `callers` uses, directly or not. */
export function cmsisNnClosure(cmsis: SourceTree, callers: string): string[] {
  const definers = new Map<string, string>();
  for (const file of cmsis.matching(/^Source\/.*\.c$/)) {
    const definitions = cmsis
      .code(file)
      .matchAll(/^(?!static|#)(?:\w[\w *]*[ *])?(\w+)(?:\([^;{]*\)\s*\{|\[\w*\]\s*=)/gm);
    for (const [, name = ""] of definitions) definers.set(name, file);
  }
  const used = (code: string): string[] =>
    (code.match(/\w+/g) ?? []).flatMap((word) => definers.get(word) ?? []);
  return closure(used(callers), (file) => used(cmsis.code(file)));
}
