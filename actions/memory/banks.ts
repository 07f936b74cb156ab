import { type Memory, memoryHolding, readBoardRules, unaliased } from "../boards/board-rules.ts";
import type { Board } from "../boards/boards.ts";
import { loadedSegments, writtenByLinux } from "../boards/linux-loader.ts";
import type { Elf } from "../formats/elf.ts";
import { UserError } from "../formats/errors.ts";
import type { MemoryRegion } from "../formats/map/linker-map.ts";
import { contains, type Range } from "../formats/ranges.ts";
import { unknownName } from "../formats/suggest.ts";
import type { MemorySettings } from "../settings/memory.ts";
import type { Bank, Region } from "./usage.ts";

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

function usualAddress(memory: readonly Memory[], address: number): number {
  return unaliased(memory, { address, size: 0 }).address;
}

/** A project has its own names for the board's memory, and may use its secure addresses. */
function bankOf(board: Board, memory: readonly Memory[], region: Region): string | undefined {
  const rangeOf = ({ origin, length }: MemoryRegion): Range => ({
    address: usualAddress(memory, origin),
    size: length,
  });
  const memoryAt = ({ origin }: MemoryRegion): string | undefined =>
    memoryHolding(memory, { address: origin, size: 1 })?.name;
  const holding = (size: number): MemoryRegion | undefined =>
    board.regions.find((each) => contains(rangeOf(each), { address: region.origin, size }));
  const bankWith = (name: string | undefined): string | undefined =>
    Object.keys(board.banks).find((bank) => name !== undefined && board.banks[bank]?.includes(name));

  const place = memoryAt(region);
  const namesake = board.regions.find(({ name }) => name === region.name);
  if (place === undefined || (namesake && memoryAt(namesake) === place))
    return bankWith(namesake ? namesake.name : (holding(1) ?? region).name);
  const around = holding(Math.max(1, region.length));
  if (around) return bankWith(around.name);
  return Object.hasOwn(board.banks, place) ? place : bankWith((holding(1) ?? region).name);
}

function boardBanks(board: Board, memory: readonly Memory[], regions: Region[]): [string, Region[]][] {
  return Object.keys(board.banks)
    .map((name): [string, Region[]] => [
      name,
      regions.filter((region) => bankOf(board, memory, region) === name),
    ])
    .filter(
      ([name, members]) =>
        members.length > 0 && !regions.some((region) => region.name === name && !members.includes(region)),
    );
}

function loaderReach(members: Region[], segments: Range[]): number {
  const start = Math.min(...members.map(({ origin }) => origin));
  const end = Math.max(...members.map(({ origin, length, used }) => origin + Math.max(length, used)));
  return segments
    .filter(({ address }) => address >= start)
    .sort((a, b) => a.address - b.address)
    .reduce(
      (reach, { address, size }) =>
        address < end || address <= start + reach ? Math.max(reach, address + size - start) : reach,
      0,
    );
}

export function findBanks(
  { board, bank: declared = [] }: Partial<Pick<MemorySettings, "board" | "bank">>,
  listed: Region[],
  elf: Elf | undefined,
  warnings: string[],
): Bank[] {
  const { memory = [], remoteproc } = board ? readBoardRules(board) : {};
  // At their usual addresses, two views of one memory are counted once.
  const regions = listed.map((region) => ({ ...region, origin: usualAddress(memory, region.origin) }));
  const banks = new Map(board && boardBanks(board, memory, regions));
  const ofBoard = [...banks.keys()];
  for (const { name, regions: names } of declared) {
    const replaced = ofBoard.find((each) => each.toLowerCase() === name.toLowerCase());
    if (replaced) warnings.push(`The bank ${name} that "bank" declares replaces the board's own.`);
    banks.set(replaced ?? name, [...new Set(names.map((each) => findNamed(regions, each, "region")))]);
  }
  const segments =
    remoteproc &&
    elf &&
    loadedSegments(elf)
      .map(writtenByLinux)
      .map(({ address, size }) => ({ address: usualAddress(memory, address), size }));
  return [...banks].map(([name, members]) => ({
    name,
    length: covered(members, ({ length }) => length),
    used: usedBy(members),
    loadImage: members.reduce((sum, region) => sum + region.loadImage, 0),
    regions: members.map((region) => region.name),
    ...(segments && { loaderReach: loaderReach(members, segments) }),
  }));
}
