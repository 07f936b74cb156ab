import fs from "node:fs";
import path from "node:path";
import type { Board } from "../boards/boards.ts";
import { messageOf } from "../formats/errors.ts";
import { readElf } from "../host/elf-file.ts";
import { hasArtifactService, runContext } from "../host/github/context.ts";
import { log, redact } from "../host/log.ts";
import type { Model } from "../model/load.ts";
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
import { type Origin, ORIGIN_FILE } from "./origin.ts";
import { keepUnstored, withoutDetail } from "./unstored.ts";

/** The events that build a commit of the repository itself, and never a fork's. */
export const BASELINE_EVENTS = ["push", "workflow_dispatch", "schedule", "merge_group"];
/** In a report's artifact, it tells report.yml that no comment is wanted. */
export const SILENT_FILE = "silent.json";
const MAX_NAMESAKES = 20;

export function storesBaseline(): boolean {
  return BASELINE_EVENTS.includes(runContext()?.event ?? "") && hasArtifactService();
}

/** Keeps this commit's figures for the pull requests that will be based on it. It never throws. */
export async function storeBaseline(name: string, origin: Origin, report: MemoryReport): Promise<void> {
  if (!storesBaseline()) return;
  try {
    const { uploadDocuments } = await import("../host/github/artifacts.ts");
    await uploadDocuments(name, { [REPORT_FILE]: report, [ORIGIN_FILE]: origin });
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

interface Firmware {
  board?: Board;
  elf?: string;
  models?: readonly Model[];
}

async function deviceTreeNote({ board, elf, models = [] }: Firmware): Promise<string | undefined> {
  // A link that fails leaves no ELF.
  if (!board || elf === undefined || !fs.existsSync(elf)) return undefined;
  const { deviceTreeChange } = await import("../firmware/stock-image.ts");
  return deviceTreeChange(board, readElf(elf), models).note;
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
  firmware?: Firmware,
): Promise<void> {
  const context = runContext();
  const pullRequest = context?.pullRequest?.number;
  if (!context || pullRequest === undefined || !hasArtifactService()) return;
  const { NameTakenError, uploadDocuments } = await import("../host/github/artifacts.ts");
  const deviceTree = firmware && (await deviceTreeNote(firmware));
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
      deviceTree,
      warnings: warnings?.slice(0, MAX_WARNINGS).map(forComment),
      stages: stages.map((stage) => ({
        ...stage,
        detail: stage.detail && forComment(stage.detail),
      })),
      acceptGrowthLabel: settings.acceptGrowthLabel.slice(0, MAX_NAME),
      acceptAccuracyLossLabel: settings.acceptAccuracyLossLabel.slice(0, MAX_NAME),
    };
    const name = artifactName("report", build);
    const documents = { [BUILD_REPORT_FILE]: report, [SILENT_FILE]: settings.comment ? undefined : {} };
    try {
      await uploadDocuments(name, { ...documents, [REPORT_FILE]: memory });
      return;
    } catch (error) {
      if (error instanceof NameTakenError && namesake < MAX_NAMESAKES) {
        if (namesake === 1) log.warning(error.message);
        continue;
      }
      log.warning(`Only this workflow's own comment can show this build. ${messageOf(error)}`);
      keepUnstored(context, name, { ...documents, [REPORT_FILE]: memory && withoutDetail(memory) });
      return;
    }
  }
}
