import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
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
