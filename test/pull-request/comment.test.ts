import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { UserError } from "../../actions/formats/errors.ts";
import type { MemoryReport } from "../../actions/report/document.ts";
import { type BuildReport, parseBuildReport } from "../../actions/report/build-report.ts";
import { A_BOARD } from "../../actions/report/deferrals.ts";
import { renderComment } from "../../actions/pull-request/comment.ts";
import { slug } from "../../actions/pull-request/names.ts";
import { linkFirmware, memoryReportOf } from "../support/github/firmware.ts";

let memory: MemoryReport;

beforeAll(async () => {
  const baseline = `${linkFirmware(1000)}/app.map`;
  memory = JSON.parse(
    await memoryReportOf(linkFirmware(5000), "--baseline", baseline, "--budget", "FLASH.max-growth=1K"),
  );
});

function report(changes: Partial<BuildReport>): BuildReport {
  return {
    schemaVersion: 1,
    name: "qemu",
    pullRequest: 1,
    verdict: "pass",
    stages: [],
    acceptGrowthLabel: "ok",
    memory,
    ...changes,
  };
}

const render = (reports: BuildReport[]) =>
  renderComment({ reports, unreadable: [], commit: "a".repeat(40), runUrl: "run", fromFork: true });

test("growth names its cause and its label before anything is folded", () => {
  const [visible] = render([report({ verdict: "fail" })]).split("<details>");
  expect(visible).toMatch(/lookup\\?_table[^]*add the label `ok`/);
});

test.each([60, 256])("%i builds fit GitHub's limit, with the failure kept and every fold closed", (count) => {
  const stages = [{ name: "Run", verdict: "fail", detail: "é\n".repeat(2000) } as const];
  const reports = Array.from({ length: count }, (_, index) => report({ name: `${index}`.padEnd(200, "é") }));
  const body = render([...reports, report({ name: "last", verdict: "fail", stages })]);
  expect(Buffer.byteLength(body)).toBeLessThan(65_536);
  expect(body).toMatch(/### ❌ Firmware fails: last[^]*Run[^]*too long for a comment/);
  expect(body.split("<details>").length).toBe(body.split("</details>").length);
});

test("every text of a fork's report stays text", () => {
  const hostile = "`|</details>\n\n# <img src=x> [a](http://x) @team\n```";
  const ENUMS = ["verdict", "rule", "status"];
  const stages = [{ name: "", verdict: "fail", detail: "" } as const];
  const poisoned = JSON.parse(JSON.stringify(report({ verdict: "fail", stages })), (key, value) =>
    typeof value === "string" && !ENUMS.includes(key) ? hostile : value,
  );
  const outsideCode = render([poisoned, poisoned])
    .replace(/^(`{3,})text\n[^]*?\n\1$/gm, "")
    .replace(/\\.|(`+)(?!`).*?(?<!`)\1(?!`)/g, "");
  expect(outsideCode).toContain("img src");
  expect(outsideCode).not.toMatch(/<img|\[a\]|@team|http:\/\/|^# |`/m);
  expect(outsideCode.split("<details>").length).toBe(outsideCode.split("</details>").length);
});

test("any report is either refused or rendered", () => {
  const good = { ...report({}), memory: undefined };
  fc.assert(
    fc.property(fc.constantFrom(...Object.keys(good)), fc.jsonValue(), fc.nat(400), (key, value, length) => {
      const content = Buffer.from(JSON.stringify({ ...good, [key]: value })).subarray(0, length);
      try {
        expect(render([parseBuildReport(new Map([["report.json", content]]))])).toContain("### ");
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
      }
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("names that differ only outside ASCII, or past the length limit, get different artifacts", () => {
  const slugs = ["imx93 模型", "imx93 音声", `${"a".repeat(300)}1`, `${"a".repeat(300)}2`, "../:*"].map(slug);
  expect(new Set(slugs).size).toBe(5);
  for (const name of slugs) expect(name).toMatch(/^\w[\w.-]{0,110}$/);
});

test.each([
  [{}, "built, not run"],
  [{ run: { on: "imx93", emulated: false, outputsChecked: true } }, "ran and matched"],
  [{ run: { on: "imx93-emulated", emulated: true, outputsChecked: true } }, "ran and matched, emulated"],
  [{ run: { on: "imx93", emulated: false, outputsChecked: false } }, "ran, no outputs compared"],
])("the heading of %j says: %s", (changes, evidence) => {
  expect(render([report(changes)])).toContain(`### ✅ Firmware passes: qemu (${evidence})\n`);
});

test("a result with something deferred is not green, until its board's run joins it", () => {
  expect(render([report({ verdict: "flashed" })])).toContain(
    "### ⏳ Firmware passes so far: qemu (loaded, not judged)\n",
  );
  const build = report({
    notChecked: ["inference-time"],
    deferred: [{ what: "inference-time", to: A_BOARD }],
  });
  const run = (emulated: boolean) =>
    report({
      name: "qemu run",
      run: { on: "qemu", emulated, outputsChecked: true },
      notChecked: ["ITCM"],
      deferred: [{ what: "ITCM", to: "check-memory" }],
    });
  expect(render([build])).toContain("### ⏳");
  expect(render([build, run(true)])).toContain("### ⏳");
  expect(render([build, run(false)])).toMatch(/^(?![^]*Not checked)[^]*### ✅ Firmware passes: qemu/);
});

test("a result that is no verdict is not called a failure", () => {
  expect(render([report({ verdict: "error" })])).toContain("### ⛔ Firmware could not be judged: qemu");
});

test("unchecked limits and the export's warnings are listed before anything is folded", () => {
  const [visible] = render([
    report({ notChecked: ["max-inference-time"], warnings: ["The calibration\nis <wrong>"] }),
  ]).split("<details>");
  expect(visible).toMatch(/Not checked: max-inference-time[^]*⚠️ The calibration is (?!<)/);
});
