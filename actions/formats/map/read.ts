import { UserError } from "../errors.ts";
import { decodeText } from "../text.ts";
import { findDefaultRegion, readGnuMap } from "./gnu.ts";
import type { LinkerMap } from "./linker-map.ts";
import { LLD_HEADING, readLldMap } from "./lld.ts";

export const MAX_MAP_BYTES = 128 * 1024 ** 2;

const MAKE_ONE = "Link with -Wl,-Map=firmware.map and name that file.";
const SUPPORTED = "Only the maps of GNU ld and LLVM lld can be read.";

/** What else people name as a map, by how it starts. */
const OTHER_FILES: [RegExp, string][] = [
  [/^\s*$/, `is empty. ${MAKE_ONE}`],
  [/^.ELF/, `is an ELF file. Give it as "elf", and the linker's map as "map".`],
  [/^version https:\/\/git-lfs/, 'is a Git LFS pointer. Run "git lfs pull".'],
  [
    /^[\s)\]}']{0,20}\{[^]*"(mappings|sources|sourceRoot)"\s*:/,
    `is a JavaScript or CSS source map. ${MAKE_ONE}`,
  ],
  [/^\s*\{/, `is JSON, not a linker map. ${MAKE_ONE}`],
  [
    /armlink|^Section Cross References|Memory Map of the image|^Image component sizes/m,
    `is a Keil (armlink) map. ${SUPPORTED}`,
  ],
  [/(BL51|LX51|L166|L251) .{0,20}LINKER/, `is a Keil map. ${SUPPORTED}`],
  [/IAR (ELF|Universal) Linker|IAR Systems|\*\*\* PLACEMENT SUMMARY/, `is an IAR map. ${SUPPORTED}`],
  [/SEGGER .{0,20}Linker|\*\*\* +LINK INFORMATION/, `is a SEGGER linker's map. ${SUPPORTED}`],
  [/Linker (PC|Unix) v\d|^ENTRY POINT SYMBOL:/m, `is a TI linker's map. ${SUPPORTED}`],
  [/^# Path: .*\s# Arch: /s, `is a map of Apple's linker. ${SUPPORTED}`],
  [/Preferred load address is/, `is a map of Microsoft's linker. ${SUPPORTED}`],
  [/^Archive member included because of file[^]*^Memory map/m, `is a map of the gold linker. ${SUPPORTED}`],
  [
    /^Address +Size +Align +Out +In +Symbol/,
    "is from lld 6 or older, which prints no load addresses. Link with a newer lld.",
  ],
  [/^[ \t]*(MEMORY|SECTIONS)\s*\{/m, `is a linker script. ${MAKE_ONE}`],
  [/^Memory region +Used Size/m, `is the table of --print-memory-usage. ${MAKE_ONE}`],
];

const STARTS_AS_GNU =
  /^(Archive member|Discarded input|Allocating common|Memory Configuration)|\.a\(.{1,200}\.o(bj)?\)\r?$|^ \.\S+ +0x0+ +0x/m;

/** A last line without its line break must at least end as whole lines do. */
function endsInsideLine(text: string): boolean {
  return !/(\n\s*|\)|\.o|\.obj|stubs|\n\*\(.*)$/.test(text.slice(-200).replace(/[ \r]+$/, ""));
}

/** Reads a map of GNU ld or LLVM lld, and refuses anything else by name. */
export function readMap(bytes: Uint8Array, label: string): LinkerMap {
  const refuse = (cause: string): UserError => new UserError(`${label} ${cause}`);
  let text = decodeText(bytes);
  if (!text.includes("\n")) text = text.replaceAll("\r", "\n");
  if (text.startsWith("<<<<<<< ") || text.includes("\n<<<<<<< ") || text.includes("\n>>>>>>> "))
    throw refuse("has merge conflict markers. Link again to get a clean map.");

  const start = text.slice(0, 8192);
  const isLld = LLD_HEADING.test(start);
  const defaultRow = isLld ? -1 : findDefaultRegion(text);
  if (!isLld && defaultRow < 0) {
    const cause = OTHER_FILES.find(([pattern]) => pattern.test(start))?.[1];
    if (cause || !STARTS_AS_GNU.test(start))
      throw refuse(cause ?? `is not a linker map. ${SUPPORTED} ${MAKE_ONE}`);
  }
  const map = isLld ? readLldMap(text) : defaultRow < 0 ? undefined : readGnuMap(text, defaultRow);
  if (!map || endsInsideLine(text)) {
    throw refuse(
      "is truncated: the linker stopped before it had written the whole map, or the copy is incomplete. Link again.",
    );
  }
  return map;
}
