import fs from "node:fs";
import { expect, it } from "vitest";
import { tryRun } from "../../actions/host/process.ts";
import { repoRoot, scratch } from "../support/files.ts";
import { serve } from "../support/http.ts";

it("the refresh script adds a release, and refuses a digest that has changed", async () => {
  let digest = "a".repeat(64);
  const server = await serve((request, response) => {
    if (request.url!.includes("16.1.rel1-x86_64")) response.end(`${digest}  archive\n`);
    else response.writeHead(404).end();
  });
  const table = `${scratch({ "table.json": "{}" })}/table.json`;
  const refresh = (...releases: string[]) =>
    tryRun(
      "npm",
      ["run", "refresh-toolchains", "--", "--base-url", server.url, "--table", table, ...releases],
      { cwd: repoRoot },
    );

  expect((await refresh("16.1.Rel1")).exitCode).toBe(0);
  const urls = [`${server.url}/16.1.rel1/arm-gnu-toolchain-16.1.rel1-x86_64-arm-none-eabi.tar.xz`];
  const expected = { "16.1.rel1": { "linux-x64": { sha256: digest, urls } } };
  expect(JSON.parse(fs.readFileSync(table, "utf8"))).toEqual(expected);

  digest = "b".repeat(64);
  expect(await refresh()).toMatchObject({ exitCode: 1, output: expect.stringContaining("is pinned") });
  expect(JSON.parse(fs.readFileSync(table, "utf8"))).toEqual(expected);
});
