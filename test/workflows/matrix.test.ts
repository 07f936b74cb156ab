import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { createRunner } from "../support/act.ts";
import { scratch } from "../support/files.ts";
import { startGitHub } from "../support/github.ts";
import { linkFirmware } from "../support/github/firmware.ts";

const WORKFLOW = `on: pull_request
jobs:
  size:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        preset: [debug, release]
    steps:
      - uses: actions/checkout@v7
      - uses: org/et-cm33/check-memory@v1
        with:
          map: \${{ matrix.preset }}/app.map
          budget: FLASH=4KiB
      - uses: org/et-cm33/post-report@v1
        if: \${{ !cancelled() }}
`;

test("matrix jobs that check their own maps share one comment, with no set-up", async () => {
  const github = await startGitHub();
  const map = (tableBytes: number) => fs.readFileSync(path.join(linkFirmware(tableBytes), "app.map"));
  const repository = scratch({
    ".github/workflows/size.yml": WORKFLOW,
    "debug/app.map": map(5000),
    "release/app.map": map(1000),
  });
  const base = github.commit();
  const { event, payload, env, token } = github.startRun({
    pull: github.openPull({ base, head: github.commit(base) }),
  });

  const { log } = await createRunner().run({
    repository,
    event,
    payload,
    env,
    secrets: { GITHUB_TOKEN: token },
    ports: [github.port],
  });
  expect(github.state.comments, log).toMatchObject([
    { body: expect.stringMatching(/fails: app debug\n[^]*✅ app release/) },
  ]);
  expect(log).not.toContain(token);
});
