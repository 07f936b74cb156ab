import fs from "node:fs";
import { expect, it } from "vitest";
import { run, tryRun } from "../../actions/host/process.ts";
import { repoRoot, scratch } from "../support/files.ts";

const offline = ["--offline", "--no-audit", "--no-fund", "--loglevel=error"];

async function fromPack() {
  const folder = scratch();
  await run("npm", ["pack", ...offline, "--pack-destination", folder], { cwd: repoRoot });
  return `${folder}/${fs.readdirSync(folder)[0]}`;
}

it.each([
  ["npm pack", fromPack],
  ["a git URL", async () => `git+file://${repoRoot}`],
])("the CLI installs from %s and runs the pipeline outside the checkout", async (_, source) => {
  const cwd = scratch({ "package.json": "{}", "sdk/mcuxsdk/cmake/toolchain/armgcc.cmake": "" });
  await run("npm", ["install", ...offline, await source()], { cwd });
  const cli = (...args: string[]) =>
    tryRun(`${cwd}/node_modules/.bin/et-cm33`, args, { cwd, env: { ET_CM33_CACHE: scratch() } });

  const pipeline = await cli(
    "pipeline",
    "--config",
    "node_modules/et-cm33/firmware/examples/bring-up/et-cm33.yml",
  );
  expect(pipeline).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("qemu: pass") });
  // It gets as far as the file that the built-in patch names.
  expect((await cli("apply-patches", "--sdk", "sdk", "--patches", "imx93-got")).output).toContain("_ram.ld");
});

it("the demo falls back to bring-up when ExecuTorch's source is out of reach", async () => {
  const { exitCode, stdout } = await tryRun(`${repoRoot}/scripts/demo`, [scratch()], {
    cwd: scratch(),
    env: { ET_CM33_CACHE: scratch() },
  });
  expect(stdout).toMatch(/^Cannot reach ExecuTorch's source[^]*ITCM is .* under its budget[^]*qemu: pass/);
  expect(exitCode).toBe(0);
});
