// The script of memory.html.
import { formatBytes, formatGrowth, groupDigits } from "../actions/formats/units.ts";
import { byId, direction, element, hueOf } from "./dom.ts";
import { drawFigures, drawProfile } from "./figures.ts";
import { drawHistory } from "./history.ts";
import { drawStacks } from "./stacks.ts";
import { drawMemoryMap } from "./memory-map.ts";
import { data, type Sized, symbols } from "./symbols.ts";
import { buildTree, tilesOf, weigh } from "./treemap.ts";

const MOST_ROWS = 200;
const view = { path: [] as string[], search: "", showsChange: false, zoomTo };

function show(changes: Partial<typeof view>): void {
  Object.assign(view, changes);
  draw();
}

function zoomTo(path: string[]): void {
  show({ path });
}

function drawPath(): void {
  const crumbs = ["All memory", ...view.path].flatMap((name, depth) => {
    const crumb = element("button", "", name);
    crumb.onclick = () => {
      zoomTo(view.path.slice(0, depth));
    };
    return depth === 0 ? [crumb] : [" › ", crumb];
  });
  byId("path").replaceChildren(...crumbs);
}

function drawTable(shown: Sized[], total: Sized): void {
  const rows = shown
    .sort((a, b) => weigh(b, view) - weigh(a, view))
    .slice(0, MOST_ROWS)
    .map(({ path, size, growth }) =>
      element(
        "tr",
        "",
        element("td", "", path.at(-1)),
        element("td", "faint", path.slice(0, -1).join(" › ")),
        element("td", "number", size > 0 ? formatBytes(size) : "removed"),
        data.baseline && element("td", `number ${direction(growth)}`, growth !== 0 && formatGrowth(growth)),
      ),
    );
  byId("rows").replaceChildren(...rows);
  const count = `${groupDigits(shown.length)} ${shown.length === 1 ? "symbol" : "symbols"}`;
  const figure = view.showsChange ? formatGrowth(total.growth) : formatBytes(total.size);
  const cut = shown.length > MOST_ROWS ? `; the largest ${MOST_ROWS} are listed` : "";
  byId("count").textContent = `${count}, ${figure}${cut}`;
}

function draw(): void {
  const words = view.search.toLowerCase().split(/\s+/);
  const matching = symbols.filter(
    (symbol) =>
      view.path.every((name, depth) => symbol.path[depth] === name) &&
      words.every((word) => symbol.text.includes(word)),
  );
  // Symbols without a tile, such as removed ones, still count in the totals.
  const root = buildTree(matching, view);
  const shown = matching.filter((symbol) => weigh(symbol, view) > 0);
  const { clientWidth: width, clientHeight: height } = byId("treemap");
  const tiles = document.createDocumentFragment();
  for (const tile of tilesOf(root, { left: 0, top: 0, width, height }, view)) tiles.append(tile);
  byId("treemap").replaceChildren(
    shown.length > 0 ? tiles : view.search ? "Nothing here matches." : "Nothing here changed.",
  );
  byId("detail").textContent =
    `Click a tile to zoom in. Escape zooms out.${data.baseline && !view.showsChange ? " A red corner marks what grew." : ""}`;
  byId("show-size").ariaPressed = String(!view.showsChange);
  byId("show-change").ariaPressed = String(view.showsChange);
  drawPath();
  drawTable(shown, root);
}

// Groups take their hues first, so that the largest are furthest apart.
for (const { path } of symbols) hueOf(path[1]);
if (data.baseline)
  byId("baseline").textContent = `Compared with ${data.baseline.name}. ${data.baseline.note ?? ""}`;
byId("modes").hidden = byId("change-heading").hidden = !data.baseline;
for (const { kind, text } of data.notes)
  byId("notes").append(element("li", kind, element("b", "", kind), text));
byId("search").oninput = ({ target }) => {
  show({ search: (target as HTMLInputElement).value });
};
for (const mode of ["size", "change"]) {
  byId(`show-${mode}`).onclick = () => {
    show({ showsChange: mode === "change" });
  };
}
window.onkeydown = ({ key }) => {
  if (key === "Escape") zoomTo(view.path.slice(0, -1));
};
window.onresize = draw;
drawFigures();
drawProfile();
drawStacks(data.stacks);
drawHistory();
drawMemoryMap(zoomTo);
draw();
