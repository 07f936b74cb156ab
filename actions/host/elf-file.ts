import { Elf, MAX_ELF_BYTES } from "../formats/elf.ts";
import { displayPath, readUserFile } from "./files.ts";

export function readElf(file: string): Elf {
  return new Elf(readUserFile(file, "ELF file", MAX_ELF_BYTES), displayPath(file));
}
