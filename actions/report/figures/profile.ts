import { isTensor, mainMethod, type Tensor } from "../../formats/pte/program.ts";
import { formatBytes, groupDigits } from "../../formats/units.ts";
import type { Model } from "../../model/load.ts";
import { FIGURE_NAMES } from "../../figures/table.ts";
import { clip } from "../../memory/usage.ts";
import { type Layer, MAX_LAYERS } from "../document.ts";
import type { MeasuredRun } from "../../figures/evidence.ts";

type Cost = Omit<Layer, "layer"> & { layer?: string };

export function layerKey({ layer, operator }: Layer): string {
  return `${layer}\0${operator}`;
}

function bytesOf(tensors: readonly Tensor[]): number {
  return tensors.reduce((total, { bytes }) => total + bytes, 0);
}

function npuCosts({ sidecar }: Model): Cost[] {
  return (sidecar?.npuEstimate?.layers ?? []).map(({ layer, operator, cycles, weightBytes }) => ({
    layer,
    operator,
    costs: { "npu-cycles": cycles, "model-bytes": weightBytes },
  }));
}

/** Each call's constants and planned tensors. A tensor that several calls use goes to the first. */
function callCosts({ program, sidecar }: Model): Cost[] {
  const { instructions, delegates } = mainMethod(program);
  const itemised = new Set(sidecar?.npuEstimate?.layers.map(({ instruction }) => instruction));
  const seen = new Set<Tensor>();
  return instructions.flatMap((call, index) => {
    if (call.kind !== "kernel" && call.kind !== "delegate") return [];
    const tensors = [...new Set(call.kind === "kernel" ? call.tensors : call.args.filter(isTensor))].filter(
      (tensor) => !seen.has(tensor),
    );
    for (const tensor of tensors) seen.add(tensor);
    const held = (where: Tensor["storage"]): number =>
      bytesOf(tensors.filter(({ storage }) => storage === where));
    const delegate = call.kind === "delegate" ? delegates[call.delegate] : undefined;
    const opaque = itemised.has(index) ? undefined : delegate;
    const described = sidecar?.instructions?.[index];
    return {
      layer: described?.layer,
      operator: described?.operator ?? (call.kind === "kernel" ? call.operator : (delegate?.id ?? "")),
      costs: {
        "model-bytes": held("constant") + (opaque?.data.length ?? 0),
        "planned-buffers": held("planned"),
        "npu-scratch": delegate?.scratchBytes,
      },
    };
  });
}

function fallbacksOf({ sidecar }: Model): Cost[] {
  return (sidecar?.fallbacks ?? []).map(({ layer, operator, reason }) => ({
    layer,
    operator,
    fallback: clip(reason),
    costs: {},
  }));
}

/** A layer's row for the error has its precision in the operator's place. */
function errorCosts({ sidecar }: Model): Cost[] {
  const { layers = [], raised = [] } = sidecar?.error ?? {};
  const priceOf = ({ instructions, npuCycles, weightBytes }: (typeof raised)[number]): string =>
    [
      instructions > 0 && `${groupDigits(instructions)} instructions`,
      npuCycles > 0 && `${groupDigits(npuCycles)} NPU cycles`,
      weightBytes > 0 && formatBytes(weightBytes),
    ]
      .filter(Boolean)
      .join(" and ") || "nothing";
  return [
    ...layers.map(({ layer, source, precision, percent }) => ({
      layer: layer ?? source,
      operator: precision,
      costs: { error: percent },
    })),
    ...raised.map((each) => ({
      layer: each.layer ?? each.source,
      operator: each.precision,
      raised: priceOf(each),
      costs: {},
    })),
  ];
}

function runCosts({ profile = [] }: MeasuredRun): Cost[] {
  return profile.map(({ layer, operator, instructions, cycles }) => ({
    layer,
    operator,
    costs: { instructions, cycles },
  }));
}

/** One row for each operator of each layer, from the models and from their runs. */
export function profileOf(models: readonly Model[], runs: readonly MeasuredRun[]): Layer[] {
  const sources = [
    ...models.map((model) => ({
      name: model.name,
      costs: [...callCosts(model), ...npuCosts(model), ...fallbacksOf(model), ...errorCosts(model)],
    })),
    ...runs.map((run) => ({ name: run.name, costs: runCosts(run) })),
  ];
  const rows = new Map<string, Layer>();
  for (const source of sources) {
    for (const { layer, operator, fallback, raised, costs } of source.costs) {
      const names = [models.length > 1 && source.name, layer].filter(Boolean);
      const fresh: Layer = { layer: clip(names.join(": "), 200), operator: clip(operator, 200), costs: {} };
      const row = rows.get(layerKey(fresh)) ?? fresh;
      rows.set(layerKey(row), row);
      if (fallback) row.fallback = fallback;
      if (raised) row.raised = raised;
      for (const name of FIGURE_NAMES)
        if (costs[name]) row.costs[name] = (row.costs[name] ?? 0) + costs[name];
    }
  }
  return [...rows.values()].slice(0, MAX_LAYERS);
}
