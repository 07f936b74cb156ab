import { spawnSync } from "node:child_process";
import path from "node:path";
import { expect, test } from "vitest";
import { pathWith } from "../../actions/host/process.ts";
import { repoRoot, scratch } from "../support/files.ts";

// They share one process, because importing torch and ExecuTorch takes longer than any of them.
test("the exporter's own tests, in test/model/exporter/", { timeout: 900_000 }, () => {
  const python = process.env.TEST_EXPORT_PYTHON!;
  const { status, stderr } = spawnSync(
    python,
    ["-Wignore", "-m", "unittest", "discover", "-s", "test/model/exporter"],
    {
      cwd: repoRoot,
      encoding: "utf8",
      env: {
        ...process.env,
        PATH: pathWith(path.dirname(python)),
        PYTHONPATH: ["python", "test/zoo"].map((folder) => path.join(repoRoot, folder)).join(path.delimiter),
        TMPDIR: scratch(),
        OMP_NUM_THREADS: "1",
      },
    },
  );
  expect(status, stderr).toBe(0);
  expect(stderr).toMatch(/^Ran [1-9]\d+ tests/m);
});
