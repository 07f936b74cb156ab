import { execFileSync } from "node:child_process";
import { beforeAll, beforeEach, expect, test } from "vitest";
import { FAULTS, type GitHub, type RunOptions, type StartedRun, startGitHub } from "../support/github.ts";
import { runStep } from "../support/github/action.ts";
import { linkFirmware, memoryReportOf } from "../support/github/firmware.ts";

const BASELINE = "et-cm33-baseline-app";
let github: GitHub;
let small: string, large: string, smallReport: string, largeReport: string;

beforeAll(async () => {
  [small, large] = [linkFirmware(1000), linkFirmware(5000)];
  [smallReport, largeReport] = await Promise.all([memoryReportOf(small), memoryReportOf(large)]);
});

beforeEach(async () => {
  github = await startGitHub();
  return github.close;
});

/** Checks the large firmware, and returns what it left for the comment. */
async function check(job: StartedRun, inputs: Record<string, string> = {}, folder = large) {
  const result = await runStep(
    "check-memory",
    job,
    { map: "app.map", budget: "FLASH.max-growth=2KiB", ...inputs },
    folder,
  );
  const stored = github.artifactsOf(job.run)["et-cm33-report-app"]?.["memory.json"];
  return { ...result, memory: stored && JSON.parse(Buffer.from(stored).toString()) };
}

function stored(report: string, options: RunOptions) {
  return github.addArtifact(github.startRun(options).run, BASELINE, { "memory.json": report });
}

function pullOn(base: string, fork = false) {
  return github.openPull({ base, head: github.commit(base), fork });
}

const named = (commit: string) => `commit ${commit.slice(0, 7)}`;

test("a push stores a baseline, and a pull request that outgrows it fails", async () => {
  const push = github.startRun();
  expect(await check(push, {}, small)).toMatchObject({ code: 0, warnings: "" });
  expect(Object.keys(github.artifactsOf(push.run))).toEqual([BASELINE]);

  const job = github.startRun({ pull: pullOn(push.sha) });
  const result = await check(job);
  expect(result.code).toBe(1);
  expect(result.memory.baseline).toEqual({ name: named(push.sha) });
  expect(result.memory.checks).toContainEqual(
    expect.objectContaining({ rule: "max-growth", actual: 4000, status: "error" }),
  );
  expect(Object.keys(github.artifactsOf(job.run))).toEqual(["et-cm33-report-app"]);
});

test("the base is the merge's first parent, not the event's base or the branch's tip", async () => {
  const old = github.commit();
  const merged = github.commit(old);
  const tip = github.commit(merged);
  stored(largeReport, { sha: old });
  stored(smallReport, { sha: merged });
  stored(largeReport, { sha: tip });
  github.state.maxPageSize = 1;
  const pull = pullOn(old);
  const result = await check(github.startRun({ pull, sha: github.commit(merged, pull.head.sha) }));
  expect(result.memory.baseline).toEqual({ name: named(merged) });
});

test("a job that checks out the head is compared with the merge base", async () => {
  const folder = linkFirmware(5000);
  const git = (...args: string[]) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], { cwd: folder });
  git("init", "-q");
  git("commit", "-q", "--allow-empty", "-m", "Head");
  const [head, forkPoint] = [git("rev-parse", "HEAD").toString().trim(), github.commit()];
  github.state.commits.set(head, [forkPoint]);
  const tip = github.commit(forkPoint);
  stored(smallReport, { sha: forkPoint });
  stored(largeReport, { sha: tip });
  const result = await check(github.startRun({ pull: github.openPull({ base: tip, head }) }), {}, folder);
  expect(result.memory.baseline).toEqual({ name: named(forkPoint) });
});

