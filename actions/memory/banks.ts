import type { Board } from "../boards/boards.ts";
import type { Elf } from "../formats/elf.ts";
import { UserError } from "../formats/errors.ts";
import { unknownName } from "../formats/suggest.ts";
import type { MemorySettings } from "../settings/memory.ts";
import type { Bank, Region } from "./report.ts";

/** Finds a name as typed: exactly, or else in any letter case. `others` are also valid where it was typed. */
export function findNamed<Named extends { name: string }>(
  all: Named[],
  name: string,
  kind: string,
  others: readonly string[] = [],
): Named {
  const found =
    all.find((each) => each.name === name) ??
    all.find((each) => each.name.toLowerCase() === name.toLowerCase());
  if (!found) throw new UserError(unknownName(kind, name, [...all.map((each) => each.name), ...others]));
  return found;
}

/** The bytes that some regions cover, with aliased memory counted once. */
function covered(regions: Region[], sizeOf: (region: Region) => number): number {
  let top = 0;
  let bytes = 0;
  for (const region of regions.toSorted((a, b) => a.origin - b.origin)) {
    const end = region.origin + sizeOf(region);
    bytes += Math.max(0, end - Math.max(top, region.origin));
    top = Math.max(top, end);
  }
  return bytes;
}

export function usedBy(regions: Region[]): number {
  const overflow = regions.reduce((sum, { used, length }) => sum + Math.max(0, used - length), 0);
  return covered(regions, ({ used, length }) => Math.min(used, length)) + overflow;
}

/** A project with its own names for the board's memory still gets the board's banks, by address. */
function boardBanks(board: Board, regions: Region[]): { name: string; members: Region[] }[] {
  const nameOnBoard = ({ name, origin }: Region): string | undefined =>
    (
      board.regions.find((each) => each.name === name) ??
      board.regions.find((each) => origin >= each.origin && origin < each.origin + each.length)
    )?.name;
  return Object.entries(board.banks)
    .map(([name, names]) => ({
      name,
      members: regions.filter(
        (region) => names.includes(region.name) || names.includes(nameOnBoard(region) ?? ""),
      ),
    }))
    .filter(
      ({ name, members }) =>
        members.length > 0 && !regions.some((region) => region.name === name && !members.includes(region)),
    );
}

/** Linux's loader wants all of `p_memsz` at `p_paddr`, even the part that is only zeroed. */
function loaderReach(members: Region[], elf: Elf): number {
  const start = Math.min(...members.map(({ origin }) => origin));
  const end = Math.max(...members.map(({ origin, length, used }) => origin + Math.max(length, used)));
  return elf.segments
    .filter(({ loadable, memorySize, loadAddress }) => loadable && memorySize > 0 && loadAddress >= start)
    .sort((a, b) => a.loadAddress - b.loadAddress)
    .reduce(
      (reach, { loadAddress, memorySize }) =>
        loadAddress < end || loadAddress <= start + reach
          ? Math.max(reach, loadAddress + memorySize - start)
          : reach,
      0,
    );
}

export function findBanks(
  { board, bank }: Partial<Pick<MemorySettings, "board" | "bank">>,
  regions: Region[],
  elf: Elf | undefined,
): Bank[] {
  const declared = (bank ?? []).map(({ name, regions: names }) => ({
    name,
    members: [...new Set(names.map((each) => findNamed(regions, each, "region")))],
  }));
  const banks = new Map(
    [...(board ? boardBanks(board, regions) : []), ...declared].map(({ name, members }) => [name, members]),
  );
  return [...banks].map(([name, members]) => {
    const used = usedBy(members);
    const isLoadedByLinux = elf && board?.via.includes("remoteproc");
    const loadImage = members.reduce((sum, region) => sum + region.loadImage, 0);
    return {
      name,
      length: covered(members, ({ length }) => length),
      used,
      loadImage,
      regions: members.map((region) => region.name),
      ...(isLoadedByLinux && { loaderReach: loaderReach(members, elf) }),
    };
  });
}
