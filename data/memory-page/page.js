/* global d3, document, window */
// Names come from the firmware, so they only ever reach the page as text nodes.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const view = { path: [], search: "", showsChange: false };
const MOST_ROWS = 200;
const HEADER = 18;

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children.filter(Boolean));
  return node;
}

const bytes = (count) => `${count.toLocaleString("en-US")} B`;
const signed = (count) => (count > 0 ? "+" : "") + bytes(count);
const hex = (address) => `0x${address.toString(16).toUpperCase().padStart(8, "0")}`;
const direction = (growth) => (growth > 0 ? "grew" : growth < 0 ? "shrank" : "");

const hues = new Map();
function hueOf(name) {
  // The golden angle keeps neighbours apart, however many there are.
  if (!hues.has(name)) hues.set(name, (212 + 137.5 * hues.size) % 360);
  return hues.get(name);
}

/** One entry a symbol, with its path from bank to name, its size and its growth. */
function readSymbols() {
  const symbols = new Map();
  const find = (row) => {
    const key = row.slice(0, 5).join();
    const [area, group, library, object] = row.slice(0, 4).map((index) => data.names[index]);
    if (!symbols.has(key)) {
      const path = [area, group, library, object, row[4]].filter(Boolean);
      const member = library && `${library}(${object})`;
      symbols.set(key, { path, member, text: path.join("\n").toLowerCase(), size: 0, growth: 0 });
    }
    return symbols.get(key);
  };
  for (const row of data.items) find(row).size += row[5];
  for (const row of data.changes) find(row).growth += row[6] - row[5];
  return [...symbols.values()];
}

const symbols = readSymbols();
for (const { path } of symbols) hueOf(path[1]);
const reasons = new Map(data.references.map((reason) => [`${reason.library}(${reason.object})`, reason]));
const weigh = ({ size, growth }) => (view.showsChange ? Math.abs(growth) : size);

function explain(member) {
  const chain = [];
  for (let at = reasons.get(member); at && chain.length < 12; at = reasons.get(at.neededBy))
    chain.unshift(`${at.neededBy || "the command line"} needs ${at.symbol}`);
  return chain.length > 0
    ? `Linked because ${chain.join(" → ")}. That brings in ${bytes(reasons.get(member).size)}.`
    : "";
}

function show(changes) {
  Object.assign(view, changes);
  draw();
}

function drawBar({ regions, limits }) {
  const bar = element("div", "bar");
  const total = regions.reduce((sum, { length, used }) => sum + Math.max(length, used), 0);
  const place = (className, start, size, title, label) => {
    const part = element("div", className, size / total > 0.03 && label);
    part.style.cssText = `left: ${(100 * start) / total}%; width: ${(100 * size) / total}%`;
    part.title = title;
    return bar.appendChild(part);
  };
  let start = 0;
  for (const { name: region, origin, length, used } of regions) {
    for (const { name, address, size, loadImage } of data.sections.filter((each) => each.region === region)) {
      const title = `${name}${loadImage ? " (load image)" : ""}: ${bytes(size)} at ${hex(address)} in ${region}`;
      const part = place(
        loadImage ? "section load-image" : "section",
        start + address - origin,
        size,
        title,
        name,
      );
      part.style.setProperty("--hue", hueOf(name));
    }
    if (used > length) place("overflow", start + length, used - length, "");
    start += Math.max(length, used);
  }
  for (const limit of limits) place("limit", limit, 0, `Budget: ${bytes(limit)}`).append("budget");
  return bar;
}

function drawMemoryMap() {
  const isUsed = ({ regions }) => regions.some(({ used, baselineUsed }) => used > 0 || baselineUsed > 0);
  for (const area of data.areas.filter(isUsed)) {
    const name = element("button", "", element("b", "", area.name));
    name.onclick = () => show({ path: [area.name] });
    const growth = parseInt(area.growth) && element("span", direction(parseInt(area.growth)), area.growth);
    const title = element(
      "div",
      "area-title",
      name,
      element("span", "faint", hex(area.regions[0].origin)),
      area.figures,
      growth,
    );
    byId("memory-map").append(element("div", "", title, drawBar(area)));
  }
  const unused = data.areas.filter((area) => !isUsed(area)).map(({ name }) => name);
  if (unused.length > 0) byId("memory-map").append(element("div", "faint", `Empty: ${unused.join(", ")}`));
}

function buildTree(shown) {
  const branch = (path) => ({ path, size: 0, growth: 0, weight: 0, parts: new Map() });
  const root = branch(view.path);
  for (const symbol of shown) {
    let node = root;
    for (let depth = view.path.length; node; depth++) {
      node.size += symbol.size;
      node.growth += symbol.growth;
      node.weight += weigh(symbol);
      if (depth >= symbol.path.length - 1) node.member = symbol.member;
      const name = symbol.path[depth];
      if (name !== undefined && !node.parts.has(name))
        node.parts.set(name, branch(symbol.path.slice(0, depth + 1)));
      node = node.parts.get(name);
    }
  }
  return root;
}

/** A file in the only library of its group needs no frame for that library. */
function skipSingles(node) {
  let parts = [...node.parts.values()];
  while (parts.length === 1 && parts[0].parts.size > 0 && node.path.length > 1)
    parts = [...parts[0].parts.values()];
  return parts;
}

