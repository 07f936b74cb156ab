import type { PageChart } from "../actions/report/render/page-figures.ts";
import { byId, element } from "./dom.ts";
import { data } from "./symbols.ts";

const [WIDTH, HEIGHT, MARGIN] = [300, 64, 5];

function shape(tag: string, attributes: Record<string, string | number>): SVGElement {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  return node;
}

function drawChart({ title, points }: PageChart): HTMLElement {
  const known = points.filter((point) => point !== null).sort((a, b) => a.value - b.value);
  const [lowest, highest] = [known[0], known.at(-1)];
  const [low = 0, high = 0] = [lowest?.value, highest?.value];
  const step = (WIDTH - 2 * MARGIN) / (points.length - 1);
  const x = (index: number): number => MARGIN + index * step;
  const y = (value: number): number =>
    high === low ? HEIGHT / 2 : MARGIN + ((HEIGHT - 2 * MARGIN) * (high - value)) / (high - low);
  const range = high === low ? "unchanged" : `${lowest?.amount ?? ""} to ${highest?.amount ?? ""}`;
  const svg = shape("svg", {
    viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
    role: "img",
    "aria-label": `${title}: ${range}`,
  });
  // A build that lacks the figure leaves a gap.
  const line = points.map((point, index) =>
    point ? `${points[index - 1] ? "L" : "M"}${x(index)} ${y(point.value)}` : "",
  );
  svg.append(shape("path", { d: line.join("") }));
  for (const [index, point] of points.entries()) {
    if (point)
      svg.append(
        shape("circle", { cx: x(index), cy: y(point.value), r: index === points.length - 1 ? 3.5 : 1.5 }),
      );
  }
  const caption = element("span", "faint", range);
  svg.onpointermove = ({ offsetX }) => {
    const nearest = Math.round(((offsetX * WIDTH) / svg.clientWidth - MARGIN) / step);
    const index = Math.min(points.length - 1, Math.max(0, nearest));
    caption.textContent = `${data.builds[index] ?? ""}: ${points[index]?.amount ?? "not measured"}`;
  };
  svg.onpointerleave = () => {
    caption.textContent = range;
  };
  return element("div", "chart", element("div", "area-title", element("b", "", title), caption), svg);
}

/** A small chart for each figure and bank, each scaled to its own range. */
export function drawHistory(): void {
  byId("history").hidden = data.charts.length === 0;
  byId("history-span").textContent = `The last ${data.builds.length - 1} stored builds, and then this one`;
  byId("charts").append(...data.charts.map(drawChart));
}
