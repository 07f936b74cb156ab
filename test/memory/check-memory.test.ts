import fs from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { findBoard } from "../../actions/boards/boards.ts";
import { FirmwareError } from "../../actions/formats/errors.ts";
import { explainOverflow } from "../../actions/report/overflow.ts";
import { parseMemoryReport } from "../../actions/report/document.ts";
import { budgetInput } from "../../actions/settings/budgets.ts";
import { cli, cliJson } from "../support/cli.ts";
import { fixture, scratch } from "../support/files.ts";
import type { StartedRun } from "../support/github.ts";
import { runStep } from "../support/github/action.ts";
import { ldTable, linkProgram, reportOf } from "./link.ts";

const program = (extra = "", use = "0") => ({
  "main.c": `int counts[100] = {1}; char buffer[2000]; ${extra}
    int main(void) { volatile int i = 0; return counts[i] + buffer[i] + ${use}; }`,
});
const board = findBoard("imx93");
const budget = (...lines: string[]) => budgetInput.schema("").parse(lines);

let base: ReturnType<typeof linkProgram>;
let grown: typeof base;
let itcm: number;
beforeAll(() => {
  base = linkProgram(program());
  grown = linkProgram(program("const char sine_table[30000] = {1};", "sine_table[i]"));
  const table = ldTable(base.stdout);
  itcm = table.m_interrupts! + table.m_text! + 400;
});

