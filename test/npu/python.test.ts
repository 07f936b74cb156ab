import { spawnSync } from "node:child_process";
import path from "node:path";
import { expect, test } from "vitest";
import { repoRoot } from "../support/files.ts";

// The exporter's Python has Vela and the TOSA reference model. Only the last two modules import torch.
test.each(["test_exactness", "test_weights", "test_device", "test_review test_fusions"])("%s", (modules) => {
  const args = ["-B", "-m", "unittest", ...modules.split(" ")];
  const { status, stderr } = spawnSync(process.env.TEST_EXPORT_PYTHON!, args, {
    cwd: import.meta.dirname,
    env: {
      ...process.env,
      PYTHONPATH: ["python", ".tools/tflite-micro"].map((folder) => path.join(repoRoot, folder)).join(":"),
      OPENBLAS_NUM_THREADS: "1",
    },
    encoding: "utf8",
    maxBuffer: 64 * 1024 * 1024,
  });
  // The reference model notes each graph's TOSA version.
  expect(status, stderr.replace(/^WARNING: Different TOSA spec.*\n/gm, "")).toBe(0);
});