test("an ancestor's, an expired, a corrupt or a fork's report never stands for the base's", async () => {
  const oldest = github.commit();
  const base = github.commit(oldest);
  stored(largeReport, { sha: oldest });
  stored(largeReport, { sha: base }).expired = true;
  stored(largeReport.slice(0, 100), { sha: base });
  stored(largeReport, { sha: base }).digest = `sha256:${"0".repeat(64)}`;
  // Runs that have the base as their head, and are not pushes to this repository.
  stored(largeReport, { pull: github.openPull({ base: oldest, head: base, branch: "main", fork: true }) });
  stored(largeReport, { pull: github.openPull({ base: oldest, head: base }) });
  stored(largeReport, { sha: base }).run.head_repository = github.state.fork;
  github.state.maxPageSize = 2;

  const pull = pullOn(base);
  const result = await check(github.startRun({ pull }));
  expect(result).toMatchObject({ code: 2, errors: expect.stringContaining("has expired") });
  expect(result.memory.baseline).toBeUndefined();
  expect(result.warnings).toMatch(/does not match the digest[^]*truncated/);
  pull.labels.push({ name: "accept-growth" });
  expect((await check(github.startRun({ pull }))).code).toBe(0);
});

test("a base that the workflow's paths left out has its last build's report, and not another workflow's", async () => {
  const tree = { ".github/workflows/firmware.yml": "on:\n  push:\n    paths: [a/**]\n", "a/main.c": "1" };
  const built = github.commit();
  const [skipped, lost] = [github.commit(built), github.commit(built)];
  github.state.trees.set(built, tree);
  github.state.trees.set(skipped, { ...tree, "b/main.c": "1" });
  github.state.trees.set(lost, { ...tree, "a/main.c": "2" });
  stored(smallReport, { sha: built });
  for (const sha of [skipped, lost]) stored(largeReport, { sha, workflow: "other.yml" });

  const result = await check(github.startRun({ pull: pullOn(skipped) }));
  expect(result).toMatchObject({ code: 1, memory: { baseline: { name: named(built) } } });
  expect((await check(github.startRun({ pull: pullOn(lost) }))).code).toBe(2);
});

test("a base that is still building is waited for", async () => {
  const { run, sha } = github.startRun();
  run.status = "in_progress";
  github.intercept(/GET ~\/actions\/runs$/, (proceed) => proceed());
  github.intercept(/GET ~\/actions\/runs$/, (proceed) => {
    github.addArtifact(run, BASELINE, { "memory.json": largeReport });
    return proceed();
  });
  const result = await check(github.startRun({ pull: pullOn(sha) }));
  expect(result).toMatchObject({
    code: 0,
    log: expect.stringContaining("Waiting for"),
    memory: { baseline: { name: named(sha) } },
  });
});

test("an API that stays down is no pass", async () => {
  const pull = pullOn(github.commit());
  stored(smallReport, { sha: pull.base.sha });
  github.intercept(/actions\/artifacts$/, FAULTS.badGateway, 4);
  expect(await check(github.startRun({ pull }))).toMatchObject({
    code: 2,
    errors: expect.stringContaining("502"),
  });
});

test("a merge queue's entry is compared with the queue's base, under its pull request's labels", async () => {
  const pull = pullOn(github.commit());
  const base = github.commit(pull.base.sha);
  stored(largeReport, { sha: pull.base.sha });
  stored(smallReport, { sha: base, event: "merge_group" });
  const entry = () => check(github.startRun({ queued: { pull, base } }));
  expect(await entry()).toMatchObject({ code: 1, errors: expect.stringContaining("4,000 B") });
  pull.labels.push({ name: "accept-growth" });
  expect((await entry()).code).toBe(0);
});

test("two jobs of one workflow do not borrow each other's baseline", async () => {
  const inJob = (job: StartedRun, id: string) => ({ ...job, env: { ...job.env, GITHUB_JOB: id } });
  const push = github.startRun();
  await check(inJob(push, "other"));
  expect((await check(inJob(github.startRun({ pull: pullOn(push.sha) }), "this"))).code).toBe(2);
});

test("of two workflows' baselines, a workflow takes its own", async () => {
  const base = github.commit();
  stored(smallReport, { sha: base });
  stored(largeReport, { sha: base, workflow: "debug.yml" });
  expect((await check(github.startRun({ pull: pullOn(base, true) }))).code).toBe(1);
});

