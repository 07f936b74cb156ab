import { formatAddress, formatBytes, formatGrowth } from "../actions/formats/units.ts";
import type { PageArea } from "../actions/report/render/page.ts";
import { byId, direction, element, hueOf } from "./dom.ts";
import { data } from "./symbols.ts";

function drawBar({ regions, limits }: PageArea): HTMLElement {
  const bar = element("div", "bar");
  const total = regions.reduce((sum, { length, used }) => sum + Math.max(length, used), 0);
  const place = (className: string, start: number, size: number, title: string, label = ""): HTMLElement => {
    const part = element("div", className, size / total > 0.03 && label);
    part.style.cssText = `left: ${(100 * start) / total}%; width: ${(100 * size) / total}%`;
    part.title = title;
    return bar.appendChild(part);
  };
  let start = 0;
  for (const { name: region, origin, length, used } of regions) {
    for (const { name, address, size, loadImage } of data.sections.filter((each) => each.region === region)) {
      const title = `${name}${loadImage ? " (load image)" : ""}: ${formatBytes(size)} at ${formatAddress(address)} in ${region}`;
      const className = loadImage ? "section load-image" : "section";
      place(className, start + address - origin, size, title, name).style.setProperty("--hue", hueOf(name));
    }
    if (used > length) place("overflow", start + length, used - length, "");
    start += Math.max(length, used);
  }
  for (const limit of limits) place("limit", limit, 0, `Budget: ${formatBytes(limit)}`).append("budget");
  return bar;
}

/** A bar for each bank or region in use. */
export function drawMemoryMap(zoomTo: (path: string[]) => void): void {
  const isUsed = ({ regions }: PageArea): boolean =>
    regions.some(({ used, baselineUsed }) => used || baselineUsed);
  for (const area of data.areas.filter(isUsed)) {
    const name = element("button", "", element("b", "", area.name));
    name.onclick = () => {
      zoomTo([area.name]);
    };
    const origin = element("span", "faint", formatAddress(area.regions[0]?.origin ?? 0));
    const growth = area.growth !== 0 && element("span", direction(area.growth), formatGrowth(area.growth));
    const title = element("div", "area-title", name, origin, area.figures, growth);
    byId("memory-map").append(element("div", "", title, drawBar(area)));
  }
  const unused = data.areas.filter((area) => !isUsed(area)).map(({ name }) => name);
  if (unused.length > 0) byId("memory-map").append(element("div", "faint", `Empty: ${unused.join(", ")}`));
}
