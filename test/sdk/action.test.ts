import { expect, it } from "vitest";
import { SDK_PYTHON_PACKAGES } from "../../actions/sdk/python.ts";
import { MAIN, sdkProject } from "../cmake-project/projects.ts";
import { createRunner } from "../support/act.ts";
import { scratch, writeTree } from "../support/files.ts";
import { buildWheel, serveIndex } from "../support/wheel.ts";
import { LINKER_SCRIPT, makeUpstream, serveGit } from "./upstream.ts";

it("setup-sdk, apply-patches and build-firmware get through faults, then run with every remote gone", async () => {
  let fault: "missing" | "cut" | undefined;
  const git = await serveGit(makeUpstream().mirror, (request, response) => {
    if (!fault || !request.url!.includes("mcu-sdk-examples")) return false;
    if (fault === "missing") return !!response.writeHead(404).end();
    if (request.method !== "POST") return false;
    response.writeHead(200, { "content-type": "application/x-git-upload-pack-result" });
    response.write("000dpackfile\n1000\x01PACK", () => request.socket.destroy());
    return true;
  });
  const index = await serveIndex(
    SDK_PYTHON_PACKAGES.map((pin) => buildWheel(...(pin.split("==") as [string, string]))),
  );
  const repository = scratch({
    ...sdkProject,
    ".github/workflows/ci.yml": `
on: push
jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - id: sdk
        uses: org/et-cm33/setup-sdk@v1
        with: { board: imx93, git-mirror: "${git.url}", pip-index: "${index.url}" }
      - run: |
          test "$SdkRootDirPath/mcuxsdk" = "\${{ steps.sdk.outputs.mcuxsdk }}"
          test -x "$MCUX_VENV_PATH/python"
          test "$(grep -c got.plt "$SdkRootDirPath/mcuxsdk/${LINKER_SCRIPT}")" = 0
      - uses: org/et-cm33/apply-patches@v1
      - uses: org/et-cm33/build-firmware@v1
        with: { board: imx93, project: ., preset: debug }
      - run: grep got.plt build/imx93/app.map && grep imx93-got build/imx93/build.json
`,
  });
  const runner = createRunner();
  const run = () => runner.run({ repository, ports: [git.port, index.port] });

  for (fault of ["missing", "cut"] as const) {
    const failed = await run();
    expect(failed.code, failed.log).toBe(1);
    expect(failed.errors).toEqual([expect.stringMatching(/^SDK project mcu-sdk-examples: Cannot fetch/)]);
  }

  fault = undefined;
  const cold = await run();
  expect(cold.code, cold.log).toBe(0);
  expect(cold.log).toContain("Fetching MCUXpresso SDK v25.09.00");

  git.close();
  index.close();
  runner.forgetToolCache();
  const warm = await run();
  expect(warm.code, warm.log).toBe(0);
  expect(warm.log).toContain("MCUXpresso SDK v25.09.00 for imx93: found in the Actions cache");
  expect(warm.log).toContain("ccache: found in the Actions cache");
  expect(warm.warnings).toEqual([]);

  writeTree(repository, { "main.c": `${MAIN}int broken = ;\n` });
  const broken = await run();
  expect(broken.code).toBe(1);
  expect(broken.records.find(({ command }) => command === "error").kvPairs).toMatchObject({
    file: "main.c",
    line: "3",
  });
});
