import type { PageProfile } from "../actions/report/render/page-figures.ts";
import { byId, direction, element } from "./dom.ts";
import { data } from "./symbols.ts";

const MOST_BARS = 200;

export function drawFigures(): void {
  for (const { title, amount, change, worsening } of data.figures)
    byId("figures").append(
      element(
        "div",
        "",
        element("span", "faint", title),
        element("b", "", amount),
        element("span", direction(worsening), change),
      ),
    );
}

function drawBars(profile: PageProfile): void {
  const total = profile.bars.reduce((sum, { value }) => sum + value, 0);
  const largest = profile.bars[0]?.value ?? 1;
  const rows = profile.bars.slice(0, MOST_BARS).map(({ layer, operator, value, amount, growth, change }) => {
    const bar = element("div", "cost");
    bar.style.width = `${(100 * value) / largest}%`;
    return element(
      "div",
      "layer",
      element("span", "", layer, " ", element("span", layer && "faint", operator)),
      element("span", "", bar),
      element("span", "number", amount),
      element("span", "number faint", `${((100 * value) / total).toFixed(1)}%`),
      element("span", `number ${direction(growth)}`, change),
    );
  });
  const rest = profile.bars.length - rows.length;
  byId("layers").replaceChildren(...rows, rest > 0 ? `and ${rest} smaller` : "");
  for (const button of byId("profiles").children)
    button.ariaPressed = String(button.textContent === profile.title);
}

/** A bar for each layer, and a button for each thing that layers cost. */
export function drawProfile(): void {
  for (const profile of data.profiles) {
    byId("profiles").appendChild(element("button", "", profile.title)).onclick = () => {
      drawBars(profile);
    };
  }
  const [first] = data.profiles;
  byId("profile").hidden = !first;
  if (first) drawBars(first);
}
