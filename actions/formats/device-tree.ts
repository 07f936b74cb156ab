// What a board's device tree must say for the firmware's areas to be safe from Linux.
import { endOf, type NamedRange, overlaps, type Range, without } from "./ranges.ts";
import { roundUp } from "./units.ts";

/** A child of /reserved-memory. */
type Reserved = NamedRange & { noMap: boolean };

interface Tree {
  reserved: readonly Reserved[];
  /** Of an address and a size. Null when the tree has no /reserved-memory. */
  cells: readonly [number, number] | null;
}

/** The largest page of an arm64 kernel. */
const PAGE = 0x10000;

function regProperty({ address, size }: Range, [addressCells, sizeCells]: readonly [number, number]): string {
  const cells = (value: number, count: number): string => `${"0 ".repeat(count - 1)}0x${value.toString(16)}`;
  return `reg = <${cells(address, addressCells)} ${cells(size, sizeCells)}>;`;
}

function block(opening: string, lines: readonly string[]): string[] {
  return [`${opening} {`, ...lines.map((line) => `\t${line}`), "};"];
}

/** The areas of which Linux may use some part. */
export function unreserved<Area extends Range>(
  areas: readonly Area[],
  reserved: readonly Reserved[],
): Area[] {
  const unmapped = reserved.filter(({ noMap }) => noMap);
  return areas.filter((area) => without(area, unmapped).length > 0);
}

/** What to add to the end of the board's device tree so that all of `areas` is no-map. */
export function deviceTreeFragment(areas: readonly NamedRange[], { reserved, cells }: Tree): string {
  const shared = reserved.filter((region) => !region.noMap && areas.some((area) => overlaps(area, region)));
  const edits = [...new Set(shared.map(({ name }) => name))].flatMap((name) =>
    block(`&{/reserved-memory/${name}}`, ["/delete-property/ reusable;", "no-map;"]),
  );
  const added: NamedRange[] = [];
  for (const area of areas) {
    const address = area.address - (area.address % PAGE);
    const pages = { address, size: roundUp(endOf(area) - address, PAGE) };
    added.push(...without(pages, [...reserved, ...added]).map((gap) => ({ ...gap, name: area.name })));
  }
  // The tree may have a disabled node of the same name.
  const nodes = added.flatMap((node) =>
    block(`${node.name}@${node.address.toString(16)}`, [
      regProperty(node, cells ?? [2, 2]),
      "no-map;",
      'status = "okay";',
    ]),
  );
  const parent = cells
    ? block("&{/reserved-memory}", nodes)
    : block(
        "/",
        block("reserved-memory", ["#address-cells = <2>;", "#size-cells = <2>;", "ranges;", ...nodes]),
      );
  return [...edits, ...(nodes.length > 0 ? parent : [])].join("\n");
}
