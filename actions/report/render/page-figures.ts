// The figures, the profile and the history, as the page's script draws them.
import { FIGURE_NAMES, type FigureName, FIGURES, type Unit } from "../../figures/table.ts";
import { describeFigure, figureRows, formatAmount, formatChange } from "./figures.ts";
import { summarise } from "../history.ts";
import { figuresInUse } from "../queries.ts";
import type { MemoryReport, PastBuild } from "../document.ts";

export interface PageFigure {
  title: string;
  amount: string;
  change: string;
  /** Above 0 for a change for the worse. */
  worsening: number;
}

export interface PageProfile {
  title: string;
  /** Largest first. */
  bars: { layer: string; operator: string; value: number; amount: string; growth: number; change: string }[];
}

export interface PageChart {
  title: string;
  /** One for each build, this one last. Null where a build lacks the figure. */
  points: ({ value: number; amount: string } | null)[];
}

export interface PageFigures {
  figures: PageFigure[];
  profiles: PageProfile[];
  /** The builds' names, for the charts. */
  builds: string[];
  charts: PageChart[];
}

function profileBy(name: FigureName, { profile = [], figures }: MemoryReport): PageProfile[] {
  const { title, unit } = FIGURES[name];
  const isCompared = figures?.[name]?.baselineValue !== undefined;
  const bars = profile.flatMap(({ layer, operator, costs: { [name]: value }, baselineCosts }) => {
    if (!value) return [];
    const growth = isCompared ? value - (baselineCosts?.[name] ?? 0) : 0;
    return {
      layer,
      operator,
      value,
      amount: formatAmount(value, unit),
      growth,
      change: growth ? formatChange(growth, unit) : "",
    };
  });
  return bars.length > 1 ? [{ title, bars: bars.sort((a, b) => b.value - a.value) }] : [];
}

function chartsOf(report: MemoryReport, builds: PastBuild[]): PageChart[] {
  const chart = (
    title: string,
    unit: Unit,
    valueOf: (build: PastBuild) => number | undefined,
  ): PageChart => ({
    title,
    points: builds
      .map(valueOf)
      .map((value) => (value === undefined ? null : { value, amount: formatAmount(value, unit) })),
  });
  return [
    ...figuresInUse(report).map(({ name }) =>
      chart(FIGURES[name].title, FIGURES[name].unit, ({ figures }) => figures[name]),
    ),
    ...Object.keys(summarise(report).used).map((name) =>
      chart(name, "bytes", ({ used }) => new Map(Object.entries(used)).get(name)),
    ),
  ];
}

export function pageFigures(report: MemoryReport): PageFigures {
  const { history = [] } = report;
  return {
    figures: figureRows(report).map((figure) => {
      const growth = figure.value - (figure.baselineValue ?? figure.value);
      return {
        ...describeFigure(figure),
        worsening: FIGURES[figure.name].rules.includes("min") ? -growth : growth,
      };
    }),
    profiles: FIGURE_NAMES.flatMap((name) => profileBy(name, report)),
    builds: [
      ...history.map(({ commit }, index) => commit ?? `${history.length - index} before`),
      "this build",
    ],
    // With one earlier build, the changes say it all.
    charts: history.length > 1 ? chartsOf(report, [...history, summarise(report)]) : [],
  };
}
