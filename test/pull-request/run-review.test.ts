import { expect, test } from "vitest";
import { writeStandInModel, buildTestFirmware } from "../support/firmware.ts";
import { scratch } from "../support/files.ts";
import { startGitHub } from "../support/github.ts";
import { runStep } from "../support/github/action.ts";

test("run-firmware holds its measured time against the base's, and the comment shows it", async () => {
  const github = await startGitHub();
  const { elf, model } = await buildTestFirmware();
  const inputs = { board: "qemu", elf, budget: "inference-time.max-growth=10%" };
  const push = github.startRun();
  expect(await runStep("run-firmware", push, { ...inputs, model })).toMatchObject({ code: 0 });
  expect(Object.keys(github.artifactsOf(push.run))).toEqual(["et-cm33-baseline-qemu-run"]);

  const job = github.startRun({ pull: github.openPull({ base: push.sha, head: github.commit(push.sha) }) });
  const slow = writeStandInModel(`${scratch()}/double.pte`, "slow");
  expect(await runStep("run-firmware", job, { ...inputs, model: slow })).toMatchObject({ code: 1 });
  await runStep("post-report", job);
  expect(github.state.comments[0]!.body).toMatch(
    /fails: qemu run[^]*inference-time grew[^]*accept-growth[^]*Compared with commit/,
  );
});
