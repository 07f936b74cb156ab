import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { Outputs } from "../../actions/host/outputs/outputs.ts";
import { scratch } from "../support/files.ts";
import { startGitHub } from "../support/github.ts";
import { runStep } from "../support/github/action.ts";

test("the upload leaves out build trees and links, and never overwrites another job's", async () => {
  const github = await startGitHub();
  const job = github.startRun();
  const folder = scratch({ "a b.elf": "elf", "models/é.pte": "model", ".build/main.o": "" });
  fs.symlinkSync(path.join(scratch({ key: "secret" }), "key"), path.join(folder, "link"));
  const inputs = {
    path: folder,
    board: "frdm-imx93",
    "report-name": '{ "board": "frdm-imx93", "model": "m/a.pte" }',
  };

  expect((await runStep("upload", job, inputs)).outputs).toEqual({
    "artifact-name": "firmware-imx93-m-a.pte",
  });
  expect(Object.keys(github.artifactsOf(job.run)["firmware-imx93-m-a.pte"]!)).toEqual([
    "a b.elf",
    "models/é.pte",
  ]);
  expect(await runStep("upload", job, inputs)).toMatchObject({
    code: 2,
    errors: expect.stringContaining('"report-name"'),
  });
  expect(await runStep("upload", job, { path: "missing" })).toMatchObject({
    code: 0,
    outputs: { "artifact-name": "" },
  });
});

test("a board's folder in the matrix names the artifact as its id does, and the record of outputs goes along", async () => {
  const github = await startGitHub();
  const job = github.startRun();
  const cwd = scratch({ "boards/mine/board.json": '{ "extends": "imx93" }' });
  new Outputs(`${cwd}/out`).write("firmware.zip", "bundle");
  const board = "./boards/mine";
  const inputs = {
    kind: "bundle",
    path: "out",
    board,
    "report-name": JSON.stringify({ board }),
    "retention-days": "3",
  };
  await runStep("upload", job, inputs, cwd);
  expect(Object.keys(github.artifactsOf(job.run)["et-cm33-bundle-mine"]!)).toEqual([
    ".et-cm33-outputs",
    "firmware.zip",
  ]);
  expect((Date.parse(github.state.artifacts[0]!.expiresAt!) - Date.now()) / 86_400_000).toBeCloseTo(3, 0);
  expect(await runStep("download-firmware", job, { path: "in", board }, cwd)).toMatchObject({ code: 0 });

  github.state.isQuotaFull = true;
  expect(await runStep("upload", github.startRun(), inputs, cwd)).toMatchObject({
    code: 2,
    errors: expect.stringContaining("quota"),
  });
});