describe("the command", () => {
  const run = (...args: string[]) =>
    cliJson(["check-memory", "--map", base.map, "--board", "imx93", ...args]);

  it("adds the load image that ld's table leaves out, and writes what it prints", async () => {
    const outputDir = scratch();
    const { code, json, stderr } = await run(
      "--elf",
      base.elf,
      "--output-dir",
      outputDir,
      "--budget",
      `ITCM=${itcm}`,
    );
    expect([code, stderr]).toEqual([0, ""]);
    expect(json.banks).toMatchObject([
      { name: "ITCM", length: 128 * 1024, used: itcm, loadImage: 400 },
      { name: "DTCM", length: 108 * 1024, used: ldTable(base.stdout).m_data },
    ]);
    expect(parseMemoryReport(fs.readFileSync(path.join(outputDir, "memory.json")), "")).toEqual(json);
  });

  it("fails a budget that is one byte too small, naming the bank and the excess", async () => {
    const { code, stdout, stderr } = await cli([
      "check-memory",
      "--map",
      base.map,
      "--board",
      "imx93",
      "--budget",
      `itcm=${itcm - 1}`,
    ]);
    expect(code).toBe(1);
    expect(stderr).toContain("ITCM is 1 B over its budget");
    expect(stdout).toMatch(/^DTCM +4,448 B +110,592 B +4\.0% +█·{19} +106,144 B$/m);
  });

  it("refuses a budget for a name that does not exist", async () => {
    const { code, stderr, json } = await run("--budget", "ICTM=1K");
    expect([code, json.verdict]).toEqual([2, "error"]);
    expect(stderr).toContain('Unknown bank or region "ICTM". Did you mean "ITCM"?');
  });

  it("takes budgets from et-cm33.yml, and lets an input replace one rule", async () => {
    const cwd = scratch({
      "et-cm33.yml":
        "version: 1\nboards:\n  imx93:\n    budgets:\n      ITCM: { max: 1%, warn-min-free: 127 KiB }\n      DTCM: 64KiB\n",
    });
    const { code, json, stderr } = await cliJson(
      ["check-memory", "--map", base.map, "--budget", "ITCM=90%"],
      { cwd },
    );
    expect(code).toBe(0);
    expect(json.checks).toMatchObject([
      { name: "ITCM", rule: "max", limit: 117_964, status: "ok" },
      { name: "ITCM", rule: "min-free", limit: 127 * 1024, status: "warning" },
      { name: "DTCM", rule: "max", limit: 65_536, status: "ok" },
    ]);
    expect(stderr).toMatch(/warning: ITCM has [\d,]+ B free/);
  });

  it("keeps a map's text from becoming a workflow command", async () => {
    const hostile = fs
      .readFileSync(fixture("memory/sample.map"), "utf8")
      .replace(" __kernel_sin\n", " ##[error]\u001b[2J\r::error::x\n");
    const { stdout } = await cli(["check-memory", "--map", "a.map"], { cwd: scratch({ "a.map": hostile }) });
    expect(stdout).toContain("[error]");
    expect(stdout).not.toMatch(/##\[|^\s*::/m);
    expect(stdout).not.toContain("\u001b");
  });

  it("refuses a map past the size limit without reading it", async () => {
    const cwd = scratch({ "a.map": "" });
    fs.truncateSync(path.join(cwd, "a.map"), 128 * 1024 ** 2 + 1);
    const { code, stderr } = await cli(["check-memory", "--map", "a.map"], { cwd });
    expect(code).toBe(2);
    expect(stderr).toContain("the limit is 128.0 MiB");
  });
});

it("gives outputs, a job summary and an annotation as an action", async () => {
  const cwd = scratch();
  const inputs = {
    map: grown.map,
    board: "imx93",
    baseline: base.map,
    budget: "DTCM=4K\nITCM.warn-max-growth=0",
  };
  const outsideGitHub = { payload: {}, token: "", env: {} } as StartedRun;
  const { code, outputs, summary, errors, warnings } = await runStep(
    "check-memory",
    outsideGitHub,
    inputs,
    cwd,
  );
  expect([code, outputs.verdict, outputs.page]).toEqual([
    1,
    "fail",
    path.join(cwd, "build/imx93/memory.html"),
  ]);
  expect(JSON.parse(outputs.free!).DTCM).toBe(106_144);
  expect(JSON.parse(outputs.used!).ITCM - JSON.parse(outputs.growth!).ITCM).toBe(itcm);
  expect(summary).toContain("| DTCM | 4,448 B | 0 B | 110,592 B | 4.0% | 106,144 B | ❌ 4,096 B |");
  expect(errors).toContain("DTCM is 352 B over its budget");
  expect(warnings).toContain("ITCM grew by");
});

describe("growth", () => {
  it("fails past its limit, and names what grew", async () => {
    const { code, stderr } = await cli([
      "check-memory",
      "--map",
      grown.map,
      "--board",
      "imx93",
      "--baseline",
      base.map,
      "--budget",
      "ITCM.max-growth=2KiB",
    ]);
    expect(code).toBe(1);
    expect(stderr).toMatch(/ITCM grew by 30,0\d\d B, 27,9\d\d B over its growth limit of 2,048 B/);
    expect(stderr).toContain("Grew most: sine_table in main.c.obj (+30,000 B)");
  });

  it("can be accepted, which lifts no other limit", async () => {
    const job = {
      ...grown,
      baseline: { name: "main", report: await reportOf(base) },
      accepts: { growth: true },
    };
    const statuses = async (...lines: string[]) => {
      const { verdict, checks } = await reportOf(job, { board, budget: budget(...lines) });
      return [verdict, ...checks.map(({ status }) => status)];
    };
    expect(await statuses("ITCM.max-growth=10%", "DTCM.max-growth=0")).toEqual(["pass", "accepted", "ok"]);
    expect(await statuses("ITCM.max-growth=1K", "ITCM=20K", "ITCM.min-free=90%")).toEqual([
      "fail",
      "accepted",
      "error",
      "error",
    ]);
  });

  it("is reported as unchecked without a baseline", async () => {
    const { verdict, checks } = await reportOf(grown, { board, budget: budget("ITCM.max-growth=0") });
    expect([verdict, checks[0]!.status]).toEqual(["pass", "unchecked"]);
  });

  it("is measured against a version 1 report, for ever", async () => {
    const report = await reportOf(
      { map: fixture("memory/sample.map") },
      { baseline: fixture("memory/report-v1.json") },
    );
    expect(report.regions[1]).toMatchObject({ name: "FLASH", used: 384, baselineUsed: 30 });
    expect(report.changes.some(({ symbol }) => symbol === "main")).toBe(false);
  });

  it.each([
    ['{"schemaVersion":2}', /schema version 2.*Upgrade/],
    ['{"schemaVersion":1,"map":"a","verdict":"pass"}', /"regions" is missing or wrong/],
    ['{"schemaVersion":1,', /truncated/],
  ])("refuses the baseline %s", async (content, cause) => {
    await expect(reportOf(base, { baseline: path.join(scratch({ b: content }), "b") })).rejects.toThrow(
      cause,
    );
  });
});

describe("overflow", () => {
  const tight = (length: number) => linkProgram(program(), [`-Wl,--defsym=text_size=${length}`]);

  it("is explained from the map of a failed link", async () => {
    const { map, linked } = linkProgram(program("const char model_data[140000] = {1};", "model_data[i]"));
    expect(linked).toBe(false);
    const error = await explainOverflow({ board, outputDir: scratch() }, map);
    expect(error).toBeInstanceOf(FirmwareError);
    expect(error!.message).toMatch(
      /m_text \(ITCM\) overflows by 10,\d+ B.*\nLargest: model_data in main.c.obj \(140,000 B\)/,
    );
    expect(error!.report.summary).toContain("Does not fit");
  });

  it("is not blamed for a link that failed otherwise", async () => {
    expect(await explainOverflow({ board }, base.map)).toBeUndefined();
    expect(await explainOverflow({ board }, `${base.map}.missing`)).toBeUndefined();
  });

  it("fails without any budget, though the link succeeded", async () => {
    const { map, linked } = tight(ldTable(base.stdout).m_text! + 399);
    const { code, stderr } = await cli(["check-memory", "--map", map]);
    expect([linked, code]).toEqual([true, 1]);
    expect(stderr).toMatch(/m_text overflows by 1 B.*AT\(address\)/);
  });

  it("warns of a region that is nearly full, but never of the vector table", async () => {
    const { warnings } = await reportOf(linkProgram(program("const char table[126000] = {1};", "table[i]")));
    expect(warnings).toEqual([expect.stringMatching(/^m_text is 97\.\d% full/)]);
  });

  it("warns when only the loader's p_memsz passes the end of ITCM", async () => {
    const build = linkProgram(
      program("const char table[100000] = {1}; char pool[40000];", "table[i] + pool[i]"),
    );
    const { verdict, banks, warnings } = await reportOf(build, { board });
    const table = ldTable(build.stdout);
    expect(verdict).toBe("pass");
    expect(banks[0]!.loaderReach).toBe(0x478 + table.m_text! + table.m_data!);
    expect(warnings).toEqual([expect.stringMatching(/p_memsz reaches 14,\d+ B past the end of ITCM/)]);
  });
});

describe("the ELF", () => {
  it("is refused when it is of another build", async () => {
    await expect(reportOf({ map: base.map, elf: grown.elf })).rejects.toThrow(
      /different builds: \.text is \d+ B/,
    );
  });

  it("is refused even when every section has the same size", async () => {
    const order = (...names: string[]) =>
      linkProgram({
        ...Object.fromEntries(names.map((name, index) => [`${index}.c`, `int ${name} = 1;`])),
        "main.c": "extern int a, b; int main(void) { return a + b; }",
      });
    await expect(reportOf({ map: order("a", "b").map, elf: order("b", "a").elf })).rejects.toThrow(
      /a is at 0x20003000 in the map/,
    );
  });
});

it("finds a board's banks by address when a project names its regions itself", async () => {
  const map = path.join(
    scratch({ map: fs.readFileSync(base.map, "utf8").replace(/^m_text/m, "CODE  ") }),
    "map",
  );
  expect((await reportOf({ map }, { board })).banks[0]).toMatchObject({
    regions: ["m_interrupts", "CODE"],
    used: itcm,
  });
});
