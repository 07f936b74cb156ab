import type { JobReport } from "../formats/job-report.ts";
import { codeBlock, escapeMarkdown } from "../formats/markup.ts";
import { mainMethod, type Program } from "../formats/pte/program.ts";
import { formatBytes } from "../formats/units.ts";
import { displayPath } from "../host/files.ts";
import type { Lowering } from "./exporter.ts";
import { FOR_PRECISION, isFallback } from "./fallbacks.ts";
import { formatSection, inspectModels, methodRows, sidecarRows } from "./inspect.ts";
import type { Model } from "./load.ts";
import type { Sidecar } from "./sidecar.ts";

/** Says when the backend did less of the work than a user would assume. */
export function exportWarnings(
  program: Program,
  lowering: Lowering,
  fallbacks: Sidecar["fallbacks"],
): string[] {
  const { target } = lowering;
  const { operators, delegates } = mainMethod(program);
  // The report gives the cost of those that were chosen.
  const isChosen = (operator: string): boolean =>
    fallbacks?.every((each) => each.operator !== operator || each.reason === FOR_PRECISION) ?? false;
  const left = operators.filter((operator) => isFallback(operator, lowering) && !isChosen(operator));
  if (left.length === 0) return [];
  const list = left.join(", ");
  if (target === undefined)
    return [`CMSIS-NN has no kernel for ${list} as used here, so portable kernels run instead.`];
  return [
    delegates.length === 0
      ? `Nothing was delegated to ${target}: the whole model runs on the CPU (${list}).`
      : `These operators stay on the CPU, since ${target} cannot run them as used here: ${list}.`,
  ];
}

export function reportExport(model: Model, warnings: string[]): JobReport {
  const method = mainMethod(model.program);
  const text = formatSection(`${displayPath(model.path)}: ${formatBytes(model.bytes.length)}`, [
    ...methodRows(method, false),
    ...sidecarRows(model),
  ]);
  const { backend, quantizationError, error } = model.sidecar ?? {};
  return {
    document: {
      ...inspectModels([model]).document,
      backend,
      cpuOperators: method.operators,
      quantizationError,
      // `error` is what a failure's document has.
      floatError: error,
      warnings,
    },
    text,
    summary: [
      "### Model",
      codeBlock(text),
      ...warnings.map((warning) => `**Warning:** ${escapeMarkdown(warning)}`),
    ].join("\n\n"),
  };
}
