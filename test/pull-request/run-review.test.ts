import { expect, onTestFinished, test } from "vitest";
import { startRun } from "../run/support.ts";
import { writeStandInModel, buildTestFirmware } from "../support/firmware.ts";
import { scratch } from "../support/files.ts";
import { buildBoardRunner } from "../support/board/firmware.ts";
import { startImx93 } from "../support/board/imx93.ts";
import { type StartedRun, startGitHub } from "../support/github.ts";
import { runStep } from "../support/github/action.ts";

test("run-firmware holds its measured time against the base's, and the comment shows it", async () => {
  const github = await startGitHub();
  const board = await startImx93();
  onTestFinished(() => board.stop());
  await board.powerOn();
  const { elf, model } = await buildBoardRunner("imx93");
  const onBoard = (job: StartedRun, model: string) =>
    runStep("run-firmware", { ...job, env: { ...job.env, ...board.env } }, { ...inputs, model });
  const inputs = { board: "imx93", elf, budget: "inference-time.max-growth=10%" };
  const push = github.startRun();
  expect(await onBoard(push, model)).toMatchObject({ code: 0 });
  expect(Object.keys(github.artifactsOf(push.run))).toEqual(["et-cm33-baseline-imx93-run"]);

  const job = github.startRun({ pull: github.openPull({ base: push.sha, head: github.commit(push.sha) }) });
  const slow = writeStandInModel(`${scratch()}/double.pte`, "slow");
  expect(await onBoard(job, slow)).toMatchObject({ code: 1 });
  await runStep("post-report", job);
  expect(github.state.comments[0]!.body).toMatch(
    /fails: imx93 run[^]*inference-time grew[^]*accept-growth[^]*Compared with commit/,
  );
});

test("an inference that waits for the timer is not timed on QEMU, so a limit on its cycles is an error", async () => {
  const { elf } = await buildTestFirmware();
  const model = writeStandInModel(`${scratch()}/double.pte`, "waiting");
  const result = await startRun({ elf, model, budget: "cycles=1G" }).done;
  expect(result.json).toMatchObject({ verdict: "error", runs: [{ outputsChecked: true }] });
  expect(result.read("run.log")).toContain("it waits for a timer");
});
