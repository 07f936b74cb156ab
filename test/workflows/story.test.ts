// A new user's first week, under act: each test goes on from the one before.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { findBoard } from "../../actions/boards/boards.ts";
import { sdkProfile } from "../../actions/sdk/profile.ts";
import { createRunner } from "../support/act.ts";
import { type SimulatedImx93, startImx93 } from "../support/board/imx93.ts";
import { fixture, repoRoot, scratch, writeTree } from "../support/files.ts";
import { type GitHub, type RunOptions, startGitHub } from "../support/github.ts";
import type { Pull } from "../support/github/state.ts";

const runner = createRunner();
const repository = scratch();
let github: GitHub;
let board: SimulatedImx93;
let main: string;
let pull: Pull;

const table = (bytes: number) => `#include <stdint.h>
const uint8_t gain_table[${bytes}] = {1};
volatile unsigned gain_index;
volatile uint8_t gain;
__attribute__((constructor)) static void load_gain(void) { gain = gain_table[gain_index]; }
`;

/** The first YAML block of a page of the manual that holds `text`. */
function documented(page: string, text: string) {
  const blocks = fs.readFileSync(path.join(repoRoot, page), "utf8").matchAll(/^```yaml\n([^]*?)^```/gm);
  return parse([...blocks].find(([block]) => block.includes(text))![1]!);
}

/** What the user copies from the manual. CI has no ExecuTorch, so only the boards and the model change. */
function copiedFiles() {
  const firmware = documented("README.md", "/firmware.yml@");
  firmware.jobs.firmware.with = { board: "qemu" };
  const release = documented("docs/guide/releases.md", "/release.yml@");
  const onBoard = documented("docs/guide/hardware.md", "/hil.yml@");
  delete onBoard.jobs.firmware.with.model;
  onBoard.on = ["push", "pull_request"];
  onBoard.jobs.hardware.permissions = documented(
    "docs/guide/workflows.md",
    "/hil.yml@",
  ).jobs.hardware.permissions;
  Object.assign(release.jobs.release, {
    with: { "hil-board": "imx93" },
    secrets: onBoard.jobs.hardware.secrets,
  });
  const project = parse(fs.readFileSync(fixture("workflows/project/et-cm33.yml"), "utf8"));
  return {
    ".github/workflows/firmware.yml": stringify(firmware),
    ".github/workflows/report.yml": stringify(documented("docs/guide/workflows.md", "/report.yml@")),
    ".github/workflows/release.yml": stringify(release),
    ".github/workflows/on-board.yml": stringify(onBoard),
    "et-cm33.yml": stringify({ ...documented("README.md", "budgets:"), ...project }),
  };
}

function git(...args: string[]) {
  return execFileSync("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args], {
    cwd: repository,
  })
    .toString()
    .trim();
}

/** Tells GitHub of the commit that is checked out. */
function push() {
  const [sha, ...parents] = git("log", "-1", "--format=%H %P").split(" ");
  github.state.commits.set(sha!, parents);
  return sha!;
}

function commit(parent: string | undefined, files: Record<string, string>) {
  if (parent) git("checkout", "-q", "--detach", parent);
  writeTree(repository, files);
  git("add", "-A");
  git("commit", "-q", "-m", "Change");
  return push();
}

/** Runs a workflow with a token that has what its caller grants. */
async function trigger(workflow: string, options: RunOptions, inventory = board.inventory) {
  if (options.pull) {
    git("checkout", "-q", "--detach", options.pull.base.sha);
    git("merge", "-q", "--no-ff", "-m", "Test merge", options.pull.head.sha);
  } else {
    git("checkout", "-q", "--detach", main);
  }
  const { jobs } = parse(fs.readFileSync(path.join(repository, ".github/workflows", workflow), "utf8"));
  const { permissions } = Object.values<any>(jobs)[0];
  const job = github.startRun({ ...options, workflow, permissions, sha: push() });
  const attest = /actions\/attest@\w+/.exec(
    fs.readFileSync(path.join(repoRoot, ".github/workflows/release.yml"), "utf8"),
  )![0];
  const result = await runner.run({
    repository,
    workflow,
    event: job.event,
    payload: job.payload,
    env: { ...job.env, ET_CM33_INVENTORY: inventory, ET_CM33_LOCK_DIR: board.env.ET_CM33_LOCK_DIR },
    secrets: { GITHUB_TOKEN: job.token, BOARD_SSH_KEY: board.key.private },
    ports: [github.port, board.sshd.port],
    repositories: { [attest]: path.join(repoRoot, "test/fixtures/workflows/attest") },
  });
  job.run.conclusion = result.code === 0 ? "success" : "failure";
  return { ...result, run: job.run };
}

