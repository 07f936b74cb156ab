import path from "node:path";
import type { MemoryJob } from "../../actions/report/check.ts";
import { loadModel } from "../../actions/model/load.ts";
import { fixture, scratch } from "../support/files.ts";
import { ethosUDelegate, writeModel } from "../support/pte.ts";

export const map = fixture("memory/sample.map");

/** A build with a model and a run. `width` scales two of its layers. */
export function measuredBuild({ correct = 92, width = 1 } = {}): MemoryJob {
  const spec = { delegates: [ethosUDelegate({ scratchBytes: 4096 })], constants: [2048 * width] };
  const model = loadModel(writeModel(path.join(scratch(), "net.pte"), spec));
  const layers = [
    { instruction: 0, layer: "features.0", operator: "Conv2D", cycles: 400, weightBytes: 512 },
    {
      instruction: 0,
      layer: "features.2",
      operator: "Conv2D",
      cycles: 100 * width,
      weightBytes: 2048 * width,
    },
  ];
  model.sidecar = {
    schemaVersion: 1,
    versions: {},
    npuEstimate: { cycles: 400 + 100 * width, layers },
    fallbacks: [{ layer: "head", operator: "aten::topk", reason: "The NPU has no top-k." }],
  };
  const run = {
    name: "net",
    instructions: 2000 + 1000 * width,
    accuracy: { samples: 100, correct, floatCorrect: correct },
    memory: [{ name: "stack", used: 1024, size: 2048 }],
    profile: [
      { operator: "quantize", instructions: 2000 },
      { layer: "head", operator: "aten::topk", instructions: 1000 * width },
    ],
  };
  return { map, models: [model], run: { runs: [run] } };
}
