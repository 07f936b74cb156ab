import fs from "node:fs";
import path from "node:path";
import type { Elf } from "../formats/elf.ts";
import { UserError } from "../formats/errors.ts";
import { type LinkedSymbols, MAX_SCRIPT_BYTES } from "../formats/map/linker-script.ts";
import { readSectionRules, type SectionRule } from "../formats/map/script-sections.ts";
import { withoutComments } from "../formats/map/script-tokens.ts";
import { decodeText } from "../formats/text.ts";
import { displayPath, readUserFile } from "../host/files.ts";

const MOST_INCLUDES = 32;

export interface LinkerScript {
  label: string;
  /** With the files that it includes. */
  source: string;
  rules: Map<string, SectionRule>;
}

/** An INCLUDE is looked for beside the script and in the working folder. One that is in neither stays as it is. */
export function readLinkerScript(file: string): LinkerScript {
  const label = displayPath(file);
  let includes = 0;
  const expand = (each: string): string =>
    withoutComments(decodeText(readUserFile(each, "linker script", MAX_SCRIPT_BYTES))).replace(
      /\bINCLUDE\s+(?:"([^"\n]+)"|([^\s;]+))/g,
      (command, quoted: string | undefined, bare: string) => {
        const found = [path.dirname(each), "."]
          .map((folder) => path.resolve(folder, quoted ?? bare))
          .find(fs.existsSync);
        if (found === undefined) return command;
        if (++includes > MOST_INCLUDES)
          throw new UserError(
            `${label} includes more than ${MOST_INCLUDES} files. Check that none includes itself.`,
          );
        return `\n${expand(found)}\n`;
      },
    );
  const source = expand(file);
  return { label, source, rules: readSectionRules(source) };
}

/** Undefined without an ELF, or with a stripped one. */
export function linkedSymbols(elf: Elf | undefined): LinkedSymbols | undefined {
  return elf?.symbols.length ? (name) => elf.symbol(name)?.address : undefined;
}
