// The four endings of a limit, on measurements that are made up. test/pipeline has the same on real runs.
import { describe, expect, it } from "vitest";
import { NO_USAGE } from "../../actions/memory/usage.ts";
import { deferralsAfter } from "../../actions/report/deferrals.ts";
import { type MemoryReport, parseMemoryReport, reportOf } from "../../actions/report/document.ts";
import { judgeReport } from "../../actions/report/judge.ts";
import { allChecks, awaitsLabel, deferredIn } from "../../actions/report/queries.ts";
import { timesBesideFloors } from "../../actions/report/render/figures.ts";
import { memoryProblems, memoryTable } from "../../actions/report/render/markdown.ts";
import { budgetInput } from "../../actions/settings/budgets.ts";
import { parseInput } from "../../actions/settings/parse.ts";

const budget = (...lines: string[]) => parseInput(budgetInput, lines, "", "budget");
const statuses = (report: MemoryReport) => allChecks(report).map(({ status }) => status);
const scored = (name: string, correct?: number, more = {}) => ({
  name,
  accuracy: { samples: 100, correct },
  testSetSha256: "a",
  ...more,
});

function judge(runs: any[], limits: any = {}, { emulated = true, ...review }: any = {}) {
  return judgeReport(reportOf(NO_USAGE), Array.isArray(limits) ? { budget: limits } : limits, {
    run: { runs, emulated, npuMegahertz: 500 },
    deferrals: deferralsAfter({ verdict: "pass", emulated }),
    ...review,
  });
}

const base = (...runs: any[]) => ({ baseline: { name: "main", report: judge(runs) } });

describe("accuracy", () => {
  it("is gated for each model, so a good one hides no bad one", () => {
    const report = judge([scored("wake", 100), scored("words", 82)], budget("accuracy=90%"));
    expect([report.figures?.accuracy?.value, report.verdict]).toEqual([91, "fail"]);
    expect(memoryProblems(report)).toContain("accuracy of words is 82%");
  });

  it("is unmeasurable for a model with no labels, unless the budget is another script's", () => {
    const runs = [scored("wake", 95), scored("level")];
    const [limit] = budget("accuracy=90%");
    expect(judge(runs, [limit])).toMatchObject({ verdict: "error" });
    expect(judge(runs, [{ ...limit, part: "wake" }])).toMatchObject({ verdict: "pass" });
    expect(judge(runs, [{ ...limit, part: "level" }])).toMatchObject({ verdict: "error" });
  });

  it("is compared with the same model's, and says when the test set differs", () => {
    const before = base(scored("wake", 90), scored("words", 90));
    const runs = [scored("words", 80), scored("wake", 100, { testSetSha256: "b" })];
    const report = judge(runs, budget("accuracy.max-drop=1%"), before);
    expect(statuses(report)).toEqual(["error", "ok"]);
    expect(memoryTable(report).match(/\w+: The baseline's accuracy is from another test set/g)).toEqual([
      expect.stringMatching(/^wake/),
    ]);
  });

  it("that is lost needs its own label, which lifts no growth", () => {
    const limits = budget("accuracy.max-drop=1%", "instructions.max-growth=0");
    const before = base(scored("net", 98, { instructions: 10 }));
    const withLabels = (accepts: object) =>
      judge([scored("net", 20, { instructions: 20 })], limits, { ...before, accepts });
    expect(statuses(withLabels({ growth: true }))).toEqual(["error", "accepted"]);
    expect(statuses(withLabels({ accuracyLoss: true }))).toEqual(["accepted", "error"]);
    expect(awaitsLabel(withLabels({ growth: true }), "accuracyLoss")).toBe(true);
    expect(awaitsLabel(withLabels({ growth: true }), "growth")).toBe(false);
  });
});

describe("a deadline", () => {
  const run = { name: "net", modelledCycles: 550_000, coreMegahertz: 250, npuEstimate: { cycles: 450_000 } };

  it("is broken by the core's floor alone, and else left to a board", () => {
    expect(judge([run], budget("inference-time=2ms")).verdict).toBe("fail");
    for (const maxInferenceTime of [0.0022, 0.003, 1]) {
      const report = judge([run], { maxInferenceTime });
      expect([report.verdict, deferredIn(report)]).toEqual([
        "pass",
        [{ what: "max-inference-time", to: "run-firmware on a board" }],
      ]);
      expect(memoryTable(report)).toContain("| at least 2.2 ms on the core |");
      expect(memoryTable(report)).toContain(
        "at least 3.1 ms: 2.2 on the core at 250 MHz, and about 0.9 on the NPU at 500 MHz",
      );
    }
  });

  it("is met on a board, which leaves instructions to an emulator", () => {
    const limits = budget("inference-time=5ms", "instructions=1M");
    const report = judge([{ name: "net", inferenceSeconds: 0.005 }], limits, { emulated: false });
    expect(statuses(report)).toEqual(["ok", "unchecked"]);
    expect(deferredIn(report)).toEqual([{ what: "instructions", to: "run-firmware on an emulator" }]);
  });

  it("has a board's time beside the floor", () => {
    const onBoard = judge([{ name: "net", inferenceSeconds: 0.005 }], [], { emulated: false });
    expect(timesBesideFloors(onBoard, judge([run]))).toEqual([
      "net took 5 ms on the board. The emulator gave at least 3.1 ms: 2.2 on the core at 250 MHz, and about 0.9 on the NPU at 500 MHz.",
    ]);
    expect(timesBesideFloors(judge([run]), judge([run]))).toEqual([]);
  });

  it("never compares a board's time with a floor", () => {
    const report = judge([{ name: "net", inferenceSeconds: 0.005 }], [], { emulated: false, ...base(run) });
    expect(report.figures?.["inference-time"]?.baselineValue).toBeUndefined();
  });
});

it("holds a limit on the stack for each task", () => {
  const memory = [
    { name: "stack", used: 456, size: 4096 },
    { name: "stack:sensor", used: 1536, size: 1600 },
  ];
  const report = judge([{ name: "firmware", memory }], { maxStackUse: { percent: 75 } });
  expect(statuses(report)).toEqual(["ok", "error"]);
  expect(memoryProblems(report)).toContain("The stack of sensor reached 1,536 B");
});

it("cannot check growth without a baseline that should exist, unless the label accepts any", () => {
  const growth = (review: object) =>
    judge([{ name: "net", instructions: 5 }], budget("instructions.max-growth=0"), review);
  expect(growth({})).toMatchObject({ verdict: "pass" });
  expect(growth({ missingBaseline: "It has expired." })).toMatchObject({ verdict: "error" });
  expect(memoryProblems(growth({ missingBaseline: "It has expired." }))).toContain("It has expired.");
  expect(statuses(growth({ missingBaseline: "Gone.", accepts: { growth: true } }))).toEqual(["accepted"]);
});

it("reads a report with the fields, figures and checks of a later release", () => {
  const report: any = judge([{ name: "net", instructions: 5 }], budget("instructions=9"));
  const [check] = report.figureChecks;
  const later = {
    ...report,
    novelty: 1,
    figures: { ...report.figures, energy: { value: 3 } },
    figureChecks: [check, { ...check, name: "energy", unit: "joules" }, { ...check, rule: "max-spread" }],
  };
  const read = (document: object) => parseMemoryReport(Buffer.from(JSON.stringify(document)), "later");
  expect(read(later)).toEqual(read(report));
  expect(() => read({ ...later, figureChecks: [{ ...check, limit: "9" }] })).toThrow("figureChecks");
});
