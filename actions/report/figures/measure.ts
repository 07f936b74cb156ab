import type { Evidence, Reading } from "../../figures/evidence.ts";
import { FIGURE_NAMES, type FigureKind, FIGURES } from "../../figures/table.ts";
import { clip } from "../../memory/usage.ts";
import { type Figure, type Figures, MAX_PARTS, type Part } from "../document.ts";

function sumOf(parts: readonly Part[], amountOf: (part: Part) => number): number {
  return parts.reduce((total, part) => total + amountOf(part), 0);
}

const TOTALS: Record<FigureKind["total"], (parts: [Part, ...Part[]]) => Part> = {
  sum: (parts) => ({ value: sumOf(parts, ({ value }) => value) }),
  most: (parts) => parts.reduce((most, part) => (part.value > most.value ? part : most)),
  first: ([first]) => first,
  pooled: (parts) => {
    const of = sumOf(parts, (part) => part.of ?? 0);
    return { value: sumOf(parts, (part) => part.value * (part.of ?? 0)) / of, of };
  },
};

function figureOf({ total }: FigureKind, readings: Reading[]): Figure | undefined {
  const [first, ...rest] = readings
    .slice(0, MAX_PARTS)
    .flatMap(({ value, part, ...more }): Part[] =>
      value === undefined ? [] : [{ ...more, value, part: clip(part, 200) }],
    );
  const lacking = readings.filter(({ value }) => value === undefined).map(({ part }) => clip(part, 200));
  // A sum that lacks a part is no measurement.
  if (!first || (total === "sum" && lacking.length > 0)) return undefined;
  if (readings.length === 1) return total === "sum" ? { value: first.value } : first;
  return {
    ...TOTALS[total]([first, ...rest]),
    parts: [first, ...rest],
    ...(lacking.length > 0 && { lacking }),
  };
}

export function measureFigures(evidence: Evidence): Figures {
  return Object.fromEntries(
    FIGURE_NAMES.map((name) => [name, figureOf(FIGURES[name], FIGURES[name].measure(evidence))]),
  );
}
