import { execFileSync } from "node:child_process";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { fixture, repoRoot, scratch } from "../support/files.ts";

const model = "model = torch.nn.Linear(4, 2)\n";
const usual = `${model}example_inputs = (torch.ones(1, 4),)\n`;
const two = "model = torch.nn.Bilinear(4, 2, 1)\nexample_inputs = torch.ones(1, 4), torch.ones(1, 2)\n";
const calibrated = (samples: string) => `${usual}calibration_inputs = ${samples}`;

// What comes of a good script: the example's shape, then the size of each stack of calibration samples.
const cases: Record<string, [script: string, outcome: string | RegExp]> = {
  plain: [usual, "[1, 4] [] training=False"],
  functions: ["def model(): return torch.nn.ReLU()\ndef example_inputs(): return torch.ones(2)", "[2] []"],
  "Arm's names": ["ModelUnderTest = torch.nn.ReLU()\nModelInputs = (torch.ones(3),)", "[3] []"],
  "main guard": [`${usual}if __name__ == "__main__": raise SystemExit`, "[1, 4] []"],
  "one tensor": [calibrated("torch.ones(5, 4)"), "[1, 4] [5]"],
  generator: [calibrated("(torch.ones(4) for _ in range(2))"), "[1, 4] [1, 1]"],
  loader: [
    calibrated('torch.utils.data.DataLoader([(torch.ones(4), "label")] * 3, batch_size=2)'),
    "[1, 4] [2, 1]",
  ],
  "example from samples": [`${model}calibration_inputs = [torch.ones(6, 4)]`, "[1, 4] [6]"],
  npy: [usual, "[1, 4] [70]"],
  npz: [usual, "[1, 4] [3]"],
  pt: [usual, "[1, 4] [1, 1]"],
  "npz of samples": [usual, "[1, 4] [1, 1, 1]"],
  "npz of classes": [usual, "[1, 4] [2, 3]"],
  "npz with a class named target": [usual, /"target" of npz with .* may be labels/],
  "npz of a split": [usual, "[1, 4] [2, 3]"],
  "npz with a stray array": [usual, /"rate" of npz with a stray array.npz has the shape \[\]/],
  "npz in another order": [two, "[1, 4] [3]"],
  "npz of other names": [two, /has the arrays x, z.*inputs_0/],
  "a tuple of samples": [calibrated("[tuple(torch.ones(3, 1, 4))]"), "has 3 tensors, but the model takes 1"],
  pickled: [usual, "Cannot read the calibration data"],
  "no model": ["net = 1", "does not define it"],
  "weights as model": ["model = {}", "makes it a dict"],
  "no example": [model, "does not define `example_inputs`"],
  "number as input": [`${model}example_inputs = (1,)`, "but holds int"],
  "no samples": [calibrated("[]"), "calibration data is empty"],
  "wrong shape": [calibrated("torch.ones(4, 3)"), "has the shape [4, 3], but the model takes [1, 4]"],
  "raw pixels": [
    calibrated("torch.ones(1, 4, dtype=torch.uint8)"),
    "is torch.uint8, but the model takes torch.float32",
  ],
  NaN: [calibrated("torch.zeros(1, 4) / 0"), "NaN or infinity"],
  "missing package": [
    "import timm_not_here",
    /missing package.py", line 2[^]*timm_not_here[^]*"exporter-packages"/,
  ],
  "missing file": ["torch.load('w.pt')", /line 2[^]*w.pt[^]*start at the script's folder/],
  syntax: ["def (", /line 2[^]*SyntaxError/],
};
let outcomes: Record<string, string>;

beforeAll(() => {
  const scripts = Object.entries(cases).map(([name, [script]]) => [
    `${name}.py`,
    `import torch\n${script}\n`,
  ]);
  const folder = scratch({ ...Object.fromEntries(scripts), "cut.pt2": "PK\x03\x04" });
  const env = { ...process.env, PYTHONPATH: path.join(repoRoot, "python") };
  const args = [fixture("model/load_sources.py"), folder];
  outcomes = JSON.parse(execFileSync(process.env.TEST_EXPORT_PYTHON!, args, { env }).toString());
});

test.each(Object.entries(cases))("a script: %s", (name, [, outcome]) => {
  expect(outcomes[name]).toMatch(outcome);
  expect(outcomes[name]).not.toContain("site-packages");
});

test("a .pt2 that is something else is refused by name", () => {
  expect(outcomes.cut).toContain("is truncated");
  expect(outcomes.checkpoint).toContain("written by torch.save");
});
