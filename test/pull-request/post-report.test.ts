import { beforeAll, beforeEach, describe, expect, test } from "vitest";
import { cli } from "../support/cli.ts";
import { FAULTS, type GitHub, type StartedRun, startGitHub } from "../support/github.ts";
import { runStep } from "../support/github/action.ts";
import { linkFirmware, memoryReportOf } from "../support/github/firmware.ts";
import type { Pull } from "../support/github/state.ts";

const MARKER = "<!-- et-cm33 report -->";
let github: GitHub;
let pull: Pull;
let memory: string;

beforeAll(async () => {
  memory = await memoryReportOf(linkFirmware(1000));
});

beforeEach(async () => {
  github = await startGitHub();
  pull = openPull();
  return github.close;
});

function openPull(fork = false) {
  const base = github.commit();
  return github.openPull({ base, head: github.commit(base), fork });
}

/** A build's report, in version 1 of the stored format. */
function report({ run, payload }: StartedRun, name: string, changes: object = {}) {
  const pullRequest = (payload as { number: number }).number;
  const stored = {
    schemaVersion: 1,
    name,
    pullRequest,
    verdict: "pass",
    stages: [],
    acceptGrowthLabel: "accept-growth",
    ...changes,
  };
  return github.addArtifact(run, `et-cm33-report-${name}`, {
    "report.json": JSON.stringify(stored),
    "memory.json": memory,
  });
}

const FAILED_RUN = {
  verdict: "fail",
  stages: [{ name: "Run", verdict: "fail", detail: "Output 0 is 3, not 2." }],
};
const post = (job: StartedRun, inputs = {}) => runStep("post-report", job, inputs);
const headlines = () => github.state.comments.map(({ body }) => body.split("\n")[2]);

test("one comment holds every board and workflow, failures first, and the next commit edits it", async () => {
  github.state.maxPageSize = 1;
  const first = github.startRun({ pull });
  report(first, "imx93");
  report(first, "qemu", FAILED_RUN);
  report(github.startRun({ pull, workflow: "other.yml" }), "rt700");
  const result = await post(first);
  const [comment] = github.state.comments;
  expect(result).toMatchObject({
    code: 0,
    outputs: { "overall-verdict": "fail", "comment-url": comment!.html_url },
  });
  expect(comment!.body).toMatch(
    /### ❌ Firmware fails: qemu\n[^]*❌ qemu[^]*❌ Run: Output 0 is 3[^]*✅ imx93[^]*✅ rt700/,
  );

  pull.head.sha = github.commit(pull.head.sha);
  const second = github.startRun({ pull });
  report(second, "qemu");
  await post(second);
  expect(github.state.comments).toEqual([comment]);
  expect(headlines()).toEqual(["### ✅ Firmware passes: qemu (built, not run)"]);

  // The first run, finishing late.
  expect((await post(first)).log).toContain("newer commit");
  expect(headlines()).toEqual(["### ✅ Firmware passes: qemu (built, not run)"]);
});

test("a re-run's or a later run's report replaces the earlier one", async () => {
  const earlier = github.startRun({ pull });
  report(earlier, "imx93", FAILED_RUN);
  const job = github.startRun({ pull });
  report(job, "imx93");
  report(job, "qemu", FAILED_RUN);
  job.run.attempt++;
  report(job, "qemu");
  await post(job);
  expect(headlines()).toEqual(["### ✅ Firmware passes: imx93 (built, not run), qemu (built, not run)"]);
});

test("the later attempt's report counts, even when its id is the lower", async () => {
  const job = github.startRun({ pull });
  const earlier = report(job, "qemu");
  earlier.created = new Date(Date.now() - 60_000);
  job.run.attempt++;
  report(job, "qemu", FAILED_RUN);
  earlier.id = github.state.nextId();
  for (const poster of [job, github.startRun({ after: job.run })])
    expect((await post(poster)).outputs["overall-verdict"]).toBe("fail");
});

test.each(["POST", "PATCH"])("a matrix job whose %s lands after another's loses nothing", async (method) => {
  const job = github.startRun({ pull });
  if (method === "PATCH")
    github.state.comments.push({
      id: 1,
      pull: pull.number,
      body: MARKER,
      user: { login: "bot", type: "Bot" },
      html_url: "url",
    });
  report(job, "imx93");
  github.intercept(new RegExp(`^${method} ~/issues`), async (proceed) => {
    report(job, "qemu", FAILED_RUN);
    await post(job);
    return proceed();
  });
  await post(job);
  expect(headlines()).toEqual(["### ❌ Firmware fails: qemu"]);
  expect(github.state.comments[0]!.body).toContain("✅ imx93");
});

