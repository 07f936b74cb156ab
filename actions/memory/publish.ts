import path from "node:path";
import type { JobReport } from "../formats/job-report.ts";
import { displayPath, writeFileAtomically } from "../host/files.ts";
import { log } from "../host/log.ts";
import { memorySummary } from "./markdown.ts";
import { memoryPage } from "./page.ts";
import { allChecks, isUnmeasured } from "./queries.ts";
import { type MemoryReport, REPORT_FILE } from "./report.ts";
import { memoryText } from "./terminal.ts";
import { describeCause, describeCheck } from "./wording.ts";

export const PAGE_FILE = "memory.html";

/** Writes the report and its page into `folder`, logs its warnings, and gives it in every other form. */
export async function publishReport(report: MemoryReport, folder: string): Promise<JobReport<MemoryReport>> {
  const page = await memoryPage(report);
  writeFileAtomically(path.join(folder, REPORT_FILE), JSON.stringify(report));
  writeFileAtomically(path.join(folder, PAGE_FILE), page);
  for (const warning of report.warnings) log.warning(warning);
  for (const check of allChecks(report))
    if (check.status === "warning" || isUnmeasured(check)) log.warning(describeCheck(check, report));

  const errors = allChecks(report).filter(({ status }) => status === "error");
  const causes = new Set(errors.slice(0, 10).map((check) => describeCause(check, report)));
  const message = [...errors.map((check) => describeCheck(check, report)), ...causes]
    .filter(Boolean)
    .join("\n");
  return {
    document: report,
    text: `${memoryText(report)}\n\nEvery symbol: ${displayPath(path.join(folder, PAGE_FILE))}`,
    summary: memorySummary(report),
    failure: errors.length > 0 ? { message, exitCode: 1 } : undefined,
  };
}
