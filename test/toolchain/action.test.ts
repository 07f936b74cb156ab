import fs from "node:fs";
import { expect, it } from "vitest";
import { createRunner } from "../support/act.ts";
import { scratch } from "../support/files.ts";
import { serve } from "../support/http.ts";
import { thinToolchain } from "../support/toolchain-archive.ts";

it("setup-toolchain looks in the tool cache, then the Actions cache, then downloads", async () => {
  const archive = thinToolchain();
  const server = await serve((_, response) => response.end(fs.readFileSync(archive.file)));
  const repository = scratch({
    ".github/workflows/ci.yml": `
on: push
jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: org/et-cm33/setup-toolchain@v1
        with: { url: "${server.url}/t.tar.xz", sha256: "${archive.sha256}", cache: "\${{ env.CACHE }}" }
      - run: test "$(command -v arm-none-eabi-gcc)" = "$ARMGCC_DIR/bin/arm-none-eabi-gcc"
`,
  });
  const runner = createRunner();
  const run = async (env = {}) => {
    const result = await runner.run({ repository, ports: [server.port], env });
    expect(result.code, result.log).toBe(0);
    return result;
  };

  const cold = await run();
  expect(cold.outputs["cache-hit"]).toBe("false");
  expect(cold.records.some((record) => record.command === "add-matcher")).toBe(true);
  expect((await run()).log).toContain("found in the tool cache");
  runner.forgetToolCache();
  expect((await run()).log).toContain("found in the Actions cache");
  expect(server.requests).toHaveLength(1);

  runner.forgetToolCache();
  await run({ CACHE: "false" });
  expect(server.requests).toHaveLength(2);
});
