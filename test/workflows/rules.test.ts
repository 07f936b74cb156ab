import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { globSync } from "tinyglobby";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { allSettings } from "../../actions/settings/all.ts";
import { type Inputs, publicName } from "../../actions/settings/input.ts";
import { cli } from "../support/cli.ts";
import { repoRoot, scratch } from "../support/files.ts";
import { stageProduct } from "../support/stage.ts";

const REUSABLE = ["firmware.yml", "hil.yml", "release.yml", "report.yml"];
const INHERITED: Record<string, object> = {
  "report.yml": { actions: "read", "pull-requests": "write" },
  "hil.yml": { contents: "read", actions: "read", "pull-requests": "write" },
};
const LEVELS = ["none", "read", "write"];

const read = (...parts: string[]) => fs.readFileSync(path.resolve(repoRoot, ...parts), "utf8");
const workflow = (name: string) => parse(read(".github/workflows", name));
const jobsOf = (document: any) => Object.values<any>(document?.jobs ?? {});
const names = fs.readdirSync(path.join(repoRoot, ".github/workflows"));

// actionlint does not know "$/". With "./" it checks every input and output against the manifests.
test.each([
  ["actionlint", "./", ["-oneline"]],
  ["zizmor", "$/", ["--offline", "--no-progress", "--strict-collection", "."]],
])("%s is clean", async (tool, prefix, args) => {
  const cwd = await stageProduct((target) => prefix + target);
  spawnSync("git", ["init", "-q"], { cwd });
  const { status, stdout, stderr, error } = spawnSync(tool, args, { cwd, encoding: "utf8" });
  expect(status, error?.message ?? stdout + stderr).toBe(0);
});

describe.each(names)("%s", (name) => {
  const document = workflow(name);
  const steps = jobsOf(document).flatMap((job) => job.steps ?? []);

  test("gives each job its own permissions and a time limit", () => {
    expect(document.permissions).toEqual(name in INHERITED ? undefined : {});
    for (const job of jobsOf(document)) {
      // "$/" needs to read a private repository. A job that lists nothing takes its caller's.
      if (name in INHERITED && job !== document.jobs.run) expect(job.permissions).toBeUndefined();
      else expect(job.permissions.contents).toMatch(/read|write/);
      expect(job.uses ?? job["timeout-minutes"]).toBeDefined();
    }
  });

  test("pins others' actions by commit, names no owner for ours, and has no expression in a script", () => {
    const own = REUSABLE.includes(name) ? /^\$\/./ : /^[$.]\//;
    for (const { uses } of [...jobsOf(document), ...steps])
      if (uses && !own.test(uses)) expect(uses).toMatch(/^actions\/[\w-]+@[\da-f]{40}$/);
    expect(steps.filter(({ run }) => run?.includes("${{"))).toEqual([]);
  });
});

test.each(REUSABLE)("%s cancels nothing, and has no default that would beat et-cm33.yml", (name) => {
  const document = workflow(name);
  for (const { concurrency } of [document, ...jobsOf(document)])
    expect(concurrency?.["cancel-in-progress"]).toBeFalsy();
  for (const [key, { inFile }] of Object.entries(allSettings as Inputs)) {
    const input = document.on.workflow_call.inputs[publicName(key)];
    if (inFile && input) expect(input, key).toEqual({ description: expect.any(String), type: "string" });
  }
});

test.each(["firmware.yml", "hil.yml", "release.yml"])(
  "every job of %s can check out private submodules and LFS",
  (name) => {
    const jobs = jobsOf(workflow(name));
    const checkouts = jobs
      .flatMap((job) => job.steps ?? [])
      .filter(({ uses }) => uses?.includes("/checkout@"));
    expect(checkouts).toHaveLength(2);
    for (const given of [...checkouts, ...jobs.filter(({ uses }) => uses)])
      expect(JSON.stringify(given)).toMatch(
        /^(?=.*secrets\.checkout-token)(?=.*inputs\.submodules)(?=.*inputs\.lfs)/,
      );
  },
);