test("on a base that never had the check, budgets still apply", async () => {
  const result = await check(github.startRun({ pull: pullOn(github.commit()) }), {
    budget: "FLASH=4KiB\nFLASH.max-growth=2KiB",
  });
  expect(result.code).toBe(1);
  expect(result.notices).toContain("Growth is not checked");
  expect(result.memory.checks).toContainEqual(
    expect.objectContaining({ rule: "max-growth", status: "unchecked" }),
  );
});

test("a label added before a re-run accepts growth, and lifts no hard limit", async () => {
  const pull = pullOn(github.commit());
  stored(smallReport, { sha: pull.base.sha });
  const job = github.startRun({ pull });
  pull.labels.push({ name: "Accept-Growth" });
  const accepted = await check(job);
  expect(accepted.code).toBe(0);
  expect(accepted.memory.checks).toContainEqual(
    expect.objectContaining({ rule: "max-growth", status: "accepted" }),
  );
  expect((await check(github.startRun({ pull }), { budget: "FLASH=4KiB\nFLASH.max-growth=2KiB" })).code).toBe(
    1,
  );
});

test("rate limits, gateway errors and dropped connections are ridden out", async () => {
  const pull = pullOn(github.commit());
  stored(smallReport, { sha: pull.base.sha });
  github.intercept(/git\/commits/, FAULTS.badGateway);
  github.intercept(/GET ~\/pulls/, FAULTS.secondaryLimit);
  github.intercept(/actions\/artifacts$/, () => FAULTS.primaryLimit());
  github.intercept(/actions\/runs/, FAULTS.cutShort);
  github.intercept(/GET \/blobs/, () => undefined);
  github.intercept(/GET \/blobs/, FAULTS.cutShort);
  const result = await check(github.startRun({ pull }));
  expect(result).toMatchObject({ code: 1, warnings: "" });
  expect(result.log.match(/Trying again/g)).toHaveLength(6);
});

test("a token that cannot read artifacts is no pass, and the error says what to grant", async () => {
  const pull = pullOn(github.commit());
  stored(smallReport, { sha: pull.base.sha });
  const result = await check(github.startRun({ pull, permissions: { contents: "read" } }));
  expect(result.code).toBe(2);
  expect(result.errors).toContain('"actions: read"');
});

test("matrix jobs get names of their own, and a clash loses no report", async () => {
  const job = github.startRun({ pull: pullOn(github.commit()) });
  await check(job, { "report-name": '{\n  "target": { "preset": "debug", "lto": true }\n}' });
  await check(job, { "report-name": "null" });
  expect((await check(job, { "report-name": "{}" })).warnings).toContain('"report-name"');
  expect(Object.keys(github.artifactsOf(job.run))).toEqual([
    "et-cm33-report-app-debug-true",
    "et-cm33-report-app",
    "et-cm33-report-app-2",
  ]);
});

test("a map that cannot be read still reaches the comment", async () => {
  const job = github.startRun({ pull: pullOn(github.commit()) });
  expect((await check(job, { map: "missing/app.map" })).code).toBe(2);
  const report = github.artifactsOf(job.run)["et-cm33-report-app"]!["report.json"]!;
  expect(JSON.parse(Buffer.from(report).toString())).toMatchObject({
    verdict: "error",
    stages: [{ detail: expect.stringContaining("does not exist") }],
  });
});

test("each push carries its branch's history on, and a pull request takes the base's", async () => {
  const pushes = [github.startRun()];
  await check(pushes[0]!, {}, small);
  pushes.push(github.startRun({ sha: github.commit(pushes[0]!.sha) }));
  await check(pushes[1]!);
  const { memory } = await check(github.startRun({ pull: pullOn(pushes[1]!.sha) }));
  expect(memory.history.map(({ commit }: any) => commit)).toEqual(pushes.map(({ sha }) => sha.slice(0, 7)));
});
