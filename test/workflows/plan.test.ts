import { execFileSync } from "node:child_process";
import { beforeAll, expect, test } from "vitest";
import { scratch } from "../support/files.ts";
import { type GitHub, startGitHub } from "../support/github.ts";
import { runStep } from "../support/github/action.ts";
import { linkFirmware } from "../support/github/firmware.ts";

let github: GitHub;

beforeAll(async () => {
  github = await startGitHub();
  return github.close;
});

const project = () => scratch({ "et-cm33.yml": "version: 1\nboards:\n  qemu:\n  frdm-imx93:\n" });

test.each([
  [{}, ["qemu", "imx93"]],
  [{ purpose: "hardware" }, ["imx93"]],
  [{ board: '["RT700", "imx93"]' }, ["rt700", "imx93"]],
  [{ board: "- imx93, mcimx93evk\r\n- rt700 qemu,\r\n" }, ["imx93", "rt700", "qemu"]],
])("%j builds %j", async (inputs, boards) => {
  expect(JSON.parse((await runStep("plan", github.startRun(), inputs, project())).outputs.boards!)).toEqual(
    boards,
  );
});

test("each board gets its runner's labels", async () => {
  const { outputs } = await runStep("plan", github.startRun(), {
    board: "imx93 rt700",
    labels: "[lab 2, rig-{board}]",
  });
  expect(JSON.parse(outputs.labels!)).toEqual({
    imx93: ["lab 2", "rig-imx93"],
    rt700: ["lab 2", "rig-rt700"],
  });
});

test.each([
  [{}, "No board was chosen"],
  [{ board: "qemu", purpose: "hardware" }, "cannot stand for hardware"],
  [{ board: "imx39" }, "imx93"],
  [{ board: "qemu", purpose: "release" }, "needs a tag"],
])("%j is refused", async (inputs, message) => {
  expect(await runStep("plan", github.startRun(), inputs)).toMatchObject({
    code: 2,
    errors: expect.stringContaining(message),
  });
});

test("a fork's code reaches no board by any event, unless that is allowed", async () => {
  const pull = (fork: boolean) => github.openPull({ base: github.commit(), head: github.commit(), fork });
  const fromFork = github.startRun({ pull: pull(true) });
  const hardware = { purpose: "hardware", board: "imx93" };
  for (const job of [
    fromFork,
    github.startRun({ pull: pull(true), event: "pull_request_target" }),
    github.startRun({ after: fromFork.run }),
    github.startRun({ event: "pull_request_review" }),
  ]) {
    expect(await runStep("plan", job, hardware)).toMatchObject({
      code: 2,
      errors: expect.stringContaining("from a fork"),
    });
  }
  expect((await runStep("plan", fromFork, { ...hardware, "allow-forks": "true" })).code).toBe(0);
  expect((await runStep("plan", github.startRun({ pull: pull(false) }), hardware)).code).toBe(0);
});

test("a private repository attests only in an enterprise, and learns so before it builds", async () => {
  const plan = (attest: string, enterprise = false) =>
    runStep("plan", github.startRun({ tag: "v1", enterprise }), {
      purpose: "release",
      board: "qemu",
      attest,
    });
  expect(await plan("false")).toMatchObject({ code: 0, notices: expect.stringContaining("no provenance") });
  expect(await plan("true")).toMatchObject({ code: 2, errors: expect.stringContaining("Enterprise Cloud") });
  expect(await plan("true", true)).toMatchObject({ code: 0, notices: "" });
});

test("pull_request_target is judged only on the pull request's head or its merge", async () => {
  const cwd = linkFirmware(100);
  const git = (...args: string[]) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], { cwd })
      .toString()
      .trim();
  git("init", "-q");
  const tree = git("write-tree");
  const commit = (...parents: string[]) =>
    git("commit-tree", tree, "-m", "c", ...parents.flatMap((sha) => ["-p", sha]));
  const base = commit();
  const head = commit(base);
  const job = github.startRun({
    pull: github.openPull({ base, head }),
    event: "pull_request_target",
    sha: base,
  });

  git("checkout", "-q", base);
  for (const step of ["plan", "pipeline", "check-memory"]) {
    expect(await runStep(step, job, { board: "qemu", map: "app.map" }, cwd), step).toMatchObject({
      code: 2,
      errors: expect.stringMatching(/pull_request_target.*report.yml/),
    });
  }
  expect(github.artifactsOf(job.run)).toEqual({});
  for (const sha of [head, commit(base, head)]) {
    git("checkout", "-q", sha);
    expect((await runStep("plan", job, { board: "qemu" }, cwd)).code).toBe(0);
  }
});
