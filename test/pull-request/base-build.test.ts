import fs from "node:fs";
import path from "node:path";
import { beforeEach, expect, test } from "vitest";
import { copyCommit } from "../../actions/host/github/commit-copy.ts";
import { sha256OfFolder } from "../../actions/host/hash.ts";
import { cliJson } from "../support/cli.ts";
import { scratch, writeTree } from "../support/files.ts";
import { bringUpFolder, standInPackage, writeStandInModel } from "../support/firmware.ts";
import { FAULTS, type GitHub, type RunOptions, startGitHub } from "../support/github.ts";
import { runStep } from "../support/github/action.ts";
import { createHistory, gitIn } from "../support/github/history.ts";

const WORKFLOW = ".github/workflows/firmware.yml";
const CONFIG =
  "board: qemu\ntoolchain: system\napp: app\nrun: false\nbudgets:\n  ITCM: { max-growth: 2KiB }\n";
const table = (bytes: number) => ({
  "app/table.c": `volatile unsigned at;\nconst char table[${bytes}] = {1};\n__attribute__((constructor)) static void use(void) { at = table[at]; }\n`,
});
const APP = { "app/main.cpp": fs.readFileSync(`${bringUpFolder}/main.cpp`, "utf8"), ...table(1000) };
const PROJECT = { ...APP, "et-cm33.yml": CONFIG, [WORKFLOW]: "on: [push, pull_request]\n" };
const cache = scratch();
let github: GitHub;
let history: ReturnType<typeof createHistory>;

beforeEach(async () => {
  github = await startGitHub();
  history = createHistory(github);
  return github.close;
});

async function pipeline(
  options: RunOptions & { sha: string },
  inputs = {},
  cwd = history.checkOut(options.sha),
) {
  const job = github.startRun(options);
  const result = await runStep(
    "pipeline",
    { ...job, env: { ...job.env, ET_CM33_CACHE: cache } as any },
    inputs,
    cwd,
  );
  const file = path.join(result.outputs["output-dir"] ?? "", "memory.json");
  const memory = fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, "utf8")) : undefined;
  const itcm = memory?.banks.find(({ name }: any) => name === "ITCM");
  return { ...result, run: job.run, memory, growth: itcm && itcm.used - itcm.baselineUsed };
}

test("a base with no report of its own is built, once, and the checkout is left alone", async () => {
  const base = history.commit(PROJECT);
  const proposal = history.propose(base, table(21_000));
  // Another product's workflow has built the base, under the same name.
  const other = github.startRun({ sha: base, workflow: "other.yml" }).run;
  github.addArtifact(other, "et-cm33-baseline-qemu", { "memory.json": "never read" });
  const cwd = history.checkOut(proposal.sha);
  const before = sha256OfFolder(`${cwd}/.git`);

  const result = await pipeline(proposal, {}, cwd);
  expect(result, result.log).toMatchObject({ code: 1, growth: 20_000, warnings: "" });
  expect(result.memory.baseline).toEqual({ name: `commit ${base.slice(0, 7)}` });
  expect(result.memory.changes).toMatchObject([{ before: 1000, after: 21_000 }]);
  expect(Object.keys(github.artifactsOf(result.run))).toEqual(["et-cm33-report-qemu"]);
  expect(sha256OfFolder(`${cwd}/.git`)).toBe(before);
  expect(gitIn(cwd, "status", "--porcelain")).toBe("?? build/");

  github.intercept(/actions\/artifacts$/, FAULTS.badGateway, 4);
  const again = await pipeline(proposal, {}, cwd);
  expect(again).toMatchObject({
    code: 1,
    growth: 20_000,
    log: expect.not.stringContaining("Building the base"),
  });
});

test("a stored base is not built, and a stacked pull request that changes nothing has no growth", async () => {
  const main = history.commit(PROJECT);
  await pipeline({ sha: main });
  const lower = history.propose(main, table(9000));
  expect(await pipeline(lower)).toMatchObject({
    code: 1,
    growth: 8000,
    log: expect.not.stringContaining("Building the base"),
  });
  expect(await pipeline(history.propose(lower.pull.head.sha, { README: "" }))).toMatchObject({
    code: 0,
    growth: 0,
  });
});

