import path from "node:path";
import { UserError } from "../formats/errors.ts";
import { log } from "../host/log.ts";
import { PAGE_FILE } from "../report/publish.ts";
import { type BankOrRegion, growthOf } from "../report/queries.ts";
import { REPORT_FILE } from "../report/document.ts";
import { runLeftTo } from "../report/deferrals.ts";
import type { Model } from "../model/load.ts";
import { reviewMemory } from "../pull-request/baseline.ts";
import type { Budget } from "../settings/budgets.ts";
import { findFigure } from "../figures/table.ts";
import { file, required } from "../settings/input.ts";
import { typedLimits } from "../settings/limits.ts";
import { memorySettings } from "../settings/memory.ts";
import { modelSettings } from "../settings/model.ts";
import { outputFolder } from "../settings/output-folder.ts";
import { reviewSettings } from "../settings/review.ts";
import { defineStep } from "./step.ts";

/** et-cm33.yml may name a model that this job lacks, which matters only to a budget on a figure. */
async function loadModels(files: string[], budgets: Budget[]): Promise<Model[]> {
  if (files.length === 0) return [];
  const { loadModel } = await import("../model/load.ts");
  try {
    return files.map((model) => loadModel(model));
  } catch (error) {
    if (!(error instanceof UserError) || budgets.some(({ name }) => findFigure(name))) throw error;
    log.warning(`The report lacks the model's figures. ${error.message}`);
    return [];
  }
}

export default defineStep({
  description: "Check memory budgets and growth from a linker map, and show what each byte went to.",
  inputs: {
    map: required(
      file("The map that GNU ld or LLVM lld wrote with `-Wl,-Map=FILE`. That of a failed link works too."),
    ),
    elf: file("The ELF of the same link. It settles what a map cannot, and names static symbols."),
    ...memorySettings,
    ...modelSettings,
    ...reviewSettings,
  },
  outputs: {
    verdict: "`pass`, `fail` or `error`.",
    report: "The path of memory.json, which can serve as a later `baseline`.",
    page: "The path of memory.html.",
    used: 'Bytes used in each bank and region, as JSON: `{"ITCM":51200}`.',
    free: "Bytes free, in the same form. Negative for an overflow.",
    growth: "Bytes grown since the baseline, in the same form. `{}` without one.",
  },
  hasVerdict: true,
  async run(values, typed) {
    const { map, elf } = values;
    const models = await loadModels(values.model, values.budget);
    const sharedDeferrals = {
      ...runLeftTo("run-firmware"),
      ...(models.length === 0 && { model: "pipeline" }),
    };
    const settings = { ...values, typedLimits: typedLimits(typed) };
    const result = await reviewMemory(settings, { map, elf, models, sharedDeferrals });
    const { verdict, regions, banks } = result.document;
    const figures = (figureOf: (area: BankOrRegion) => number | undefined): string =>
      JSON.stringify(Object.fromEntries([...regions, ...banks].map((area) => [area.name, figureOf(area)])));
    return {
      ...result,
      outputs: {
        verdict,
        report: path.join(outputFolder(values), REPORT_FILE),
        page: path.join(outputFolder(values), PAGE_FILE),
        used: figures(({ used }) => used),
        free: figures(({ length, used }) => length - used),
        growth: figures(growthOf),
      },
    };
  },
});
