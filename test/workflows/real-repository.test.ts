// firmware.yml under act, in a repository that is not laid out as the tutorial's.
import fs from "node:fs";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { createRunner } from "../support/act.ts";
import { cli } from "../support/cli.ts";
import { scratch } from "../support/files.ts";
import { bringUpFolder } from "../support/firmware.ts";
import { type RunOptions, startGitHub } from "../support/github.ts";
import { runStep } from "../support/github/action.ts";
import { createHistory, gitIn } from "../support/github/history.ts";

const WORKFLOW = ".github/workflows/firmware-fw.yml";
const SECRET = "hf_secretOfTheModelHub";
const table = (bytes: number) =>
  `volatile unsigned at;\nconst char table[${bytes}] = {1};\n__attribute__((constructor)) static void use(void) { at = table[at]; }\n`;

const github = await startGitHub();
const history = createHistory(github);
const runner = createRunner();
const folder = scratch({ "fw/app/main.cpp": fs.readFileSync(`${bringUpFolder}/main.cpp`) });
gitIn(folder, "init", "-q", "-b", "main");
await cli(
  [
    "init",
    "--no-build",
    "--board=qemu",
    "--toolchain=system",
    "--app=app",
    "--budget=ITCM.max-growth=2KiB",
    "--uses=org/et-cm33@v1",
  ],
  { cwd: `${folder}/fw` },
);
const read = (name: string) => fs.readFileSync(`${folder}/${name}`, "utf8");
const tree = Object.fromEntries(
  [WORKFLOW, "fw/et-cm33.yml", "fw/app/main.cpp"].map((name) => [name, read(name)]),
);
const base = history.commit({ ...tree, "fw/app/table.c": table(1000) });

async function trigger(
  options: RunOptions & { sha: string },
  artifacts: Record<string, Record<string, string>> = {},
) {
  const job = github.startRun({ ...options, workflow: "firmware-fw.yml" });
  for (const [name, files] of Object.entries(artifacts)) github.addArtifact(job.run, name, files);
  // Nothing but loopback can be reached, so the checkout has the base.
  const repository = history.checkOut(options.sha);
  gitIn(repository, "fetch", "-q", "--depth=2", "origin", options.sha);
  // act copies no empty folder, and git needs .git/refs.
  gitIn(repository, "branch", "checked-out");
  gitIn(repository, "remote", "set-url", "origin", "https://github.com/user/project");
  const { event, payload, env, token } = job;
  const secrets = { GITHUB_TOKEN: token, HUB: SECRET };
  return {
    ...(await runner.run({ repository, event, payload, env, secrets, ports: [github.port] })),
    run: job.run,
  };
}

test("what init wrote in a subfolder reports a pull request's growth, though the artifact quota is full", async () => {
  github.state.isQuotaFull = true;
  const { code, log, warnings } = await trigger(history.propose(base, { "fw/app/table.c": table(9000) }));
  github.state.isQuotaFull = false;
  expect(code, log).toBe(1);
  expect(warnings.join()).toContain("quota");
  expect(github.state.comments, log).toMatchObject([
    { body: expect.stringMatching(/fails: qemu fw[^]*ITCM grew by 8,000 B/) },
  ]);
});

test("it checks a merge queue's entry", async () => {
  const { pull } = history.propose(base, { "fw/app/table.c": table(9000) });
  const { code, log, errors } = await trigger({ queued: { pull, base }, sha: pull.head.sha });
  expect({ code, errors }, log).toEqual({ code: 1, errors: [expect.stringContaining("grew by 8,000 B")] });
});

test("it takes an earlier job's artifact and a hub's token, has outputs, and can keep quiet", async () => {
  const workflow = parse(tree[WORKFLOW]!);
  const { firmware } = workflow.jobs;
  Object.assign(firmware.with, { artifact: "trained", "artifact-path": "fw/app", comment: false });
  firmware.secrets = { "hub-token": "${{ secrets.HUB }}" };
  workflow.jobs.after = {
    needs: "firmware",
    "runs-on": "ubuntu-24.04",
    steps: [
      {
        run: 'echo "$OUTPUTS" | tr -d "\\n" | sed "s/^/outputs=/"; echo',
        env: { OUTPUTS: "${{ toJSON(needs.firmware.outputs) }}" },
      },
    ],
  };
  const proposal = history.propose(base, { [WORKFLOW]: stringify(workflow) });
  proposal.pull.labels.push({ name: "accept-growth" });
  const { code, log, run, summary } = await trigger(proposal, { trained: { "table.c": table(70_000) } });
  expect(code, log).toBe(0);

  const outputs = JSON.parse(/^outputs=(.*)/m.exec(log)![1]!);
  expect(outputs.verdict).toBe("pass");
  expect(JSON.parse(outputs.artifacts)).toEqual({ qemu: "firmware-qemu-fw" });
  expect(JSON.parse(outputs.figures).qemu.ITCM).toBeGreaterThan(70_000);
  const uploaded = Object.values(github.artifactsOf(run)).flatMap((files) => Object.values(files));
  expect([log, summary, ...uploaded.map((content) => Buffer.from(content).toString())].join()).not.toContain(
    SECRET,
  );

  expect((await runStep("post-report", github.startRun({ after: run }))).log).toContain('"comment: false"');
  expect(github.state.comments.filter(({ pull }) => pull === proposal.pull.number)).toEqual([]);
});
