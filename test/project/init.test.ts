import fs from "node:fs";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { findBoard } from "../../actions/boards/boards.ts";
import { extendConfig, proposeBudget } from "../../actions/init/starter-config.ts";
import { cli, cliJson } from "../support/cli.ts";
import { scratch } from "../support/files.ts";
import { bringUpFolder } from "../support/firmware.ts";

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

it("keeps an existing file's comments, spellings and values", () => {
  const source = "# ours\ntoolchain: 14.20\nboards:\n  frdm-imx93: # on the desk\n    model: a.pte\n";
  expect(extendConfig(source, findBoard("imx93"), { model: "b.pte", toolchain: "system" })).toBe(source);
  const extended = extendConfig(source, findBoard("imx93"), { preset: "debug" });
  expect(extended).toMatch(/# ours\ntoolchain: 14.20\n[^]*# on the desk/);
  expect(parse(extended).boards).toEqual({ "frdm-imx93": { model: "a.pte", preset: "debug" } });
});

it("proposes a tenth of headroom, within the bank", () => {
  expect(proposeBudget({ used: 10_240, length: 131_072 }).max).toBe("11KiB");
  expect(proposeBudget({ used: 130_000, length: 131_072 }).max).toBe("100%");
});
