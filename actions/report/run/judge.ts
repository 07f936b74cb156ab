// Holds a run's measurements to the limits.
import { NO_USAGE } from "../../memory/usage.ts";
import type { Model } from "../../model/load.ts";
import type { LimitSettings } from "../../settings/limits.ts";
import { deferralsAfter, evidenceOf } from "../deferrals.ts";
import { type MemoryReport, reportOf } from "../document.ts";
import { verdictOfChecks } from "../gate.ts";
import { judgeReport, type Review } from "../judge.ts";
import { allChecks, type AnyBudgetCheck, deferredIn, isFailing, isFigureCheck } from "../queries.ts";
import { describeFailures } from "../render/wording.ts";
import { namesOf, worstOf } from "../verdict.ts";
import type { RunCase, RunDocument } from "./document.ts";

/** A limit on one model fails that model's run. Any other fails them all. */
function isOf(check: AnyBudgetCheck, { name }: RunCase, runs: readonly RunCase[]): boolean {
  const part = isFigureCheck(check) ? check.part : undefined;
  return part === name || !runs.some((run) => run.name === part);
}

export function documentOf(
  context: Omit<RunDocument, "verdict" | "outputsChecked" | "message">,
): RunDocument {
  const { runs } = context;
  const verdict = runs.length > 0 ? worstOf(runs.map((run) => run.verdict)) : "error";
  const message = runs
    .filter((run) => run.verdict === verdict)
    .map((run) => (runs.length > 1 ? `${run.name}: ${run.message}` : run.message))
    .join("\n");
  const ofModels = runs.filter(({ modelSha256 }) => modelSha256 !== undefined);
  const outputsChecked = (ofModels.length > 0 ? ofModels : runs).every((run) => run.outputsChecked === true);
  return { ...context, verdict, outputsChecked, message };
}

export function judgeRun(
  measured: RunDocument,
  models: readonly Model[],
  limits: LimitSettings,
  review: Review,
): { document: RunDocument; figures: MemoryReport } {
  const figures = judgeReport(reportOf({ ...NO_USAGE, board: measured.board }), limits, {
    ...review,
    models,
    run: evidenceOf(measured),
    deferrals: { ...deferralsAfter(measured), ...review.deferrals },
  });
  const failing = allChecks(figures).filter(isFailing);
  const runs = measured.runs.map((run): RunCase => {
    const own = failing.filter((check) => isOf(check, run, measured.runs));
    if (own.length === 0 || (measured.verdict !== "pass" && measured.verdict !== "flashed")) return run;
    return { ...run, verdict: verdictOfChecks(own), message: describeFailures(own, figures) };
  });
  const deferred = [...(measured.deferred ?? []), ...deferredIn(figures)];
  const notChecked = [...new Set([...namesOf(deferred), ...runs.flatMap((run) => run.notChecked ?? [])])];
  return { document: documentOf({ ...measured, notChecked, deferred, runs }), figures };
}
