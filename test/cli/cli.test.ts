import { expect, it } from "vitest";
import { cliSteps } from "../../actions/steps/index.ts";
import { cli, cliJson } from "../support/cli.ts";

it("lists every command in its help", async () => {
  const { code, stdout } = await cli(["--help"]);
  expect(code).toBe(0);
  for (const name of Object.keys(cliSteps)) expect(stdout).toContain(name);
});

it.each([
  [[], /Usage:/],
  [["check-memroy"], /unknown command 'check-memroy'\n\(Did you mean check-memory\?\)/],
  [["setup-toolchain", "--verison", "14.2"], /Did you mean --version/],
  [["setup-toolchain", "--version"], /argument missing/],
  [["setup-toolchain", "--version", "system", "--version", "x"], /--version takes one value/],
  [["setup-toolchain", "--config", "nowhere.yml"], /nowhere.yml does not exist/],
  [["prune", "--format", "xml"], /Allowed choices are text, json/],
])("%j exits 2", async (args, message) => {
  expect(await cli(args)).toMatchObject({ code: 2, stdout: "", stderr: expect.stringMatching(message) });
});

it("prints one document even for an error, with a verdict where the step has one", async () => {
  for (const args of [["--board", "nope"], ["--nope"]]) {
    const { code, json } = await cliJson(["pipeline", ...args]);
    expect(code).toBe(2);
    expect(json).toMatchObject({
      schemaVersion: 1,
      verdict: "error",
      error: expect.stringContaining("nope"),
    });
  }
});

it.each([
  [["--dry-run"], true],
  [["--dry-run", "false"], false],
  [["--dry-run=yes"], true],
  [["--no-dry-run"], false],
])("reads the switch %j", async (args, dryRun) => {
  expect((await cliJson(["prune", ...args])).json.dryRun).toBe(dryRun);
});

it("groups the pipeline's options, the common ones first, and leaves none out", async () => {
  const { stdout } = await cli(["pipeline", "--help"]);
  const [general, common] = stdout.split(/^(?=\S.*:$)/m).slice(1);
  expect(general!.match(/^ {2}(-\w, )?--[\w-]+/gm)).toEqual(["  --format", "  -h, --help"]);
  expect(common).toMatch(/^Common:[^]*--board[^]*--model/);
});
