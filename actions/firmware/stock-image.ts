// What a firmware needs of Linux, against the device trees that the board is sold with.
import { type Board, boardPath } from "../boards/boards.ts";
import { DESCRIPTOR_SECTION, fixedAreas, parseDescriptor } from "../formats/descriptor.ts";
import { deviceTreeFragment, unreserved } from "../formats/device-tree.ts";
import type { Elf } from "../formats/elf.ts";
import { describeRange, type NamedRange } from "../formats/ranges.ts";
import { formatRoundedBytes } from "../formats/units.ts";
import type { Model } from "../model/load.ts";
import { usualAreas } from "./layout.ts";
import { readPort } from "./port.ts";

export const DEVICE_TREE_FOLDER = "device-tree";

/** Other firmware does not say what it uses. With a model that it does not hold, it is taken to use what ours does. */
export function usedAreas(board: Board, elf: Elf, models: readonly Model[]): NamedRange[] {
  const section = elf.section(DESCRIPTOR_SECTION);
  if (section) return fixedAreas(parseDescriptor(elf.sectionBytes(section)).layout);
  const readsModel = models.some(({ bytes }) => !elf.bytes.includes(bytes));
  return readsModel ? usualAreas(board).filter(({ name }) => name !== "mailbox") : [];
}

export interface DeviceTreeChange {
  /** By their names in the output folder and the bundle. */
  files: Map<string, string>;
  /** Absent when the stock images run the firmware as they are. */
  note?: string;
}

export function deviceTreeChange(board: Board, elf: Elf, models: readonly Model[]): DeviceTreeChange {
  const trees = boardPath(board, "firmware.json") === undefined ? [] : readPort(board).stockTrees;
  const areas = trees.length > 0 ? usedAreas(board, elf, models) : [];
  const changes = trees
    .map((tree) => ({ ...tree, missing: unreserved(areas, tree.reserved) }))
    .filter(({ missing }) => missing.length > 0);
  const files = new Map(
    changes.map(({ name, reserved, missing }) => [
      `${DEVICE_TREE_FOLDER}/${name.toLowerCase()}.dtsi`,
      [
        `// Add this to the end of the ${name}'s device tree. It keeps Linux out of:`,
        ...missing.map((area) => `//   ${describeRange(area)}`),
        deviceTreeFragment(missing, { reserved, cells: [2, 2] }),
        "",
      ].join("\n"),
    ]),
  );
  if (changes.length === 0) return { files };
  const lacking = areas.filter((area) => changes.some(({ missing }) => missing.includes(area)));
  const total = formatRoundedBytes(lacking.reduce((sum, { size }) => sum + size, 0));
  const parts = lacking.map(({ name }) => name).join(", ");
  return {
    files,
    note: `A stock image does not reserve this firmware's memory (${parts}: ${total}). The change to its device tree is in ${[...files.keys()].join(" and ")}.`,
  };
}
