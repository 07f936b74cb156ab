// What et-cm33 1.0.0 stored, and every later release has to read. Never make these fixtures again.
import fs from "node:fs";
import { expect, test } from "vitest";
import { buildRecordSchema } from "../../actions/firmware/build-record.ts";
import { readBundle } from "../../actions/release/bundle.ts";
import { bundleNotes } from "../../actions/release/notes.ts";
import { parseBuildReport } from "../../actions/report/build-report.ts";
import { renderComment } from "../../actions/pull-request/comment.ts";
import { cliJson } from "../support/cli.ts";
import { fixture } from "../support/files.ts";

/** The bring-up example for QEMU, from build-firmware and package-firmware. */
const BUNDLE = fixture("release/bundle-v1.zip");

test("a released bundle is still checked and run", async () => {
  expect(await cliJson(["check-firmware", "--bundle", BUNDLE])).toMatchObject({ code: 0 });
  expect((await cliJson(["run-firmware", "--bundle", BUNDLE])).json.verdict).toBe("pass");
});

test("its build record is read, and later notes are compared with it", () => {
  const bundle = readBundle(BUNDLE);
  expect(buildRecordSchema.parse(bundle.manifest.build)).toMatchObject({ board: "qemu", program: "app" });
  expect(bundleNotes(bundle, bundle)).toMatch(/\| ITCM \|[^]*Compared with v1.0.0/);
});

test("a build's report still makes a comment", () => {
  const report = parseBuildReport(
    new Map([
      ["report.json", fs.readFileSync(fixture("review/report-v1.json"))],
      ["memory.json", fs.readFileSync(fixture("memory/report-v1.json"))],
    ]),
  );
  expect(
    renderComment({ reports: [report], unreadable: [], commit: "c".repeat(40), runUrl: "", fromFork: false }),
  ).toMatch(/fails: imx93 keywords[^]*\| FLASH \| 30 B[^]*❌ Run: Output 0 is 3/);
});
