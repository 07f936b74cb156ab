// run-firmware has baselines and a report of its own: only it measures a board's time.
import path from "node:path";
import * as z from "zod";
import { FIGURES, findFigure } from "../figures/table.ts";
import { decodeText } from "../formats/text.ts";
import { displayPath } from "../host/files.ts";
import { sha256 } from "../host/hash.ts";
import { MAX_REPORT_BYTES, type MemoryReport, parseMemoryReport, REPORT_FILE } from "../report/document.ts";
import type { Review } from "../report/judge.ts";
import type { RunDocument } from "../report/run/document.ts";
import { limitsChange } from "../settings/budgets.ts";
import { budgetsOf, type LimitSettings } from "../settings/limits.ts";
import type { ReviewSettings } from "../settings/review.ts";
import { lookUp, searchFor } from "./baseline.ts";
import type { BaselineSearch } from "./find-baseline.ts";
import { type Named, RUN_SUFFIX } from "./names.ts";
import { configName } from "./origin.ts";
import { storeBaseline, storeBuildReport } from "./store.ts";
import { pack, unpack } from "./unstored.ts";

export type RunReviewSettings = ReviewSettings & LimitSettings & Named & { config?: string; elf?: string };

interface FinishedRun {
  document: RunDocument;
  /** Before any limit was applied. */
  measured: RunDocument;
  figures: MemoryReport;
}

const REVIEW_FILE = "review.json";
const reviewSchema = z.object({
  commit: z.string().optional(),
  accepts: z.object({ growth: z.boolean(), accuracyLoss: z.boolean() }).optional(),
  missingBaseline: z.string().optional(),
  baseline: z.object({ name: z.string(), note: z.string().optional() }).optional(),
});

function asRun(settings: RunReviewSettings): RunReviewSettings {
  return { ...settings, reportName: [...(settings.reportName ?? []), RUN_SUFFIX] };
}

/** The pipeline holds every other limit on change. */
function needsBaseline(settings: RunReviewSettings): boolean {
  return budgetsOf(settings).some((budget) => {
    const figure = findFigure(budget.name);
    return (
      limitsChange(budget) && (budget.isTyped === true || (figure && FIGURES[figure].source === "board"))
    );
  });
}

function searchForRun(settings: RunReviewSettings): BaselineSearch | undefined {
  const elf = displayPath(settings.elf ?? "/");
  const origin = {
    config: configName(settings.config, process.cwd()),
    inputs: sha256(path.isAbsolute(elf) ? "" : elf),
  };
  return searchFor(asRun(settings), { origin }, needsBaseline(settings));
}

async function findReview(settings: RunReviewSettings): Promise<Review> {
  const search = searchForRun(settings);
  const { missingBaseline, ...review } = search ? await lookUp(settings, search) : {};
  return needsBaseline(settings) ? { ...review, missingBaseline } : review;
}

/** hil.yml looks the baseline up in an earlier job, so that a board's machine needs no permission and does not wait. */
export async function packedReview(settings: RunReviewSettings): Promise<string> {
  const { previous, baseline, ...review } = await findReview(settings);
  return pack({
    [REVIEW_FILE]: { ...review, baseline: baseline && { name: baseline.name, note: baseline.note } },
    [REPORT_FILE]: baseline?.report ?? previous,
  });
}

/** What to compare a run with. */
export async function reviewOfRun(settings: RunReviewSettings): Promise<Review> {
  const packed = process.env.ET_CM33_REVIEW;
  if (!packed) return findReview(settings);
  const files = unpack(packed, "ET_CM33_REVIEW", MAX_REPORT_BYTES);
  const { baseline, ...review } = reviewSchema.parse(
    JSON.parse(decodeText(files.get(REVIEW_FILE) ?? new Uint8Array())),
  );
  const content = files.get(REPORT_FILE);
  const report = content && parseMemoryReport(content, "The baseline");
  return baseline && report
    ? { ...review, baseline: { ...baseline, report } }
    : { ...review, previous: report };
}

/** Leaves a baseline on a push, and a report for the comment in a pull request. */
export async function storeRun(
  settings: RunReviewSettings,
  { document: run, measured, figures }: FinishedRun,
): Promise<void> {
  const { verdict, message, emulated, outputsChecked, notChecked, deferred } = run;
  const search = searchForRun(settings);
  if (search && measured.verdict === "pass") await storeBaseline(search.artifactName, search.origin, figures);
  const on = run.board ?? "";
  const place = emulated ? "On an emulator." : `On the board ${run.rig ?? on}.`;
  await storeBuildReport(asRun(settings), {
    verdict,
    run: { on, emulated, outputsChecked },
    notChecked,
    deferred,
    memory: figures.figures && figures,
    stages: [
      { name: "Run", verdict: verdict === "flashed" ? "pass" : verdict, detail: `${place} ${message}` },
    ],
  });
}
