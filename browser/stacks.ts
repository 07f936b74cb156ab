import { formatBytes } from "../actions/formats/units.ts";
import type { StackBound, StackFrame } from "../actions/memory/stack/schema.ts";
import { describeBound, describeGaps, overflows, stackTitle } from "../actions/memory/stack/wording.ts";
import { byId, element } from "./dom.ts";

/** A frame as a bar that starts where its caller's ends. `scale` is the bytes of the whole width. */
function rowsOf(path: StackFrame[], scale: number, size: number | undefined): HTMLElement[] {
  const percent = (bytes: number): string => `${(100 * bytes) / scale}%`;
  let depth = 0;
  return path.map(({ name, bytes, via }) => {
    const bar = element(
      "div",
      `cost ${depth + bytes > (size ?? Infinity) ? "beyond" : via === "exception" ? via : ""}`,
    );
    Object.assign(bar.style, { marginLeft: percent(depth), width: percent(bytes) });
    const track = element("span", "track", bar);
    if (size !== undefined && size <= scale) track.appendChild(element("i", "")).style.left = percent(size);
    depth += bytes;
    const label = element(
      "span",
      via === "exception" ? "faint" : "",
      via === "pointer" && element("span", "faint", "through a pointer: "),
      name,
    );
    label.title = name;
    return element(
      "div",
      "layer",
      label,
      track,
      element("span", "number", formatBytes(bytes)),
      element("span", "number faint", formatBytes(depth)),
    );
  });
}

function drawStack(stack: StackBound, isFirst: boolean): HTMLElement {
  const { size, bound, direct } = stack;
  const fails = overflows(stack);
  // A stack with room to spare would squeeze the frames into a corner.
  const scale = Math.max(1, bound, direct, Math.min(size ?? 0, 2 * bound));
  const details = element(
    "details",
    "",
    element(
      "summary",
      "",
      element("b", "", stackTitle(stack)),
      " ",
      element(
        "span",
        fails ? "grew" : "",
        describeBound(stack),
        fails && `; direct calls alone take ${formatBytes(direct)}`,
      ),
    ),
    element("div", "frames", ...rowsOf(fails ? stack.directPath : stack.path, scale, size)),
    ...describeGaps(stack).map((gap) => element("div", "faint", `Not bounded: ${gap}`)),
  );
  details.toggleAttribute("open", isFirst || fails);
  return details;
}

/** The deepest path of each stack, or the one that overflows it. */
export function drawStacks(stacks: readonly StackBound[] = []): void {
  byId("stacks").hidden = stacks.length === 0;
  byId("stacks").append(...stacks.map((stack, index) => drawStack(stack, index === 0)));
}
