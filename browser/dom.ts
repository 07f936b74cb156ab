// Names come from the firmware, so they only ever reach the page as text nodes.

export function byId(id: string): HTMLElement {
  const found = document.getElementById(id);
  if (!found) throw new Error(`page.html has no #${id}.`);
  return found;
}

export function element(
  tag: string,
  className: string,
  ...children: (Node | string | false | undefined)[]
): HTMLElement {
  const node = Object.assign(document.createElement(tag), { className });
  for (const child of children) if (child) node.append(child);
  return node;
}

/** The class of a figure that changed by this much. */
export function direction(growth: number): string {
  return growth > 0 ? "grew" : growth < 0 ? "shrank" : "";
}

const hues = new Map<string, number>();

export function hueOf(name = ""): string {
  // The golden angle keeps neighbours apart, however many there are.
  if (!hues.has(name)) hues.set(name, (212 + 137.5 * hues.size) % 360);
  return String(hues.get(name));
}
