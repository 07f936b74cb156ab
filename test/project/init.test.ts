import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { findBoard } from "../../actions/boards/boards.ts";
import { extendConfig } from "../../actions/init/edit-config.ts";
import { proposeBudget } from "../../actions/init/starter-config.ts";
import { cli, cliJson } from "../support/cli.ts";
import { scratch } from "../support/files.ts";
import { bringUpFolder, standInPackage, writeStandInModel } from "../support/firmware.ts";

it("writes a project whose pipeline passes within the proposed budgets", async () => {
  const cwd = scratch({
    "src/main.cpp": fs.readFileSync(`${bringUpFolder}/main.cpp`),
    ".github/workflows/firmware-release.yml": "# mine\n",
  });
  const init = await cliJson(
    ["init", "--board", "qemu", "--app", "src", "--toolchain", "system", "--uses", "acme/fork@main"],
    { cwd },
  );
  expect(init.code, init.stderr).toBe(0);
  const read = (name: string) => fs.readFileSync(`${cwd}/${name}`, "utf8");
  expect(parse(read("et-cm33.yml"))).toMatchObject({
    version: 1,
    boards: { qemu: { app: "src", budgets: { ITCM: { max: expect.stringMatching(/^\d+KiB$/) } } } },
  });
  expect(read(".github/workflows/firmware.yml")).toContain(
    "uses: acme/fork/.github/workflows/firmware.yml@main",
  );
  expect(read(".github/workflows/firmware-release.yml")).toBe("# mine\n");

  const { json } = await cliJson(["pipeline"], { cwd });
  expect(json.verdict).toBe("pass");
  expect(json.memory.checks.filter((check: any) => check.rule === "max")).toHaveLength(2);
  expect((await cliJson(["init"], { cwd })).json.written).toEqual([]);
});

