// Random histories in real git. A firmware's size is the number in its one source file, so that a build is a read.
import fs from "node:fs";
import fc from "fast-check";
import { afterAll, expect, test, vi } from "vitest";
import { connect } from "../../actions/host/github/api.ts";
import { copyCommit } from "../../actions/host/github/commit-copy.ts";
import { runContext } from "../../actions/host/github/context.ts";
import { setLogSink } from "../../actions/host/log.ts";
import { NO_USAGE } from "../../actions/memory/usage.ts";
import { type BuiltBase, findBaseline } from "../../actions/pull-request/find-baseline.ts";
import { digestOfWorkflow } from "../../actions/pull-request/origin.ts";
import { ignoresFiles } from "../../actions/pull-request/path-filter.ts";
import { reportOf } from "../../actions/report/document.ts";
import { scratch } from "../support/files.ts";
import { type RunOptions, startGitHub } from "../support/github.ts";
import { createHistory, type Tree } from "../support/github/history.ts";

const github = await startGitHub();
const home = process.cwd();
afterAll(() => {
  process.chdir(home);
  github.close();
});
setLogSink({ line() {}, annotate() {} });

// Two products share a board, and so the name of their baselines.
const NAME = "et-cm33-baseline-qemu";
const PRODUCTS = ["a", "b"] as const;
const BROKEN = "does not compile";
const workflowOf = (product: string) => `on:\n  push:\n    paths: ["${product}/**"]\n  pull_request:\n`;
const originOf = (product: string) => ({ inputs: product, workflow: digestOfWorkflow(workflowOf(product)) });
const reportOfSize = (size: string) => reportOf({ ...NO_USAGE, map: size });

const change = fc.record({
  kind: fc.constantFrom("push", "merge", "squash", "queue", "stack", "head"),
  file: fc.constantFrom("a/size", "b/size", "README"),
  isBroken: fc.constantFrom(false, false, false, false, true),
  fate: fc.constantFrom("stored", "stored", "stored", "expired", "cancelled", "building"),
  /** How many commits its branch is behind. */
  age: fc.nat(2),
});
type Change = typeof change extends fc.Arbitrary<infer Value> ? Value : never;
const seen = { stored: 0, filtered: 0, built: 0, unmeasurable: 0 };

async function play(changes: Change[]) {
  github.state.artifacts.length = github.state.runs.length = 0;
  const history = createHistory(github);
  const { treeOf } = history;

  function push(sha: string, before: Tree, fate: Change["fate"], event = "push") {
    for (const product of PRODUCTS) {
      const size = treeOf(sha)[`${product}/size`]!;
      if (size === before[`${product}/size`]) continue;
      const { run } = github.startRun({ sha, event, workflow: `${product}.yml` });
      if (fate === "building") run.status = "in_progress";
      if (size === BROKEN || fate === "building" || fate === "cancelled") continue;
      const files = {
        "memory.json": JSON.stringify(reportOfSize(size)),
        "origin.json": JSON.stringify(originOf(product)),
      };
      github.addArtifact(run, NAME, files).expired = fate === "expired";
    }
  }

  async function check(options: RunOptions, checkedOut: string, base: string) {
    const checkout = history.checkOut(checkedOut);
    process.chdir(checkout);
    for (const product of PRODUCTS) {
      const job = github.startRun({ ...options, workflow: `${product}.yml` });
      const event = `${scratch({ event: JSON.stringify(job.payload) })}/event`;
      for (const [name, value] of Object.entries({ ...job.env, GITHUB_EVENT_PATH: event }))
        vi.stubEnv(name, value);
      const api = connect(job.token);
      const search = {
        api: () => api,
        context: runContext()!,
        artifactName: NAME,
        origin: originOf(product),
        waitSeconds: 0,
      };
      const build = async (commit: string): Promise<BuiltBase> => {
        const copy = `${scratch()}/copy`;
        await copyCommit({ checkout, url: history.origin, token: undefined }, commit, copy);
        const size = fs.readFileSync(`${copy}/${product}/size`, "utf8");
        seen.built++;
        return size === BROKEN ? { failure: size } : { report: reportOfSize(size) };
      };
      const truth = treeOf(base)[`${product}/size`];

      // The pipeline always has the base, unless that is broken.
      const built = await findBaseline({ ...search, build });
      expect(built.baseline?.report.map ?? (built.missingBaseline && BROKEN)).toBe(truth);
      // check-memory has the base, or says that it cannot.
      const { baseline, missingBaseline } = await findBaseline(search);
      if (missingBaseline === undefined) expect(baseline?.report.map).toBe(truth);
      seen[baseline ? (baseline.note ? "filtered" : "stored") : "unmeasurable"]++;
    }
  }

  const files = PRODUCTS.flatMap((name) => [
    [`${name}/size`, name],
    [`.github/workflows/${name}.yml`, workflowOf(name)],
  ]);
  const main = [history.commit(Object.fromEntries(files))];
  push(main[0]!, {}, "stored");
  for (const [index, { kind, file, isBroken, fate, age }] of changes.entries()) {
    const tip = main.at(-1)!;
    const forkPoint = main.at(-1 - Math.min(age, main.length - 1))!;
    const edit = { [file]: isBroken ? BROKEN : String(index) };
    const merged = { ...treeOf(tip), ...edit };
    const head = history.commit({ ...treeOf(forkPoint), ...edit }, forkPoint);
    // The event's base may be out of date.
    const pull = github.openPull({ base: kind === "head" ? tip : forkPoint, head });
    const testMerge = history.commit(merged, tip, head);
    const landed = kind === "merge" ? testMerge : history.commit(merged, tip);
    if (kind === "stack") {
      const upper = history.propose(head, { "a/size": `${index} stacked` });
      await check(upper, upper.sha, head);
    } else if (kind === "head") await check({ pull, sha: testMerge }, head, forkPoint);
    else if (kind === "queue") await check({ queued: { pull, base: tip }, sha: landed }, landed, tip);
    else if (kind !== "push") await check({ pull, sha: testMerge }, testMerge, tip);
    push(landed, treeOf(tip), fate, kind === "queue" ? "merge_group" : "push");
    main.push(landed);
  }
}

test("no history gives a baseline that differs from building the base", async () => {
  const numRuns = Number(process.env.TEST_HISTORIES ?? 4);
  await fc.assert(fc.asyncProperty(fc.array(change, { minLength: 8, maxLength: 10 }), play), {
    seed: 25,
    numRuns,
    endOnFailure: true,
  });
  for (const [way, count] of Object.entries(seen)) expect(count, way).toBeGreaterThan(0);
});

test.each([
  ["paths: ['**.c']", "a/b/main.c", false],
  ["paths: ['*.c']", "a/main.c", true],
  ["paths: ['**/src/**']", "src/a.c", false],
  ["paths: ['fw/**', '!fw/docs/**']", "fw/docs/a.md", true],
  ["paths: ['fw/**', '!**.md', 'fw/README.md']", "fw/README.md", false],
  ["paths: ['*.cp?p?']", "main.c", false],
  ["paths-ignore: ['docs/**']", "docs/a.md", true],
  ["paths-ignore: ['docs/**']", "main.c", false],
  ["branches: [main]", "docs/a.md", false],
])("with %s, a push of %s is ignored: %s", (filter, file, isIgnored) => {
  expect(ignoresFiles(`on:\n  push:\n    ${filter}\n`, [file])).toBe(isIgnored);
});