/** A tile has room for a C++ name's last part at best: `init`, not `executorch::runtime::Method::init(...)`. */
function lastPart(name) {
  const plain = name.slice(0, 500).replaceAll("(anonymous namespace)::", "");
  const [head] = plain.split(/[<(]/);
  return head.includes("::") ? head.split("::").at(-1) : plain;
}

function makeTile(node, isFrame, width, height) {
  const figure = view.showsChange
    ? signed(node.growth)
    : bytes(node.size) + (node.growth ? ` (${signed(node.growth)})` : "");
  const name = node.path.at(-1);
  const lines =
    width < 34 || height < 16
      ? []
      : isFrame
        ? [`${name} · ${figure}`]
        : height < 34
          ? [lastPart(name)]
          : [lastPart(name), figure];
  const tile = element("button", "tile", ...lines.map((line) => element("span", "", line)));
  tile.classList.toggle("frame", isFrame);
  tile.classList.toggle("area", isFrame && node.path.length === 1);
  tile.classList.toggle("changed", !isFrame && !view.showsChange && node.growth > 0);
  const isGrey = view.showsChange ? node.growth === 0 : node.path[1] === "Padding";
  tile.style.setProperty("--hue", view.showsChange ? (node.growth > 0 ? 5 : 135) : hueOf(node.path[1]));
  tile.style.setProperty("--saturation", isGrey ? "0%" : "55%");
  tile.tabIndex = lines.length > 0 ? 0 : -1;
  tile.setAttribute("aria-label", `${name}, ${figure}`);
  tile.onmouseenter = tile.onfocus = () => {
    byId("detail").textContent = `${node.path.join(" › ")}: ${figure}\n${explain(node.member)}`;
  };
  tile.onclick = () => show({ path: node.parts.size > 0 ? node.path : node.path.slice(0, -1) });
  return tile;
}

/** Lays out one level at a time, and goes deeper only where there is room to read it. */
function drawTiles(parent, x, y, width, height, tiles) {
  const parts = skipSingles(parent).sort((a, b) => b.weight - a.weight);
  const level = d3.hierarchy({ children: parts }).sum(({ weight }) => weight ?? 0);
  d3
    .treemap()
    .size([width, height])
    .paddingInner(parent.path.length < 2 ? 2 : 1)
    .round(true)(level);
  for (const { data: node, x0, y0, x1, y1 } of level.children ?? []) {
    const [tileWidth, tileHeight] = [x1 - x0, y1 - y0];
    if (tileWidth < 1 || tileHeight < 1) continue;
    const isFrame = node.parts.size > 0 && tileWidth > 110 && tileHeight > 76;
    const tile = makeTile(node, isFrame, tileWidth, tileHeight);
    Object.assign(tile.style, {
      left: `${x + x0}px`,
      top: `${y + y0}px`,
      width: `${tileWidth}px`,
      height: `${tileHeight}px`,
    });
    tiles.append(tile);
    if (isFrame) drawTiles(node, x + x0 + 2, y + y0 + HEADER, tileWidth - 4, tileHeight - HEADER - 2, tiles);
  }
}

function drawPath() {
  const crumbs = ["All memory", ...view.path].flatMap((name, depth) => {
    const crumb = element("button", "", name);
    crumb.onclick = () => show({ path: view.path.slice(0, depth) });
    return depth === 0 ? [crumb] : [" › ", crumb];
  });
  byId("path").replaceChildren(...crumbs);
}

function drawTable(shown, { size, growth }) {
  const rows = shown
    .sort((a, b) => weigh(b) - weigh(a))
    .slice(0, MOST_ROWS)
    .map((symbol) =>
      element(
        "tr",
        "",
        element("td", "", symbol.path.at(-1)),
        element("td", "faint", symbol.path.slice(0, -1).join(" › ")),
        element("td", "number", symbol.size > 0 ? bytes(symbol.size) : "removed"),
        data.baseline &&
          element("td", `number ${direction(symbol.growth)}`, symbol.growth !== 0 && signed(symbol.growth)),
      ),
    );
  byId("rows").replaceChildren(...rows);
  const count = `${shown.length.toLocaleString("en-US")} ${shown.length === 1 ? "symbol" : "symbols"}`;
  const cut = shown.length > MOST_ROWS ? `; the largest ${MOST_ROWS} are listed` : "";
  byId("count").textContent = `${count}, ${view.showsChange ? signed(growth) : bytes(size)}${cut}`;
}

function draw() {
  const words = view.search.toLowerCase().split(/\s+/);
  const matching = symbols.filter(
    (symbol) =>
      view.path.every((name, depth) => symbol.path[depth] === name) &&
      words.every((word) => symbol.text.includes(word)),
  );
  // Symbols without a tile, such as removed ones, still count in the totals.
  const root = buildTree(matching);
  const shown = matching.filter((symbol) => weigh(symbol) > 0);
  const tiles = document.createDocumentFragment();
  const { clientWidth, clientHeight } = byId("treemap");
  drawTiles(root, 0, 0, clientWidth, clientHeight, tiles);
  byId("treemap").replaceChildren(
    shown.length > 0 ? tiles : view.search ? "Nothing here matches." : "Nothing here changed.",
  );
  byId("detail").textContent =
    `Click a tile to zoom in. Escape zooms out.${data.baseline && !view.showsChange ? " A red corner marks what grew." : ""}`;
  byId("show-size").ariaPressed = !view.showsChange;
  byId("show-change").ariaPressed = view.showsChange;
  drawPath();
  drawTable(shown, root);
}

if (data.baseline)
  byId("baseline").textContent = `Compared with ${data.baseline.name}. ${data.baseline.note ?? ""}`;
byId("modes").hidden = byId("change-heading").hidden = !data.baseline;
for (const [kind, text] of data.notes)
  byId("notes").append(element("li", kind, element("b", "", kind), text));
byId("search").oninput = ({ target }) => show({ search: target.value });
byId("show-size").onclick = () => show({ showsChange: false });
byId("show-change").onclick = () => show({ showsChange: true });
window.onkeydown = ({ key }) => {
  if (key === "Escape") show({ path: view.path.slice(0, -1) });
};
window.onresize = draw;
drawMemoryMap();
draw();
