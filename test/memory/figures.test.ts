import path from "node:path";
import { describe, expect, it } from "vitest";
import type { MemoryJob } from "../../actions/report/check.ts";
import { compareWith } from "../../actions/report/compare.ts";
import {
  memoryDetails,
  memoryProblems,
  memorySummary,
  memoryTable,
} from "../../actions/report/render/markdown.ts";
import { awaitsLabel } from "../../actions/report/queries.ts";
import { type MemoryReport, parseMemoryReport } from "../../actions/report/document.ts";
import { budgetInput } from "../../actions/settings/budgets.ts";
import { parseInput } from "../../actions/settings/parse.ts";
import { cli, cliJson } from "../support/cli.ts";
import { fixture, scratch } from "../support/files.ts";
import { neutronDelegate, writeModel } from "../support/pte.ts";
import { map, measuredBuild } from "./figures.ts";
import { linkAssembly, reportOf } from "./link.ts";

const budget = (...lines: string[]) => parseInput(budgetInput, lines, "", "budget");
const statuses = ({ figureChecks = [] }: MemoryReport) => figureChecks.map(({ status }) => status);

async function againstBase(build: MemoryJob, settings: object = {}) {
  return reportOf(
    { ...build, baseline: { name: "main", report: await reportOf(measuredBuild()) } },
    settings,
  );
}

describe("a budget on a figure", () => {
  it.each([
    ["instructions=2.5M", "max", { count: 2_500_000 }],
    ["npu_cycles.max-growth=1,000", "max-growth", { count: 1000 }],
    ["model-bytes=1.5KiB", "max", { bytes: 1536 }],
    ["accuracy: 90%", "min", { percent: 90 }],
    ["accuracy: { warn-max-drop: 0.5% }", "max-drop", { percent: 0.5 }],
  ])("is read from %s", (text, rule, limit) => {
    expect(budget(text)).toMatchObject([{ rule, limit }]);
  });

  it.each([
    ["accuracy.max=90%", /accuracy.min=90%/],
    ["accuracy=90", /accuracy.min=90%/],
    ["instructions=2MiB", /not a count/],
    ["instructions=1.5", /not a count/],
    ["model-bytes=90%", /no size to fill/],
    ["ITCM.min=1K", /"min" is for accuracy/],
  ])("is refused as %s", (text, cause) => {
    expect(() => budget(text)).toThrow(cause);
  });

  it("holds at its limit and fails one past it", async () => {
    const judged = async (...lines: string[]) =>
      statuses(await reportOf(measuredBuild(), { budget: budget(...lines) }));
    expect(
      await judged("accuracy=92%", "instructions=3000", "npu-cycles=500", "npu-scratch=4K", "stack=50%"),
    ).toEqual(Array(5).fill("ok"));
    expect(
      await judged(
        "accuracy=92.1%",
        "instructions=2999",
        "npu-cycles=499",
        "npu-scratch=4095",
        "stack.min-free=1025",
      ),
    ).toEqual(Array(5).fill("error"));
  });

  it("names the layer that grew, and can be accepted", async () => {
    const limits = {
      budget: budget(
        "npu-cycles.max-growth=10%",
        "model-bytes.max-growth=1K",
        "instructions.warn-max-growth=0",
      ),
    };
    const report = await againstBase(measuredBuild({ width: 2 }), limits);
    expect([report.verdict, awaitsLabel(report, "growth"), ...statuses(report)]).toEqual([
      "fail",
      true,
      "error",
      "error",
      "warning",
    ]);
    expect(memoryProblems(report).split("\n")).toEqual([
      "- ❌ npu-cycles grew by 100, 50 over its growth limit of 50. Layers that grew most: features.2 (+100).",
      "- ❌ model-bytes grew by 2,048 B, 1,024 B over its growth limit of 1,024 B. Layers that grew most: features.2 (+2,048 B).",
      "- ⚠️ instructions grew by 1,000, 1,000 over its growth limit of 0. Layers that grew most: head (+1,000).",
    ]);
    const accepted = await againstBase({ ...measuredBuild({ width: 2 }), accepts: { growth: true } }, limits);
    expect([accepted.verdict, ...statuses(accepted)]).toEqual(["pass", "accepted", "accepted", "accepted"]);
  });

  it("on the NPU's scratch points to layers by their cycles", async () => {
    const report = await againstBase(measuredBuild({ width: 2 }), { budget: budget("npu-scratch=1K") });
    expect(memoryProblems(report)).toContain("these are NPU cycles. Layers that grew most: features.2");
  });

  it("that this step cannot measure is an error, unless et-cm33.yml gives it to another step too", async () => {
    const typed = await cliJson(["check-memory", "--map", map, "--budget", "instructions=1M"]);
    expect([typed.code, typed.json.verdict, ...statuses(typed.json)]).toEqual([2, "error", "unmeasurable"]);
    expect(typed.stderr).toContain("instructions was not measured, so its budget cannot be checked");
    expect(memoryProblems(typed.json)).toContain("That takes a run on an emulator.");

    const cwd = scratch({ "et-cm33.yml": "budgets: { instructions: 1M }\nmax-stack-use: 50%\n" });
    const { code, json } = await cliJson(["check-memory", "--map", map], { cwd });
    expect([code, ...statuses(json)]).toEqual([0, "unchecked", "unchecked"]);
    expect(memorySummary(json)).toMatch(
      /⏳ \*\*Fits so far[^]*instructions, max-stack-use. That is left to run-firmware/,
    );
  });

  it("yields to a region of the same name", async () => {
    const build = linkAssembly(
      "MEMORY { STACK : ORIGIN = 0x1000, LENGTH = 1K } SECTIONS { .text : { *(.text) } > STACK }",
      [".space 64"],
    );
    expect((await reportOf(build, { budget: budget("stack=63") })).checks).toMatchObject([
      { name: "STACK", status: "error" },
    ]);
  });
});

