import { execFile } from "node:child_process";
import fs from "node:fs";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { cli, cliJson, cliPath } from "../support/cli.ts";
import { repoRoot, scratch, writeTree } from "../support/files.ts";
import { standInPackage } from "../support/firmware.ts";

// With no ExecuTorch source or SDK here, the real export is built for QEMU on a stand-in, which cannot run it.
// examples.yml runs the page as it is.
it("every command of the tutorial works", async () => {
  const cache = scratch();
  const python = process.env.TEST_EXPORT_PYTHON!;
  const cwd = scratch({ "digits.py": fs.readFileSync(`${repoRoot}/firmware/examples/digits/digits.py`) });
  const exportFlags = ["--board", "qemu", "--backend", "portable", "--exporter-python", python];
  const exported = await cli(["export-model", "--script", "digits.py", ...exportFlags], { cwd, cache });
  expect(exported.code, exported.stderr).toBe(0);
  const { json } = await cliJson(["inspect-model", "--model", "build/qemu/models/digits.pte"], { cwd });

  const libraries = scratch();
  fs.cpSync(standInPackage, libraries, { recursive: true });
  const operators = json.methods[0].operators.map((name: string) => ({ name }));
  const manifest = JSON.parse(fs.readFileSync(`${libraries}/executorch.json`, "utf8"));
  writeTree(libraries, {
    "executorch.json": JSON.stringify({ ...manifest, operators, registrySize: operators.length }),
  });
  const bin = scratch({
    "et-cm33": `#!/bin/bash
      set -- \${@//imx93/qemu}
      case $1 in init | pipeline)
        set -- $(sed 's/--exporter-packages [^ ]*//' <<<"$*") ${exportFlags.join(" ")} \\
          --toolchain system --executorch-package ${libraries} --no-run --waive operator-missing
      esac
      exec ${process.execPath} ${cliPath} "$@"`,
  });
  fs.chmodSync(`${bin}/et-cm33`, 0o755);

  const env = { PATH: `${bin}:${process.env.PATH}`, HOME: scratch(), ET_CM33_CACHE: cache };
  const { stdout, stderr } = await promisify(execFile)(`${repoRoot}/scripts/tutorial`, { env });
  expect(stdout).toMatch(/Wrote et-cm33.yml[^]*qemu: pass[^]*firmware-v1.0.0-qemu.zip[^]*0 errors/);
  expect(stderr).toMatch(/new tag.*v1.0.0/);
});
