import fs from "node:fs";
import os from "node:os";
import path from "node:path";

/** Every scratch folder of a run lies in one place, which goes when the run ends. */
export default function setup() {
  const root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "et-test-")));
  fs.chmodSync(root, 0o755);
  process.env.TEST_SCRATCH = root;
  return async () => {
    if (!process.env.TEST_KEEP) await fs.promises.rm(root, { recursive: true, force: true, maxRetries: 3 });
  };
}