it("holds max-accuracy-drop against the baseline", async () => {
  const verdict = async (correct: number) =>
    (await againstBase(measuredBuild({ correct }), { maxAccuracyDrop: 1 })).verdict;
  expect([await verdict(91), await verdict(90)]).toEqual(["pass", "fail"]);
});

it("gives one short table with the changes, and the layers below it", async () => {
  const report = await againstBase(measuredBuild({ correct: 90, width: 2 }), {
    budget: budget("accuracy=91%"),
  });
  expect(memoryTable(report).split("\n").slice(0, 5)).toEqual([
    "| Figure | Value | Change | Budget |",
    "| --- | --: | --: | --- |",
    "| Accuracy | 90% of 100 samples | -2 points | ❌ 91% |",
    "| Instructions | 4,000 | +1,000 (+33.3%) |  |",
    "| NPU cycles (estimate) | 600 | +100 (+20%) |  |",
  ]);
  expect(memoryDetails(report)).toContain("| `features.2` | `Conv2D` | 200 | +100 |");
  expect(memoryDetails(report)).toContain(
    "head (aten::topk) runs on a portable kernel: The NPU has no top-k.",
  );
  const stored = parseMemoryReport(Buffer.from(JSON.stringify(report)), "");
  expect(compareWith(stored, { name: "v1", report: stored }).figures?.instructions).toEqual({
    value: 4000,
    baselineValue: 4000,
  });
});

it("opens a released baseline, which lacks the figures", async () => {
  const report = await reportOf(measuredBuild(), {
    baseline: fixture("memory/report-v1.json"),
    budget: budget("instructions.max-growth=0"),
  });
  expect([report.verdict, ...statuses(report)]).toEqual(["pass", "unchecked"]);
  expect(memoryTable(report)).toContain("the growth limit was not checked, as the baseline lacks it");
});

it("gives a model's sizes with no run, and none that the model does not record", async () => {
  const model = writeModel(path.join(scratch(), "net.pte"), {
    plannedBuffers: [1000],
    delegates: [neutronDelegate()],
  });
  const { code, json, stderr } = await cliJson([
    "check-memory",
    "--map",
    map,
    "--model",
    model,
    "--budget",
    "planned-buffers=1000",
  ]);
  expect([code, Object.keys(json.figures)]).toEqual([1, ["model-bytes", "planned-buffers"]]);
  expect(stderr).toContain("planned-buffers is 8 B over its budget");
});

it("needs the project's model only for a budget on a figure", async () => {
  const cwd = scratch({ "et-cm33.yml": "version: 1\nmodel: absent.pte\n" });
  const code = async (limit: string) =>
    (await cli(["check-memory", "--map", map, "--budget", limit], { cwd })).code;
  expect([await code("FLASH=1K"), await code("model-bytes=1K")]).toEqual([0, 2]);
});

it("carries the last 50 builds forward, and gates on none of them", async () => {
  const past = (commit: string) => ({ commit, used: {}, figures: {} });
  const previous = {
    ...(await reportOf({ ...measuredBuild(), commit: "50" })),
    history: Array.from({ length: 50 }, (_, index) => past(`${index}`)),
  };
  const build = { ...measuredBuild({ width: 2 }), previous };
  const { verdict, history = [] } = await reportOf(
    { ...build, commit: "51" },
    { budget: budget("instructions.max-growth=0") },
  );
  expect([verdict, history.length, history[0]!.commit]).toEqual(["pass", 50, "1"]);
  expect(history.at(-1)).toMatchObject({
    commit: "50",
    used: { FLASH: 384 },
    figures: { instructions: 3000 },
  });
  expect((await reportOf({ ...build, commit: "50" })).history?.at(-1)?.commit).toBe("49");
});