beforeAll(async () => {
  github = await startGitHub();
  git("init", "-q", "-b", "main");
  git("remote", "add", "origin", "https://github.com/user/project");
  fs.cpSync(fixture("workflows/project"), repository, { recursive: true });
  writeTree(repository, copiedFiles());
  fs.cpSync(fixture("run/foreign"), path.join(repository, "board"), { recursive: true });
  fs.cpSync(
    path.join(repoRoot, "firmware/examples/bring-up/main.cpp"),
    path.join(repository, "src/main.cpp"),
  );
  // The project for the simulated board uses nothing of the SDK, so empty files stand in for it.
  const sdkFiles = ["cmake/toolchain/armgcc.cmake", ...Object.keys(sdkProfile(findBoard("imx93"))!.requires)];
  main = commit(undefined, Object.fromEntries(sdkFiles.map((name) => [`mcuxsdk/${name}`, ""])));
  board = await startImx93();
  return async () => {
    github.close();
    await board.stop();
  };
});

test("a push stores a baseline", async () => {
  const { code, log, run, warnings } = await trigger("firmware.yml", {});
  expect({ code, warnings }, log).toEqual({ code: 0, warnings: [] });
  const artifacts = github.artifactsOf(run);
  expect(Object.keys(artifacts)).toEqual(["et-cm33-baseline-qemu", "firmware-qemu"]);
  expect(Object.keys(artifacts["firmware-qemu"]!)).toEqual(
    expect.arrayContaining(["firmware.elf", "memory.html", "junit.xml"]),
  );
});

test("a pull request that adds a 30 KB table fails the growth limit, and one comment names the table", async () => {
  pull = github.openPull({ base: main, head: commit(main, { "src/gain.c": table(30 * 1024) }) });
  const { code, log } = await trigger("firmware.yml", { pull });
  expect(code, log).toBe(1);
  expect(github.state.comments, log).toHaveLength(1);
  const { body } = github.state.comments[0]!;
  if (process.env.TEST_SAVE_COMMENT) fs.writeFileSync(process.env.TEST_SAVE_COMMENT, `${body}\n`);
  expect(body.split("<details>")[0]).toMatch(
    /❌ Firmware fails: qemu[^]*growth limit.*gain\\_table.*\+30,720 B/,
  );
  expect(body).toMatch(/\[The page[^\]]*\]\(\S+\/artifacts\/\d+\) · \[The artifact\]\(\S+\/artifacts\/\d+\)/);
  expect(body).toContain(`Compared with commit ${main.slice(0, 7)}`);
});

test("the fix edits that comment", async () => {
  const { id } = github.state.comments[0]!;
  pull.head.sha = commit(pull.head.sha, { "src/gain.c": table(256) });
  const { code, log } = await trigger("firmware.yml", { pull });
  expect(code, log).toBe(0);
  expect(github.state.comments).toMatchObject([
    { id, body: expect.stringMatching(/✅ Firmware passes: qemu[^]*✅ Run/) },
  ]);
});

test("a fork's pull request that does not compile gets its comment through report.yml", async () => {
  const fromFork = github.openPull({
    base: main,
    head: commit(main, { "src/gain.c": "int gain = undeclared;\n" }),
    fork: true,
  });
  const build = await trigger("firmware.yml", { pull: fromFork });
  expect(build.notices.join(), build.log).toContain("The token cannot comment");
  expect(github.state.comments).toHaveLength(1);

  const { code, log } = await trigger("report.yml", { after: build.run });
  expect(code, log).toBe(0);
  expect(github.state.comments[1]).toMatchObject({
    pull: fromFork.number,
    body: expect.stringMatching(/❌ Build[^]*undeclared/),
  });
});

