import fs from "node:fs";
import { afterAll, describe, expect, it } from "vitest";
import { listedArchive } from "../../actions/toolchain/releases.ts";
import { createRunner } from "../support/act.ts";
import { scratch, writeTree } from "../support/files.ts";
import { bringUpFolder } from "../support/firmware.ts";
import { startGitHub } from "../support/github.ts";
import { serve } from "../support/http.ts";
import { repackedToolchain } from "../support/toolchain-archive.ts";

const github = await startGitHub();
const toolchain = repackedToolchain();
const server = await serve((request, response) => {
  if (request.url === "/toolchain.tar") fs.createReadStream(toolchain.file).pipe(response);
  else response.writeHead(404).end();
});
afterAll(server.close);

const runner = createRunner();
const repository = scratch({ "app/main.cpp": fs.readFileSync(`${bringUpFolder}/main.cpp`) });

async function runWorkflow(config: string, inputs: object, extra: { env?: object; path?: string[] } = {}) {
  writeTree(repository, {
    "et-cm33.yml": `version: 1\nboard: qemu\napp: app\n${config}\n`,
    ".github/workflows/ci.yml": `
on: push
jobs:
  firmware:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - id: firmware
        uses: org/et-cm33@v1
        with: ${JSON.stringify(inputs)}
      - run: test -s "\${{ steps.firmware.outputs.elf }}" && test "\${{ steps.firmware.outputs.verdict }}" = pass
`,
  });
  const { run, env, token, payload } = github.startRun();
  const result = await runner.run({
    repository,
    payload,
    path: extra.path,
    env: { ...env, ...extra.env },
    secrets: { GITHUB_TOKEN: token },
    ports: [github.port, server.port],
  });
  return { ...result, artifacts: github.artifactsOf(run) };
}

describe("a user's workflow", () => {
  const config = `toolchain-url: ${server.url}/toolchain.tar\ntoolchain-sha256: ${toolchain.sha256}`;
  let itcm: number;

  it("builds, checks, runs and uploads", async () => {
    const { code, log, outputs, summary, artifacts, warnings } = await runWorkflow(config, {});
    expect(code, log).toBe(0);
    expect(outputs["artifact-name"]).toBe("firmware-qemu");
    expect(warnings).toEqual([]);
    expect(summary).toMatch(/qemu: pass[^]*ITCM[^]*Where the time went[^]*missed: no entry/);
    const files = artifacts["firmware-qemu"];
    expect(Object.keys(files)).toEqual(
      expect.arrayContaining(["firmware.elf", "firmware.bin", "firmware.hex", "firmware.map", "run.log"]),
    );
    itcm = JSON.parse(Buffer.from(files["memory.json"]).toString()).banks.find(
      (bank: any) => bank.name === "ITCM",
    ).used;
  });

  it("downloads nothing on a new machine, and passes a budget that is met exactly", async () => {
    runner.forgetToolCache();
    const { code, log, summary } = await runWorkflow(`${config}\nbudgets: { ITCM: 1 }`, {
      budget: `ITCM=${itcm}`,
    });
    expect(code, log).toBe(0);
    expect(summary).toContain("Actions cache, saved");
    expect(server.requests).toEqual(["/toolchain.tar"]);
  });

  it("fails a budget that is one byte too small", async () => {
    const { code, errors, artifacts } = await runWorkflow(`${config}\nbudgets: { ITCM: ${itcm - 1} }`, {});
    expect(code).not.toBe(0);
    expect(errors).toEqual([expect.stringMatching(/ITCM is 1 B over/)]);
    expect(artifacts).toHaveProperty(["firmware-qemu", "memory.html"]);
  });
});

it.each([
  ["the board's default", "", {}, "14.2"],
  ["the file over the board", "toolchain: 13.3", {}, "13.3"],
  ["an input over the file", "toolchain: 13.3", { toolchain: "12.3" }, "12.3"],
])("takes %s", async (_, config, inputs, release) => {
  const { errors } = await runWorkflow(`toolchain-mirror: ${server.url}\n${config}`, inputs);
  expect(listedArchive(release).urls[0].endsWith(server.requests.at(-1)!)).toBe(true);
  expect(errors).toEqual([expect.stringContaining("404")]);
});
