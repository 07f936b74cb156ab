// A new user's first week, under act: each test goes on from the one before.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { createRunner } from "../support/act.ts";
import { repoRoot, scratch, writeTree } from "../support/files.ts";
import { type GitHub, type RunOptions, startGitHub } from "../support/github.ts";
import type { Pull } from "../support/github/state.ts";

const runner = createRunner();
const repository = scratch();
let github: GitHub;
let main: string;
let pull: Pull;

const caller = (on: string, workflow: string, permissions: string, inputs = "{}") => `name: ${workflow}
on: ${on}
jobs:
  call:
    uses: org/et-cm33/.github/workflows/${workflow}.yml@v1
    permissions: { ${permissions} }
    with: ${inputs}
`;

const WORKFLOWS = {
  ".github/workflows/firmware.yml": caller(
    "[push, pull_request]",
    "firmware",
    "contents: read, actions: read, pull-requests: write",
  ),
  ".github/workflows/report.yml": caller("workflow_run", "report", "actions: read, pull-requests: write"),
  ".github/workflows/release.yml": caller(
    "push",
    "release",
    "contents: write, id-token: write, attestations: write",
  ),
};

const CONFIG = `version: 1
toolchain: system
app: src
boards:
  qemu:
    budgets:
      ITCM: { max: 90%, max-growth: 2KiB }
`;

const table = (bytes: number) => `#include <stdint.h>
const uint8_t gain_table[${bytes}] = {1};
volatile unsigned gain_index;
volatile uint8_t gain;
__attribute__((constructor)) static void load_gain(void) { gain = gain_table[gain_index]; }
`;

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
async function trigger(workflow: string, options: RunOptions) {
  if (options.pull) {
    git("checkout", "-q", "--detach", options.pull.base.sha);
    git("merge", "-q", "--no-ff", "-m", "Test merge", options.pull.head.sha);
  } else {
    git("checkout", "-q", "--detach", main);
  }
  const { permissions } = parse(fs.readFileSync(path.join(repository, ".github/workflows", workflow), "utf8"))
    .jobs.call;
  const job = github.startRun({ ...options, workflow, permissions, sha: push() });
  const attest = /actions\/attest@\w+/.exec(
    fs.readFileSync(path.join(repoRoot, ".github/workflows/release.yml"), "utf8"),
  )![0];
  const result = await runner.run({
    repository,
    workflow,
    event: job.event,
    payload: job.payload,
    env: job.env,
    secrets: { GITHUB_TOKEN: job.token },
    ports: [github.port],
    repositories: { [attest]: path.join(repoRoot, "test/fixtures/workflows/attest") },
  });
  job.run.conclusion = result.code === 0 ? "success" : "failure";
  return { ...result, run: job.run };
}

beforeAll(async () => {
  github = await startGitHub();
  git("init", "-q", "-b", "main");
  git("remote", "add", "origin", "https://github.com/user/project");
  const bringUp = fs.readFileSync(path.join(repoRoot, "firmware/examples/bring-up/main.cpp"), "utf8");
  main = commit(undefined, { ...WORKFLOWS, "et-cm33.yml": CONFIG, "src/main.cpp": bringUp });
  return github.close;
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

test("a tag publishes an attested bundle whose checksums verify", async () => {
  const { code, log, outputs } = await trigger("release.yml", { tag: "v1.0.0" });
  expect(code, log).toBe(0);
  const [release] = github.state.releases;
  expect(release).toMatchObject({
    tag_name: "v1.0.0",
    draft: false,
    body: expect.stringContaining("| ITCM |"),
  });
  const cwd = scratch(Object.fromEntries(release!.assets.map(({ name, content }) => [name, content])));
  const verify = "sha256sum -c SHA256SUMS && unzip -q *.zip && cd */ && sha256sum -c SHA256SUMS";
  expect(execFileSync("sh", ["-c", verify], { cwd }).toString()).toMatch(
    /firmware-v1.0.0-qemu.zip: OK[^]*firmware.elf: OK/,
  );
  expect(fs.readFileSync(path.join(cwd, "SHA256SUMS"), "utf8")).toContain(
    `${outputs.attested}  firmware-v1.0.0-qemu.zip`,
  );
});
