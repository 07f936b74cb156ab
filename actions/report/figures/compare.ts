import { figuresOf, partsOf } from "../queries.ts";
import { type Figure, type Layer, MAX_LAYERS, type MemoryReport, type Part } from "../document.ts";
import { layerKey } from "./profile.ts";

/** Less the layers that are only there because an earlier baseline had them. */
function ownLayers({ profile = [] }: MemoryReport): Layer[] {
  return profile
    .filter(({ costs, fallback, raised }) => fallback ?? raised ?? Object.keys(costs).length > 0)
    .slice(0, MAX_LAYERS);
}

function compareLayers(report: MemoryReport, earlier: MemoryReport | undefined): Layer[] {
  const before = new Map((earlier ? ownLayers(earlier) : []).map((layer) => [layerKey(layer), layer]));
  const layers = ownLayers(report).map((layer) => {
    const baselineCosts = before.get(layerKey(layer))?.costs;
    before.delete(layerKey(layer));
    return { ...layer, baselineCosts };
  });
  const gone = [...before.values()].map(({ layer, operator, costs }) => ({
    layer,
    operator,
    costs: {},
    baselineCosts: costs,
  }));
  return [...layers, ...gone];
}

/** A floor and a measurement are different things, and are not compared. */
function comparePart<Of extends Part>(part: Of, earlier: Part | undefined): Of {
  const before = earlier?.atLeast === part.atLeast ? earlier : undefined;
  const otherBasis = before && before.basis !== part.basis ? true : undefined;
  return { ...part, baselineValue: before?.value, otherBasis };
}

function compareFigure(figure: Figure, earlier: Figure | undefined): Figure {
  const before = earlier ? partsOf(earlier) : [];
  const namesake = ({ part }: Part): Part | undefined => before.find((each) => each.part === part);
  if (!figure.parts) return comparePart(figure, namesake(figure) ?? earlier);
  return {
    ...comparePart(figure, earlier),
    parts: figure.parts.map((part) => comparePart(part, namesake(part))),
  };
}

/** The report's figures and layers, each with its value in `earlier` if it has one there. */
export function compareFigures(
  report: MemoryReport,
  earlier: MemoryReport | undefined,
): Pick<MemoryReport, "figures" | "profile"> {
  if (!report.figures) return {};
  const figures = figuresOf(report).map(
    ({ name, ...figure }) => [name, compareFigure(figure, earlier?.figures?.[name])] as const,
  );
  return { figures: Object.fromEntries(figures), profile: compareLayers(report, earlier) };
}
