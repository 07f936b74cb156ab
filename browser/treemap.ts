import { hierarchy, treemap } from "d3-hierarchy";
import { formatBytes, formatGrowth } from "../actions/formats/units.ts";
import { byId, element, hueOf } from "./dom.ts";
import { explain, type Sized } from "./symbols.ts";

export interface View {
  path: string[];
  showsChange: boolean;
  zoomTo(path: string[]): void;
}

export interface Branch extends Sized {
  weight: number;
  parts: Map<string, Branch>;
}

type Box = Record<"left" | "top" | "width" | "height", number>;

const HEADER_PIXELS = 18;

export function weigh({ size, growth }: Sized, view: View): number {
  return view.showsChange ? Math.abs(growth) : size;
}

export function buildTree(symbols: readonly Sized[], view: View): Branch {
  const branch = (path: string[]): Branch => ({
    path,
    member: "",
    size: 0,
    growth: 0,
    weight: 0,
    parts: new Map(),
  });
  const root = branch(view.path);
  for (const symbol of symbols) {
    let node = root;
    for (let depth = view.path.length; ; depth++) {
      node.size += symbol.size;
      node.growth += symbol.growth;
      node.weight += weigh(symbol, view);
      if (depth >= symbol.path.length - 1) node.member = symbol.member;
      const name = symbol.path[depth];
      if (name === undefined) break;
      const part = node.parts.get(name) ?? branch(symbol.path.slice(0, depth + 1));
      node.parts.set(name, part);
      node = part;
    }
  }
  return root;
}

/** A file in the only library of its group needs no frame for that library. */
function skipSingles(node: Branch): Branch[] {
  const parts = [...node.parts.values()];
  const [only] = parts;
  return parts.length === 1 && only?.parts.size && node.path.length > 1 ? skipSingles(only) : parts;
}

/** A tile has room for a C++ name's last part at best: `init`, not `executorch::runtime::Method::init(...)`. */
function lastPart(name: string): string {
  const plain = name.slice(0, 500).replaceAll("(anonymous namespace)::", "");
  const [head = ""] = plain.split(/[<(]/);
  return head.includes("::") ? head.slice(head.lastIndexOf("::") + 2) : plain;
}

function captionOf(name: string, figure: string, isFrame: boolean, { width, height }: Box): string[] {
  if (width < 34 || height < 16) return [];
  if (isFrame) return [`${name} · ${figure}`];
  return height < 34 ? [lastPart(name)] : [lastPart(name), figure];
}

function makeTile(node: Branch, isFrame: boolean, box: Box, view: View): HTMLElement {
  const figure = view.showsChange
    ? formatGrowth(node.growth)
    : formatBytes(node.size) + (node.growth ? ` (${formatGrowth(node.growth)})` : "");
  const name = node.path.at(-1) ?? "";
  const lines = captionOf(name, figure, isFrame, box);
  const tile = element("button", "tile", ...lines.map((line) => element("span", "", line)));
  tile.classList.toggle("frame", isFrame);
  tile.classList.toggle("area", isFrame && node.path.length === 1);
  tile.classList.toggle("changed", !isFrame && !view.showsChange && node.growth > 0);
  const isGrey = view.showsChange ? node.growth === 0 : node.path[1] === "Padding";
  tile.style.setProperty("--hue", view.showsChange ? (node.growth > 0 ? "5" : "135") : hueOf(node.path[1]));
  tile.style.setProperty("--saturation", isGrey ? "0%" : "55%");
  for (const [side, pixels] of Object.entries(box)) tile.style.setProperty(side, `${pixels}px`);
  tile.tabIndex = lines.length > 0 ? 0 : -1;
  tile.setAttribute("aria-label", `${name}, ${figure}`);
  tile.onmouseenter = tile.onfocus = () => {
    byId("detail").textContent = `${node.path.join(" › ")}: ${figure}\n${explain(node.member)}`;
  };
  tile.onclick = () => {
    view.zoomTo(node.parts.size > 0 ? node.path : node.path.slice(0, -1));
  };
  return tile;
}

/** Lays out one level at a time, and goes deeper only where there is room to read it. */
export function tilesOf(parent: Branch, room: Box, view: View): HTMLElement[] {
  const parts = skipSingles(parent).sort((a, b) => b.weight - a.weight);
  const level = hierarchy(parent, (node) => (node === parent ? parts : undefined));
  const { children = [] } = treemap<Branch>()
    .size([room.width, room.height])
    .paddingInner(parent.path.length < 2 ? 2 : 1)
    .round(true)(level.sum((node) => (node === parent ? 0 : node.weight)));
  return children.flatMap(({ data: node, x0, y0, x1, y1 }) => {
    const box = { left: room.left + x0, top: room.top + y0, width: x1 - x0, height: y1 - y0 };
    if (box.width < 1 || box.height < 1) return [];
    const isFrame = node.parts.size > 0 && box.width > 110 && box.height > 76;
    const inner = {
      left: box.left + 2,
      top: box.top + HEADER_PIXELS,
      width: box.width - 4,
      height: box.height - HEADER_PIXELS - 2,
    };
    return [makeTile(node, isFrame, box, view), ...(isFrame ? tilesOf(node, inner, view) : [])];
  });
}
