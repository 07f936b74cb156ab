import fs from "node:fs";
import path from "node:path";

/** The files and folders that compiler flags name, as in `-I/x`, `-Wl,-T,/x.ld`, `@/x` or `-DNAME="/x.h"`. */
export function pathsNamedBy(flags: readonly string[], base: string): string[] {
  const words = flags.flatMap((flag) => {
    const operand = flag.replace(/^(-+[a-zA-Z]+[= ]?|@)/, "");
    return [operand, ...flag.split(/[,=;"]/).flatMap((word) => [word, word.replace(/^-[a-zA-Z]/, "")])];
  });
  const paths = words.filter((word) => /[\\/]/.test(word)).map((word) => path.resolve(base, word));
  return [...new Set(paths)].filter((each) => path.dirname(each) !== each && fs.existsSync(each));
}