/** What a reusable workflow's jobs ask for, taken together. */
function needs(name: string) {
  const needed: Record<string, string> = {};
  for (const [scope, level] of jobsOf(workflow(name)).flatMap((job) =>
    Object.entries<string>(job.permissions ?? INHERITED[name]),
  ))
    if (LEVELS.indexOf(level) > LEVELS.indexOf(needed[scope] ?? "none")) needed[scope] = level;
  return needed;
}

/** GitHub refuses a call that grants too little, and act does not. Granting more is wrong too. */
function expectSoundCalls(documents: Map<string, any>) {
  const called = new Set<string>();
  for (const [place, document] of documents) {
    for (const job of jobsOf(document)) {
      const name = /\.github\/workflows\/([\w.-]+)/.exec(job.uses ?? "")?.[1];
      if (!name) continue;
      called.add(name);
      // Without the rest, hil.yml runs the boards and has no baseline or comment.
      const enough = [needs(name), ...(name === "hil.yml" ? [{ contents: "read" }] : [])];
      expect(enough, `${place} calls ${name}`).toContainEqual(job.permissions ?? document.permissions);
      const { inputs = {}, secrets = {} } = workflow(name).on.workflow_call ?? {};
      expect(Object.keys(inputs), place).toEqual(expect.arrayContaining(Object.keys(job.with ?? {})));
      expect(Object.keys(secrets), place).toEqual(expect.arrayContaining(Object.keys(job.secrets ?? {})));
    }
    // A run that is cancelled, or dropped from the queue, on the main branch stores no baseline.
    if (jobsOf(document).some(({ uses }) => uses?.includes("/firmware.yml")) && document.concurrency)
      expect(document.concurrency.group, place).toMatch(/github\.(run_id|sha)/);
  }
  return [...called].sort();
}

describe("every caller grants exactly what its callee needs", () => {
  test("in the manual", () => {
    const blocks = globSync(["README.md", "docs/**/*.md", "firmware/**/*.md"], { cwd: repoRoot }).flatMap(
      (file) =>
        [...read(file).matchAll(/^ *```ya?ml\n([^]*?)^ *```/gm)].map(
          ([, block], index) => [`${file}, block ${index + 1}`, parse(block!)] as const,
        ),
    );
    expect(expectSoundCalls(new Map(blocks))).toEqual(REUSABLE);
  });

  test("in our own workflows", () => {
    expect(expectSoundCalls(new Map(names.map((name) => [name, workflow(name)])))).toEqual(
      expect.arrayContaining(["firmware.yml", "hil.yml"]),
    );
  });

  test("in what init writes", async () => {
    const cwd = scratch();
    expect(await cli(["init", "--board", "imx93"], { cwd })).toMatchObject({ code: 0 });
    const written = globSync(".github/workflows/*", { cwd }).map(
      (file) => [file, parse(read(cwd, file))] as const,
    );
    expect(expectSoundCalls(new Map(written))).toEqual(
      expect.arrayContaining(["firmware.yml", "report.yml"]),
    );
  });
});

test("the weekly run builds every example with no cache, each under a name of its own", () => {
  const { stdout } = spawnSync(process.execPath, [".github/list-examples.js", "schedule", "v9.0.0"], {
    cwd: repoRoot,
    encoding: "utf8",
  });
  const builds: Record<string, string>[] = JSON.parse(stdout.replace("builds=", ""));
  const column = (key: string) => [...new Set(builds.map((build) => build[key]))].sort();
  expect(column("config")).toEqual(globSync("firmware/examples/*/et-cm33.yml", { cwd: repoRoot }).sort());
  expect(column("ref")).toContain("v9.0.0");
  expect(column("cache")).toEqual(["false"]);
  expect(column("name")).toHaveLength(builds.length);
});
