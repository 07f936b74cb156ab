import fs from "node:fs";
import path from "node:path";
import type { JobReport } from "../formats/job-report.ts";
import { displayPath } from "../host/files.ts";
import { log } from "../host/log.ts";
import type { Outputs } from "../host/outputs/outputs.ts";
import { memorySummary } from "./render/markdown.ts";
import { memoryPage } from "./render/page.ts";
import { allChecks } from "./queries.ts";
import { type MemoryReport, REPORT_FILE } from "./document.ts";
import { memoryText } from "./render/terminal.ts";
import { describeCheck, describeFailures } from "./render/wording.ts";
import { failureOf } from "./verdict.ts";

export const PAGE_FILE = "memory.html";

function isSameFile(a: string, b: string | undefined): boolean {
  return b !== undefined && fs.existsSync(a) && fs.existsSync(b) && fs.realpathSync(a) === fs.realpathSync(b);
}

/** Writes the report and its page, logs its warnings, and gives it in every other form. */
export async function publishReport(
  report: MemoryReport,
  outputs: Outputs,
  baseline?: string,
): Promise<JobReport<MemoryReport>> {
  const page = await memoryPage(report);
  // Or the same build would pass the next time.
  const keepsBaseline =
    report.verdict !== "pass" && isSameFile(path.join(outputs.folder, REPORT_FILE), baseline);
  if (keepsBaseline) log.notice(`${REPORT_FILE} is the baseline, so this failed check does not replace it.`);
  outputs.claim(PAGE_FILE);
  if (!keepsBaseline) outputs.write(REPORT_FILE, JSON.stringify(report));
  const pageFile = outputs.write(PAGE_FILE, page);
  for (const warning of report.warnings) log.warning(warning);
  for (const check of allChecks(report))
    if (check.status === "warning") log.warning(describeCheck(check, report));

  const message = [describeFailures(allChecks(report), report), ...(report.linkErrors ?? [])];
  return {
    document: report,
    text: `${memoryText(report)}\n\nEvery symbol: ${displayPath(pageFile)}`,
    summary: memorySummary(report),
    failure: failureOf(report.verdict, message.filter(Boolean).join("\n")),
  };
}
