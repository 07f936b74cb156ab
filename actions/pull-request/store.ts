import path from "node:path";
import { messageOf } from "../formats/errors.ts";
import { hasArtifactService, runContext } from "../host/github/context.ts";
import { log, redact } from "../host/log.ts";
import { type MemoryReport, REPORT_FILE } from "../report/document.ts";
import type { ReviewSettings } from "../settings/review.ts";
import {
  BUILD_REPORT_FILE,
  BUILD_REPORT_VERSION,
  type BuildReport,
  MAX_DETAIL,
  MAX_NAME,
  MAX_WARNINGS,
  type StoredReport,
} from "../report/build-report.ts";
import { artifactName, buildName, type Named } from "./names.ts";

/** The events that build a commit of the repository itself, and never a fork's. */
export const BASELINE_EVENTS = ["push", "workflow_dispatch", "schedule"];
const MAX_NAMESAKES = 20;

export function storesBaseline(): boolean {
  return BASELINE_EVENTS.includes(runContext()?.event ?? "") && hasArtifactService();
}

/** Keeps this commit's figures for the pull requests that will be based on it. It never throws. */
export async function storeBaseline(build: Named, report: MemoryReport): Promise<void> {
  if (!storesBaseline()) return;
  try {
    const { uploadDocuments } = await import("../host/github/artifacts.ts");
    await uploadDocuments(artifactName("baseline", build), { [REPORT_FILE]: report });
  } catch (error) {
    log.warning(`No baseline was stored for this commit. ${messageOf(error)}`);
  }
}

/** The runner masks secrets only in logs. Of a long message, the opening and the last words matter most. */
function forComment(message: string): string {
  const text = redact(message).replaceAll(process.cwd() + path.sep, "");
  const [head, gap] = [MAX_DETAIL / 4, "\n[...]\n"];
  return text.length > MAX_DETAIL
    ? text.slice(0, head) + gap + text.slice(head + gap.length - MAX_DETAIL)
    : text;
}

/** Leaves a pull request's result for post-report. It never throws. */
export async function storeBuildReport(
  settings: ReviewSettings & Named,
  {
    stages,
    memory,
    warnings,
    ...result
  }: Pick<BuildReport, "verdict" | "stages" | "memory" | "run" | "notChecked" | "deferred" | "warnings">,
): Promise<void> {
  const pullRequest = runContext()?.pullRequest?.number;
  if (pullRequest === undefined || !hasArtifactService()) return;
  const { NameTakenError, uploadDocuments } = await import("../host/github/artifacts.ts");
  // A build whose name is taken still belongs in the comment, under a numbered one.
  for (let namesake = 1; ; namesake++) {
    const build = {
      ...settings,
      reportName: [...(settings.reportName ?? []), namesake > 1 ? `(${namesake})` : ""],
    };
    const report: StoredReport = {
      schemaVersion: BUILD_REPORT_VERSION,
      name: buildName(build).slice(0, MAX_NAME),
      pullRequest,
      ...result,
      warnings: warnings?.slice(0, MAX_WARNINGS).map(forComment),
      stages: stages.map((stage) => ({
        ...stage,
        detail: stage.detail && forComment(stage.detail),
      })),
      acceptGrowthLabel: settings.acceptGrowthLabel.slice(0, MAX_NAME),
    };
    try {
      await uploadDocuments(artifactName("report", build), {
        [BUILD_REPORT_FILE]: report,
        [REPORT_FILE]: memory,
      });
      return;
    } catch (error) {
      const givesUp = !(error instanceof NameTakenError) || namesake === MAX_NAMESAKES;
      if (givesUp) log.warning(`The comment will lack this build. ${messageOf(error)}`);
      else if (namesake === 1) log.warning(error.message);
      if (givesUp) return;
    }
  }
}
