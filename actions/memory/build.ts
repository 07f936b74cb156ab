import type { Elf } from "../formats/elf.ts";
import type { LinkerMap, OutputSection } from "../formats/map/linker-map.ts";
import type { LinkerScript } from "./script.ts";
import type { Traits } from "./traits.ts";

export interface Build {
  mapFile: string;
  map: LinkerMap;
  traits: Map<OutputSection, Traits>;
  elfFile?: string;
  elf?: Elf;
  script?: LinkerScript;
}
