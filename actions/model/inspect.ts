import type { JobReport } from "../formats/job-report.ts";
import { type Delegate, describeValue, isTensor, type Method, type Value } from "../formats/pte/program.ts";
import { printable } from "../formats/text.ts";
import { formatBytes, groupDigits } from "../formats/units.ts";
import { displayPath } from "../host/files.ts";
import type { Model } from "./load.ts";
import type { ModelError } from "./sidecar.ts";

type Row = [label: string, lines: string[]];

const LABEL_WIDTH = 18;
const MOST_METHODS_SHOWN = 20;
const MOST_LAYERS_SHOWN = 3;

/** How often a method calls each operator, which is to say what it leaves to the CPU. */
export function operatorCalls(method: Method): Map<string, number> {
  const calls = new Map(method.operators.map((operator) => [operator, 0]));
  for (const call of method.instructions)
    if (call.kind === "kernel") calls.set(call.operator, (calls.get(call.operator) ?? 0) + 1);
  return calls;
}

function valueDocument(value: Value): object {
  if (!isTensor(value)) return { kind: value.kind };
  const { kind, dtype, shape, dimOrder, bytes, dynamic } = value;
  return { kind, dtype, shape, dimOrder, bytes, dynamic };
}

function modelDocument({ path, bytes, sha256, program, sidecar, reference }: Model): object {
  return {
    path,
    bytes: bytes.length,
    sha256,
    ...program,
    methods: program.methods.map((method) => ({
      name: method.name,
      inputs: method.inputs.map(valueDocument),
      outputs: method.outputs.map(valueDocument),
      operators: method.operators,
      operatorCalls: Object.fromEntries(operatorCalls(method)),
      plannedBuffers: method.plannedBuffers,
      delegates: method.delegates.map(({ data, ...delegate }) => ({ ...delegate, bytes: data.length })),
    })),
    versions: sidecar?.versions ?? {},
    hasReference: reference !== undefined,
  };
}

function delegateLines(
  { id, data, scratchBytes, ethosU, compileSpecs }: Delegate,
  withSpecs: boolean,
): string[] {
  const facts = [
    ethosU?.target ?? compileSpecs.target,
    ethosU?.systemConfig,
    ethosU?.memoryMode,
    formatBytes(data.length),
    scratchBytes === undefined ? undefined : `scratch ${formatBytes(scratchBytes)}`,
  ];
  const specs = Object.entries(withSpecs ? compileSpecs : {}).filter(([, value]) => value !== "");
  return [
    `${id}: ${facts.filter(Boolean).join(", ")}`,
    ...specs.map(([key, value]) => `  ${key} = ${value.slice(0, 240)}`),
  ];
}

export function methodRows(method: Method, withSpecs: boolean): Row[] {
  return [
    ["inputs", method.inputs.map(describeValue)],
    ["outputs", method.outputs.map(describeValue)],
    ["planned buffers", method.plannedBuffers.map(formatBytes)],
    ["delegates", method.delegates.flatMap((delegate) => delegateLines(delegate, withSpecs))],
    ["on the CPU", [...operatorCalls(method)].map(([operator, calls]) => `${operator} x${calls}`)],
  ];
}

function errorRows(error: ModelError | undefined): Row[] {
  if (error?.worstPart === undefined) return [];
  const { percent, limitPercent, worstPart, int8Percent, layers, accuracy } = error;
  const nameOf = ({ layer, source }: { layer?: string; source?: string }): string =>
    layer ?? source ?? "forward";
  const limit = limitPercent === undefined ? "accuracy decides" : `limit ${limitPercent}%`;
  const worst = layers.toSorted((a, b) => b.percent - a.percent).slice(0, MOST_LAYERS_SHOWN);
  const raised = error.raised.map((layer) => {
    const costs = [
      layer.instructions > 0 && `${groupDigits(layer.instructions)} instructions`,
      layer.npuCycles > 0 && `${groupDigits(layer.npuCycles)} NPU cycles`,
      layer.weightBytes > 0 && formatBytes(layer.weightBytes),
    ];
    return `${nameOf(layer)} in ${layer.precision}: about ${costs.filter(Boolean).join(" and ")} more`;
  });
  return [
    ["error", [`${percent}% (${limit}) in ${worstPart}`]],
    ["in plain int8", int8Percent === undefined ? [] : [`${int8Percent}%`]],
    [
      "lost most in",
      worst.filter((layer) => layer.percent > 0).map((layer) => `${nameOf(layer)}: about ${layer.percent}%`),
    ],
    ["more precision", raised],
    [
      "accuracy",
      accuracy
        ? [`${accuracy.correct} of ${accuracy.samples} right, and ${accuracy.floatCorrect} in float`]
        : [],
    ],
  ];
}

export function sidecarRows({ sidecar, reference }: Model): Row[] {
  const versions = Object.entries(sidecar?.versions ?? {}).map((entry) => entry.join(" "));
  const tolerances = reference?.outputs.map(({ absoluteTolerance, relativeTolerance }, index) => {
    const relative = relativeTolerance === 0 ? "" : ` + ${relativeTolerance} of its size`;
    return `output ${index} within ${absoluteTolerance}${relative}`;
  });
  const cycles = sidecar?.npuEstimate?.cycles;
  const fallbacks = sidecar?.fallbacks?.map(
    ({ operator, layer, source, reason }) =>
      `${[operator, layer && `in "${layer}"`, source && `at ${source}`].filter(Boolean).join(" ")}: ${reason}`,
  );
  return [
    ["exported with", versions.length > 0 ? [versions.join(", ")] : []],
    ["reference", tolerances ?? ["none"]],
    ...errorRows(sidecar?.error),
    ["test set", sidecar?.testSet ? [`${sidecar.testSet.samples} samples`] : []],
    ["NPU cycles", cycles === undefined ? [] : [`${cycles.toLocaleString("en")}, as Vela estimates`]],
    ["fell back", [...new Set(fallbacks)]],
  ];
}

export function formatSection(heading: string, rows: Row[]): string {
  const lines = rows.flatMap(([label, values]) =>
    values.map((value, index) => `  ${(index === 0 ? label : "").padEnd(LABEL_WIDTH)}${value}`),
  );
  return [heading, ...lines].map((line) => printable(line).replaceAll("\n", " ")).join("\n");
}

function modelText(model: Model): string {
  const { methods, constantBytes, constantLayout, externalTensors, namedData } = model.program;
  const layout =
    constantLayout === "buffer" && constantBytes > 0 ? ", in the deprecated constant buffer" : "";
  const hidden = methods.length - MOST_METHODS_SHOWN;
  return [
    formatSection(`${displayPath(model.path)}: ${formatBytes(model.bytes.length)}`, [
      ["sha256", [model.sha256]],
      ["constants", [formatBytes(constantBytes) + layout]],
      ["in a .ptd file", externalTensors.map(({ name, bytes }) => `${name}: ${formatBytes(bytes)}`)],
      ["named data", namedData.map(({ key, bytes }) => `${key}: ${formatBytes(bytes)}`)],
      ...sidecarRows(model),
    ]),
    ...methods
      .slice(0, MOST_METHODS_SHOWN)
      .map((method) => formatSection(`method ${method.name}`, methodRows(method, true))),
    ...(hidden > 0 ? [`and ${hidden} more methods, which --format json lists`] : []),
  ].join("\n");
}

/** The document describes the first model. With several, `models` describes each. */
export function inspectModels(models: Model[]): JobReport {
  const documents = models.map(modelDocument);
  return {
    document: { ...documents[0], ...(documents.length > 1 && { models: documents }) },
    text: models.map(modelText).join("\n\n"),
  };
}
