import { overlaps } from "../formats/ranges.ts";
import { usedBy } from "../memory/banks.ts";
import { compareFigures } from "./figures/compare.ts";
import { baseName, itemKey, listSome, totalsBy } from "../memory/items.ts";
import { clip, type Item, type Region } from "../memory/usage.ts";
import type { Baseline, Change, MemoryReport } from "./document.ts";

/** Ever looser ideas of "the same thing": in place, in a file that moved, or moved to another file. */
const IDENTITIES: ((item: Item) => string)[] = [
  itemKey,
  (item) =>
    itemKey({
      ...item,
      library: "",
      object: baseName(item.object).replace(/(\.(c|cc|cpp|S))?\.o(bj)?$/, ""),
    }),
  (item) => itemKey(/^\((?!anonymous)/.test(item.symbol) ? item : { ...item, library: "", object: "" }),
];

function changeOf(
  { region, group, library, object, symbol, loadImage }: Item,
  before: number,
  after: number,
): Change {
  return { region, group, library, object, symbol, ...(loadImage && { loadImage }), before, after };
}

function diffItems(baseline: Item[], current: Item[]): Change[] {
  const changes: Change[] = [];
  let [gone, come] = [baseline, current];
  for (const identify of IDENTITIES) {
    const waiting = new Map<string, Item[]>();
    // Both lists are largest first, so namesakes pair up by size.
    for (const item of gone.toReversed()) {
      const key = identify(item);
      if (!waiting.get(key)?.push(item)) waiting.set(key, [item]);
    }
    const paired = new Set<Item>();
    come = come.filter((item) => {
      const earlier = waiting.get(identify(item))?.pop();
      if (earlier && earlier.size !== item.size) changes.push(changeOf(item, earlier.size, item.size));
      if (earlier) paired.add(earlier);
      return !earlier;
    });
    gone = gone.filter((item) => !paired.has(item));
  }
  return [
    ...changes,
    ...gone.map((item) => changeOf(item, item.size, 0)),
    ...come.map((item) => changeOf(item, 0, item.size)),
  ];
}

/** An ELF names statics that a map does not, so with only one ELF, only an object's total can be trusted. */
function inChangedObjects(changes: Change[]): Change[] {
  const objectOf = (change: Change): string => itemKey({ ...change, symbol: "" });
  const growth = new Map(totalsBy(changes, objectOf, ({ before, after }) => after - before));
  return changes.filter((change) => growth.get(objectOf(change)) !== 0);
}

function sharesAddresses(a: Region, b: Region | undefined): boolean {
  return (
    b !== undefined &&
    (a.origin === b.origin ||
      overlaps({ address: a.origin, size: a.length }, { address: b.origin, size: b.length }))
  );
}

/** The report with its growth and its changes against a baseline. Its checks stay as they are. */
export function compareWith(report: MemoryReport, { report: earlier, name, note }: Baseline): MemoryReport {
  const before = new Map(earlier.regions.map((region) => [region.name, region]));
  const shared = report.regions.filter((region) => before.has(region.name));
  const isOtherBoard = report.board && earlier.board && report.board !== earlier.board;
  if ((shared.length === 0 && report.regions.length > 0) || isOtherBoard) {
    const why = isOtherBoard
      ? `it is for ${clip(earlier.board ?? "", 100)}`
      : "it has none of this map's regions";
    const warning = `Not compared with ${clip(name, 200)}: ${why}.`;
    const forget = <Of>(area: Of): Of => ({ ...area, baselineUsed: undefined });
    const [regions, banks] = [report.regions.map(forget), report.banks.map(forget)];
    return {
      ...report,
      regions,
      banks,
      ...compareFigures(report, undefined),
      baseline: undefined,
      changes: [],
      warnings: [...report.warnings, warning],
    };
  }
  const changes = diffItems(earlier.items, report.items);
  const isAlike = (report.elf === undefined) === (earlier.elf === undefined);
  const moved = shared.filter(
    (region) => region.used > 0 && !sharesAddresses(region, before.get(region.name)),
  );
  const doubt = `${clip(name, 200)} has ${listSome(moved.map((region) => clip(region.name, 100)))} at other addresses. Check that it is a build for the same board.`;
  return {
    ...report,
    ...compareFigures(report, earlier),
    warnings: moved.length > 0 ? [...report.warnings, doubt] : report.warnings,
    baseline: { name: clip(name), ...(note && { note: clip(note) }) },
    regions: report.regions.map((region) => ({
      ...region,
      baselineUsed: before.get(region.name)?.used ?? 0,
    })),
    banks: report.banks.map((bank) => ({
      ...bank,
      baselineUsed:
        earlier.banks.find((each) => each.name === bank.name)?.used ??
        usedBy(bank.regions.flatMap((region) => before.get(region) ?? [])),
    })),
    changes: (isAlike ? changes : inChangedObjects(changes)).sort(
      (a, b) => Math.abs(b.after - b.before) - Math.abs(a.after - a.before),
    ),
  };
}