test("a comment that was created despite a gateway error is not created again", async () => {
  const job = github.startRun({ pull });
  report(job, "qemu");
  github.intercept(/^POST ~\/issues/, (proceed) => proceed() && FAULTS.badGateway());
  expect(await post(job)).toMatchObject({ code: 0, warnings: "" });
  expect(github.calls.filter((call) => call.startsWith("POST ~"))).toHaveLength(1);
  expect(github.state.comments).toHaveLength(1);
});

test("a person's comment with the marker is left alone, unless the token is theirs", async () => {
  const theirs = {
    id: 1,
    pull: pull.number,
    body: `${MARKER} mine`,
    user: { login: "person", type: "User" as const },
    html_url: "url",
  };
  github.state.comments.push(theirs);
  const job = github.startRun({ pull });
  report(job, "qemu");
  await post(job);
  expect(github.state.comments.map(({ body }) => body)).toEqual([
    `${MARKER} mine`,
    expect.stringContaining("passes"),
  ]);

  github.state.tokens.get(job.token)!.login = "person";
  await post(job);
  expect(github.state.comments).toEqual([theirs]);
  expect(theirs.body).toContain("passes");
});

test("a job that died without a report is no pass, and takes back an older one", async () => {
  const job = github.startRun({ pull });
  report(job, "qemu");
  job.run.jobs.push({ name: "Build imx93", conclusion: "timed_out" });
  expect((await post(job)).outputs["overall-verdict"]).toBe("error");
  expect(github.state.comments[0]!.body).toMatch(/incomplete\n\nBuild imx93 failed/);

  pull.head.sha = github.commit(pull.head.sha);
  await post(github.startRun({ pull }), { status: "failure" });
  expect(headlines()).toEqual(["### ⚠️ Firmware results are missing"]);
});

test('it comments without "actions: read"', async () => {
  const job = github.startRun({ pull, permissions: { "pull-requests": "write" } });
  report(job, "qemu");
  await post(job);
  expect(headlines()).toEqual(["### ✅ Firmware passes: qemu (built, not run)"]);
});

test("a rate limit that lasts leaves the summary and a warning, at once", async () => {
  const job = github.startRun({ pull });
  report(job, "qemu");
  github.intercept(/issues/, () => FAULTS.primaryLimit(3000), Infinity);
  const result = await post(job);
  expect(result).toMatchObject({
    code: 0,
    summary: expect.stringContaining("passes"),
    warnings: expect.stringContaining("rate limit"),
  });
  expect(github.calls.filter((call) => call.includes("issues"))).toHaveLength(1);
});

test("a push makes no request, and a terminal gets an explanation", async () => {
  expect((await post(github.startRun())).code).toBe(0);
  expect(github.calls).toEqual([]);
  expect(await cli(["post-report"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("only inside a GitHub Actions job"),
  });
});

describe("a fork", () => {
  const afterwards = ({ run }: StartedRun) =>
    github.startRun({
      after: run,
      workflow: "report.yml",
      permissions: { actions: "read", "pull-requests": "write" },
    });

  test("gets the summary and a notice from its own run, and the comment from workflow_run", async () => {
    const fromFork = openPull(true);
    const job = github.startRun({ pull: fromFork });
    report(job, "qemu");
    expect(await post(job)).toMatchObject({
      code: 0,
      summary: expect.stringContaining("Firmware passes"),
      notices: expect.stringContaining("report.yml"),
    });
    expect(github.state.comments).toEqual([]);

    await post(afterwards(job));
    expect(github.state.comments).toMatchObject([
      { pull: fromFork.number, body: expect.stringContaining("the fork's own build") },
    ]);
  });

  test("cannot choose the pull request, or add to one that has the same commit", async () => {
    const job = github.startRun({
      pull: github.openPull({ base: pull.base.sha, head: pull.head.sha, fork: true }),
    });
    report(job, "forged", { pullRequest: pull.number });
    await post(afterwards(job));
    expect(github.state.comments).toEqual([]);

    const own = github.startRun({ pull, workflow: "other.yml" });
    report(own, "qemu");
    await post(own);
    expect(headlines()).toEqual(["### ✅ Firmware passes: qemu (built, not run)"]);
  });

  test("has its broken artifacts named, and they are no pass", async () => {
    const job = github.startRun({ pull: openPull(true) });
    report(job, "good");
    report(job, "newer", { schemaVersion: 2 });
    report(job, "verdict", { verdict: "<b>pass</b>" });
    github.addArtifact(job.run, "et-cm33-report-escape", { "../report.json": "{}" });
    github.addArtifact(job.run, "et-cm33-report-bomb", { "report.json": new Uint8Array(65 * 1024 ** 2) });
    expect((await post(afterwards(job))).outputs["overall-verdict"]).toBe("error");
    expect(github.state.comments[0]!.body).toMatch(
      /bomb cannot[^]*the limit[^]*outside its folder[^]*"schemaVersion"[^]*"verdict"/,
    );
  });
});
