import {
  addSymbol,
  type InputSection,
  isToolSection,
  Lines,
  type LinkerMap,
  type OutputSection,
  parseHex,
} from "./linker-map.ts";
import { referencesFromCrossReferences } from "./references.ts";

export const LLD_HEADING = /^ *VMA +LMA +Size +Align +Out +In +Symbol/m;

/** The last column is indented by 0 for an output section, 8 for an input and 16 for a symbol. */
const ROW = /^ *([\da-f]+) +([\da-f]+) +([\da-f]+) +(\d+)(?: ( *)(\S.*))?$/s;
const STATEMENT = /^(\S+ ?[-+*/&|<>]{0,2}= |(PROVIDE|PROVIDE_HIDDEN|HIDDEN|ASSERT) ?\()/;
const DATA = /^(BYTE|SHORT|LONG|QUAD) ?\(/;

function readInput(text: string, address: number, size: number): InputSection {
  const split = text.lastIndexOf(":(");
  if (split < 0)
    return { kind: DATA.test(text) ? "data" : "fill", name: "", address, size, file: "", symbols: [] };
  const name = text.slice(split + 2, -1).replace(/\+0x[\da-f]+$/, "");
  const file = text.slice(0, split);
  return { kind: "section", name, address, size, file: file === "<internal>" ? "" : file, symbols: [] };
}

/** Undefined when the map is truncated. */
export function readLldMap(text: string): LinkerMap | undefined {
  const map: LinkerMap = {
    linker: "lld",
    regions: [],
    sections: [],
    objects: [],
    references: [],
    copiedSections: new Set(),
    failedAssertions: [],
    statements: [],
  };
  const lines = new Lines(text);
  let section: OutputSection | undefined;
  let input: InputSection | undefined;
  let isComplete = false;
  for (let line; (line = lines.next()) !== undefined;) {
    if (line === "Cross Reference Table") map.references = referencesFromCrossReferences(lines);
    const [, address, loadAddress, size, alignment, indent = "", name = ""] = ROW.exec(line) ?? [];
    if (address === undefined) continue;
    const isStatement = indent.length < 16 && (name === "" || STATEMENT.test(name));
    if (isStatement) map.statements.push({ text: name, dot: parseHex(address) });
    const copied = name.includes("LOADADDR") ? /LOADADDR ?\( ?([^\s()]+)/.exec(name)?.[1] : undefined;
    if (copied) map.copiedSections.add(copied);
    if (indent.length >= 16) {
      if (!input || /^(\$[atd](\.|$)|\.L)/.test(name)) continue;
      // Code addresses carry the Thumb bit; data can really be at an odd address.
      const value = parseHex(address);
      const isCode = value % 2 === 1 && !/^(\.(ro|s|t)?(data|bss)|\.noinit|COMMON)/.test(input.name);
      addSymbol(input, { name, address: isCode ? value - 1 : value, size: parseHex(size) });
    } else if (indent.length >= 8) {
      input = section && readInput(name, parseHex(address), parseHex(size));
      if (input) section?.inputs.push(input);
    } else if (!isStatement) {
      // The table of section names comes after all that is on the target, even in a stripped file.
      isComplete ||= name === ".shstrtab";
      input = section = undefined;
      if (isToolSection(name)) continue;
      section = {
        name,
        address: parseHex(address),
        loadAddress: parseHex(loadAddress),
        size: parseHex(size),
        alignment: Number(alignment),
        inputs: [],
      };
      map.sections.push(section);
    }
  }
  return isComplete ? map : undefined;
}