test("the pull request that adopts et-cm33 is compared, with a board of its own and full paths", async () => {
  const board = { "boards/mine/board.json": '{ "extends": "qemu" }' };
  const proposal = history.propose(history.commit({ ...APP, ...board }), { ...PROJECT, ...table(5000) });
  const cwd = history.checkOut(proposal.sha);
  const result = await pipeline(proposal, { board: "./boards/mine", app: `${cwd}/app` }, cwd);
  expect(result, result.log).toMatchObject({ code: 1, growth: 4000 });
});

test("a new firmware passes with a notice, and a base that does not compile is no pass", async () => {
  const first = await pipeline(history.propose(history.commit({ README: "" }), PROJECT));
  expect(first, first.log).toMatchObject({
    code: 0,
    notices: expect.stringContaining("never had this check"),
  });
  const mend = await pipeline(
    history.propose(history.commit({ ...PROJECT, "app/table.c": "broken" }), table(1000)),
  );
  expect(mend, mend.log).toMatchObject({ code: 2, errors: expect.stringContaining("does not build") });
  expect(mend.log).not.toMatch(/^::error file=/m);
});

test("a model that is in no commit does not stand in for the base's", async () => {
  const config = { "et-cm33.yml": CONFIG.replace("app: app\n", "") };
  const proposal = history.propose(history.commit({ ...PROJECT, ...config }), { README: "" });
  const model = writeStandInModel(`${scratch()}/trained.pte`);
  const result = await pipeline(proposal, { model, "executorch-package": standInPackage });
  expect(result, result.log).toMatchObject({
    code: 2,
    errors: expect.stringContaining("does not come from git"),
  });
});

test("on a desktop, the baseline may be a git revision", async () => {
  const cwd = writeTree(scratch(), { ...PROJECT, "et-cm33.yml": `${CONFIG}baseline: main...\n` });
  gitIn(cwd, "init", "-q", "-b", "main");
  gitIn(cwd, "add", "-A");
  gitIn(cwd, "commit", "-q", "-m", "Start");
  writeTree(cwd, table(4000));
  const { code, json } = await cliJson(["pipeline"], { cwd, cache });
  expect({ code, error: json.error }).toEqual({ code: 1, error: expect.stringContaining("grew by 3,000 B") });
  expect((await cliJson(["pipeline", "--baseline", "mian"], { cwd, cache })).json.error).toMatch(
    /neither a file nor a git revision/,
  );
});

test("a copy of a commit has its own submodules and LFS files, which a shallow checkout lacks", async () => {
  const home = scratch({ "library/.keep": "", "project/.keep": "" });
  const [library, project] = [`${home}/library`, `${home}/project`];
  for (const cwd of [library, project]) gitIn(cwd, "init", "-q", "-b", "main");
  gitIn(project, "lfs", "install", "--local");
  gitIn(project, "lfs", "track", "*.pte");
  const commit = (cwd: string, files: Record<string, string>) => {
    gitIn(writeTree(cwd, files), "add", "-A");
    gitIn(cwd, "commit", "-q", "-m", "Change");
    return gitIn(cwd, "rev-parse", "HEAD");
  };
  commit(library, { "lib.c": "old code" });
  gitIn(project, "submodule", "add", "-q", "../library", "third party/lib");
  const base = commit(project, { "model.pte": "old weights" });
  commit(library, { "lib.c": "new code" });
  gitIn(project, "submodule", "update", "-q", "--remote");
  commit(project, { "model.pte": "new weights" });
  const url = `file://${project}`;
  gitIn(home, "clone", "-q", "--depth=1", "--recurse-submodules", "--shallow-submodules", url, "checkout");
  gitIn(`${home}/checkout`, "lfs", "fetch");

  const copy = `${scratch()}/copy`;
  await copyCommit({ checkout: `${home}/checkout`, url, token: undefined }, base, copy);
  const read = (name: string) => fs.readFileSync(`${copy}/${name}`, "utf8");
  expect([read("model.pte"), read("third party/lib/lib.c")]).toEqual(["old weights", "old code"]);
});