it("says what comes next when there is nothing to build", async () => {
  expect(await cli(["init", "--board", "imx93"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("again with --model"),
  });
});

it("gives each firmware of a repository workflows at its root, which build a commit once", async () => {
  const root = scratch({ "fw/motor/.keep": "", "conf/.keep": "" });
  execFileSync("git", ["init", "-q", "-b", "trunk"], { cwd: root });
  const init = ["init", "--board", "qemu", "--uses", "acme/et-cm33@v1"];
  expect(await cli(init, { cwd: `${root}/fw/motor` })).toMatchObject({ code: 0, stderr: "" });
  await cli([...init, "--config", "conf/pump.yml"], { cwd: root });
  const workflow = (name: string) => parse(fs.readFileSync(`${root}/.github/workflows/${name}.yml`, "utf8"));

  expect(fs.existsSync(`${root}/fw/motor/.github`)).toBe(false);
  for (const [name, config] of Object.entries({
    "fw-motor": "fw/motor/et-cm33.yml",
    "conf-pump": "conf/pump.yml",
  })) {
    const build = workflow(`firmware-${name}`);
    expect(build.jobs.firmware.with).toEqual({ config, "report-name": name });
    expect(build.on).toEqual({
      push: { branches: ["trunk"] },
      pull_request: null,
      merge_group: null,
      workflow_dispatch: null,
    });
    expect(build.concurrency["cancel-in-progress"]).toBe(true);
    expect(workflow(`firmware-${name}-report`).on.workflow_run.workflows).toEqual([build.name]);
    expect(workflow(`firmware-${name}-release`)).toMatchObject({
      on: { push: { tags: [`${name}-v[0-9]*`] } },
      jobs: { release: { with: { config } } },
    });
  }
});

it("says so when it writes the placeholder for an owner", async () => {
  const cwd = scratch();
  const { stderr } = await cli(["init", "--board", "qemu", "--uses", "org/et-cm33@v1"], { cwd });
  expect(stderr).toContain('"org" is a placeholder');
  expect(fs.readFileSync(`${cwd}/.github/workflows/firmware.yml`, "utf8")).toContain('# Replace "org"');
});

it("keeps an existing file's comments, spellings and values", () => {
  const source = "# ours\ntoolchain: 14.20\nboards:\n  frdm-imx93: # on the desk\n    model: a.pte\n";
  const wanted = { model: "b.pte", toolchain: "14.20" };
  expect(extendConfig(source, findBoard("imx93"), { wanted })).toEqual({
    text: source,
    conflicts: ["model"],
  });
  const extended = extendConfig(source, findBoard("imx93"), { wanted: { preset: "debug" } }).text;
  expect(extended).toMatch(/# ours\ntoolchain: 14.20\n[^]*# on the desk/);
  expect(parse(extended).boards).toEqual({ "frdm-imx93": { model: "a.pte", preset: "debug" } });
});

it("proposes a tenth of headroom, within the bank", () => {
  expect(proposeBudget({ used: 10_240, length: 131_072 }).max).toBe("11KiB");
  expect(proposeBudget({ used: 130_000, length: 131_072 }).max).toBe("100%");
});

it.each([
  ["an alias", "boards:\n  imx93: &both\n    budgets: { ITCM: 1KiB } # tight\n  qemu: *both\n"],
  ["an anchor", "boards:\n  qemu: &both\n    budgets: { ITCM: 1KiB } # tight\n  imx93: *both\n"],
  ["a merge key", "boards:\n  imx93: &both\n    budgets: { ITCM: 1KiB } # tight\n  qemu:\n    <<: *both\n"],
  [
    "merged boards",
    "boards:\n  <<:\n    imx93: { budgets: { ITCM: 1KiB } } # tight\n    qemu: { budgets: { ITCM: 1KiB } }\n",
  ],
])("adds to one board alone, and keeps what it has through %s", (_, source) => {
  const budgets = { ITCM: "1KiB" };
  const keys = { wanted: { app: "src" }, proposed: { budgets: { ITCM: "99KiB" } } };
  const { text } = extendConfig(source, findBoard("qemu"), keys);
  expect(parse(text, { merge: true }).boards).toEqual({ imx93: { budgets }, qemu: { budgets, app: "src" } });
  expect(text).toContain("# tight");
  expect(text.match(/[&*]both/g)).toEqual(source.match(/[&*]both/g));
});

it("keeps the comment on an empty section, and Windows line ends", () => {
  const { text } = extendConfig("boards:\r\n  qemu: # later\r\n", findBoard("qemu"), {
    wanted: { app: "src" },
  });
  expect(text).toBe("boards:\r\n  qemu:\r\n    # later\r\n    app: src\r\n");
});

it("saves its flags through a link, with paths from the file's folder, and ignores build/ once", async () => {
  const cwd = scratch({ "shared.yml": "version: 1\n", "conf/.keep": "", ".gitignore": "*.o", "src/a.c": "" });
  fs.symlinkSync("../shared.yml", `${cwd}/conf/et-cm33.yml`);
  const args = [
    ...["init", "--no-build", "--board", "qemu", "--config", "conf/et-cm33.yml", "--app", `${cwd}/src`],
    ...["--firmware-flags=-DGAIN=2", "--layout", "stack=16KiB", "--layout", "heap=1KiB"],
    ...["--budget", "ITCM=90%", "--linker-script", "a.ld", "--git-mirror", "mirror"],
  ];
  expect((await cli(args, { cwd })).stdout).toContain("Did not save --git-mirror");
  expect(fs.lstatSync(`${cwd}/conf/et-cm33.yml`).isSymbolicLink()).toBe(true);
  expect(parse(fs.readFileSync(`${cwd}/shared.yml`, "utf8")).boards.qemu).toEqual({
    app: "../src",
    "firmware-flags": "-DGAIN=2",
    layout: ["stack=16KiB", "heap=1KiB"],
    budgets: "ITCM=90%",
    "linker-script": "../a.ld",
  });
  expect((await cliJson(args, { cwd })).json.written).toEqual([]);
  expect(fs.readFileSync(`${cwd}/.gitignore`, "utf8")).toBe("*.o\nbuild/\n");
});

it.each([
  [[], { "require-outputs": "true" }],
  [["--app", "app"], { app: "app" }],
])("starts a model's project with %j, whose pipeline runs", async (more, keys) => {
  const cwd = scratch();
  writeStandInModel(`${cwd}/m.pte`);
  const args = [
    "--board",
    "qemu",
    "--model",
    "m.pte",
    "--toolchain",
    "system",
    "--executorch-package",
    standInPackage,
  ];
  const init = await cli(["init", ...args, ...more], { cwd });
  expect(init.code, init.stderr).toBe(0);
  expect(
    parse(fs.readFileSync(`${cwd}/et-cm33.yml`, "utf8"), { schema: "failsafe" }).boards.qemu,
  ).toMatchObject(keys);
  expect((await cliJson(["pipeline"], { cwd })).json).toMatchObject({ verdict: "pass", ran: true });
});
