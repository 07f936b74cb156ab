import { formatBytes, formatMilliseconds, groupDigits } from "../../formats/units.ts";
import { type FigureName, FIGURES, type Unit } from "../../figures/table.ts";
import { totalsBy } from "../../memory/items.ts";
import { clip } from "../../memory/usage.ts";
import type { Layer, MemoryReport, Part } from "../document.ts";
import { figuresInUse, partsOf } from "../queries.ts";

function twoPlaces(value: number): number {
  return Number(value.toFixed(2));
}

export function formatAmount(value: number, unit: Unit): string {
  if (unit === "percent") return `${twoPlaces(value)}%`;
  if (unit === "seconds") return formatMilliseconds(Number(value.toPrecision(4)));
  return unit === "bytes" ? formatBytes(Math.round(value)) : groupDigits(Math.round(value));
}

/** Without its sign. Two percentages differ by points. */
export function formatDifference(difference: number, unit: Unit): string {
  const size = Math.abs(difference);
  return unit === "percent"
    ? `${twoPlaces(size)} point${twoPlaces(size) === 1 ? "" : "s"}`
    : formatAmount(size, unit);
}

export function formatChange(change: number, unit: Unit): string {
  return `${change > 0 ? "+" : change < 0 ? "-" : ""}${formatDifference(change, unit)}`;
}

export type FigureRow = Part & { name: FigureName; isPart: boolean };

/** One row for a sum, and else one for each model, stack or pool, as the gate judges them. */
export function figureRows(report: MemoryReport): FigureRow[] {
  return figuresInUse(report).flatMap(({ name, ...figure }): FigureRow[] =>
    figure.parts && FIGURES[name].total !== "sum"
      ? figure.parts.filter(({ of }) => of !== 0).map((part) => ({ ...part, name, isPart: true }))
      : [{ ...figure, name, isPart: false }],
  );
}

/** What a row cannot say: what a floor is made of, and that a change is across two test sets. */
export function figureNotes(report: MemoryReport): string[] {
  const notes = figuresInUse(report).flatMap((figure) =>
    partsOf(figure).flatMap(({ part, atLeast, statement, otherBasis }) => {
      const opening = figure.parts && part !== undefined ? `${part}: ` : "";
      return [
        atLeast && statement && `${opening}${statement}.`,
        otherBasis &&
          `${opening}The baseline's accuracy is from another test set, or does not say from which.`,
      ];
    }),
  );
  return [...new Set(notes.filter((note) => typeof note === "string"))];
}

/** A board's time for each model, beside the floor that the build's emulator gave. */
export function timesBesideFloors(onBoard: MemoryReport, emulated: MemoryReport): string[] {
  const timesOf = ({ figures }: MemoryReport): Part[] =>
    figures?.["inference-time"] ? partsOf(figures["inference-time"]) : [];
  return timesOf(onBoard).flatMap(({ part = "", value, atLeast }) => {
    const floor = timesOf(emulated).find((each) => each.part === part && each.atLeast);
    const foreseen = floor?.statement?.replace(/^.*?(?=at least)/, "");
    return atLeast || foreseen === undefined
      ? []
      : `${part} took ${formatAmount(value, "seconds")} on the board. The emulator gave ${foreseen}.`;
  });
}

/** Such as `97.5% of 360 samples` and `+1,024 B (+3.2%)`. The change is empty where the baseline lacks the figure. */
export function describeFigure({ name, part, isPart, value, of, atLeast, baselineValue }: FigureRow): {
  title: string;
  amount: string;
  change: string;
} {
  const { title: own, unit } = FIGURES[name];
  const title = isPart ? `${own}: ${clip(part ?? "", 60)}` : own;
  const whole = unit === "percent" ? `${groupDigits(of ?? 0)} samples` : formatAmount(of ?? 0, unit);
  // The NPU's share is an estimate, and is in the note.
  const scope = atLeast && name === "inference-time" ? " on the core" : "";
  const amount =
    (atLeast ? "at least " : "") + formatAmount(value, unit) + (of === undefined ? scope : ` of ${whole}`);
  if (baselineValue === undefined) return { title, amount, change: "" };
  const change = value - baselineValue;
  if (change === 0) return { title, amount, change: "no change" };
  const share =
    unit === "percent" || baselineValue === 0 ? 0 : Math.round((1000 * change) / baselineValue) / 10;
  return {
    title,
    amount,
    change: formatChange(change, unit) + (share ? ` (${share > 0 ? "+" : ""}${share}%)` : ""),
  };
}

/** The layers that added most to a figure, or without any growth, those that cost most. */
export function describeLayers(name: FigureName, { figures, profile = [] }: MemoryReport): string {
  const { unit } = FIGURES[name];
  const list = (amountOf: (layer: Layer) => number, format: typeof formatAmount): string =>
    totalsBy(profile, ({ layer, operator }) => layer || operator, amountOf)
      .filter(([, amount]) => amount > 0)
      .slice(0, 3)
      .map(([layer, amount]) => `${clip(layer, 100)} (${format(amount, unit)})`)
      .join("; ");
  const grown =
    figures?.[name]?.baselineValue !== undefined &&
    list(({ costs, baselineCosts }) => (costs[name] ?? 0) - (baselineCosts?.[name] ?? 0), formatChange);
  if (grown) return `Layers that grew most: ${grown}.`;
  const largest = list(({ costs }) => costs[name] ?? 0, formatAmount);
  return largest && `Largest layers: ${largest}.`;
}

/** What the backend left to the portable kernels, and why. */
export function describeFallbacks({ profile = [] }: MemoryReport): string[] {
  return profile.flatMap(({ layer, operator, fallback }) =>
    fallback ? `${layer ? `${layer} (${operator})` : operator} runs on a portable kernel: ${fallback}` : [],
  );
}

export function describeRaised({ profile = [] }: MemoryReport): string[] {
  return profile.flatMap(({ layer, operator, raised }) =>
    raised
      ? `${layer || "forward()"} runs in ${operator} for its precision, which adds about ${raised}.`
      : [],
  );
}

/** Why a figure's budget failed. The NPU's scratch is known only for a whole delegate call. */
export function describeFigureCause(name: FigureName, report: MemoryReport): string {
  const byCycles = name === "npu-scratch" && describeLayers("npu-cycles", report);
  return byCycles
    ? `Vela gives no scratch by layer, so these are NPU cycles. ${byCycles}`
    : describeLayers(name, report);
}