test("a tag publishes nothing while its bundle fails on the board", async () => {
  await board.powerOn({ debugfs: false });
  const { code, log, run, notices } = await trigger("release.yml", { tag: "v1.0.0" });
  expect(code, log).toBe(1);
  expect(notices.join(), log).toContain("no provenance statement");
  expect(Object.keys(github.artifactsOf(run)), log).toEqual(
    expect.arrayContaining(["et-cm33-bundle-imx93", "run-imx93"]),
  );
  expect(github.state.releases).toEqual([]);
});

test("nor while the board can only be flashed, with nothing to expect", async () => {
  await board.powerOn();
  const before = main;
  const config = fs.readFileSync(path.join(repository, "et-cm33.yml"), "utf8");
  main = commit(main, { "et-cm33.yml": config.replace(/ *expect: .*\n/, "").replace(/ *qemu:\n.*\n/, "") });
  const { code, log, errors } = await trigger("release.yml", { tag: "v0.9.0" }).finally(
    () => (main = before),
  );
  expect({ code, errors }, log).toEqual({
    code: 1,
    errors: [expect.stringContaining("flashed and not judged")],
  });
  expect(github.state.releases).toEqual([]);
});

test("with the board mended, it publishes attested bundles whose checksums verify", async () => {
  await board.powerOn();
  const { code, log, outputs } = await trigger("release.yml", { tag: "v1.0.0", enterprise: true });
  expect(code, log).toBe(0);
  const [release] = github.state.releases;
  expect(release).toMatchObject({
    tag_name: "v1.0.0",
    draft: false,
    body: expect.stringMatching(/### qemu[^]*\| ITCM \|[^]*### imx93/),
  });

  const cwd = scratch(Object.fromEntries(release!.assets.map(({ name, content }) => [name, content])));
  const verify =
    "sha256sum -c SHA256SUMS && for zip in *.zip; do unzip -q $zip && (cd ${zip%.zip} && sha256sum -c SHA256SUMS) || exit; done";
  expect(
    execFileSync("sh", ["-c", verify], { cwd })
      .toString()
      .match(/\.(zip|elf): OK/g),
  ).toHaveLength(4);
  expect(outputs.attested).toBe(
    fs.readFileSync(path.join(cwd, "SHA256SUMS"), "utf8").match(/^\w+/gm)!.join(" "),
  );
});

test.each([
  ["that published bundle", "hardware.yml", "workflow_dispatch"],
  ["what firmware.yml has just built", "on-board.yml", "push"],
])("hil.yml runs %s on the simulated board", async (_, workflow, event) => {
  await board.powerOn();
  const { code, log, run } = await trigger(workflow, { event });
  expect(code, log).toBe(0);
  expect((await board.state()).events).toContain("start");
  const results = github.artifactsOf(run)["run-imx93"]!;
  expect(JSON.parse(Buffer.from(results["run.json"]!).toString()).verdict).toBe("pass");
  expect(Buffer.from(results["run.log"]!).toString()).toContain("Hello from the Cortex-M33");
});

test("in a pull request, the board's result joins the comment", async () => {
  await board.powerOn();
  const change = github.openPull({ base: main, head: commit(main, { README: "" }) });
  const { code, log } = await trigger("on-board.yml", { pull: change });
  expect(code, log).toBe(0);
  expect(
    github.state.comments.filter(({ pull }) => pull === change.number),
    log,
  ).toMatchObject([
    { body: expect.stringMatching(/### ✅ Firmware passes: imx93 .*, imx93 run [^]*On the board bench-1/) },
  ]);
});

test("a board of the user's own, named by its folder, is tried and released", async () => {
  await board.powerOn();
  const read = (name: string) => fs.readFileSync(path.resolve(repository, name), "utf8");
  const own = (text: string) => text.replace("imx93", "./boards/mine");
  main = commit(main, {
    "boards/mine/board.json": '{ "extends": "imx93" }',
    "et-cm33.yml": own(read("et-cm33.yml").replace(/ *qemu:\n.*\n/, "")),
    ".github/workflows/release.yml": own(read(".github/workflows/release.yml")),
  });
  const inventory = scratch({
    "inventory.yml": read(board.inventory).replace("board: imx93", "board: mine"),
  });
  const { code, log } = await trigger("release.yml", { tag: "v2.0.0" }, `${inventory}/inventory.yml`);
  expect(code, log).toBe(0);
  expect(github.state.releases.at(-1)!.assets.map(({ name }) => name)).toContainEqual(
    expect.stringMatching(/v2.0.0-mine.zip$/),
  );
});
