// Finds, before the work starts, the limits that nothing will be able to measure.
import { FIGURES, findFigure } from "../figures/table.ts";
import { UserError } from "../formats/errors.ts";
import { NO_USAGE } from "../memory/usage.ts";
import type { Model } from "../model/load.ts";
import { budgetsOf, type LimitSettings } from "../settings/limits.ts";
import { runLeftTo } from "./deferrals.ts";
import { reportOf } from "./document.ts";
import { judgeReport } from "./judge.ts";
import { allChecks } from "./queries.ts";
import { describeFailures } from "./render/wording.ts";

const LATER = "a later stage";

export function requireModelFigures(limits: LimitSettings, models: readonly Model[]): void {
  const deferrals = { ...runLeftTo(LATER), link: LATER };
  const report = judgeReport(reportOf(NO_USAGE), limits, { models, deferrals });
  const unmeasurable = allChecks(report).filter(({ status }) => status === "unmeasurable");
  if (unmeasurable.length > 0) throw new UserError(describeFailures(unmeasurable, report));
}

function needsTestSet(name: string): boolean {
  const figure = findFigure(name);
  return figure !== undefined && FIGURES[figure].source === "run" && FIGURES[figure].parts === "models";
}

export function requireTestSets(
  settings: LimitSettings & { testSet?: string },
  models: readonly Model[],
): void {
  if (settings.testSet !== undefined) return;
  const lacksSet = (part: string | undefined): boolean =>
    models.length === 0 ||
    models.some(({ name, testSet }) => (part ?? name) === name && testSet === undefined);
  const budget = budgetsOf(settings).find(
    ({ name, severity, part }) => severity === "error" && needsTestSet(name) && lacksSet(part),
  );
  if (!budget) return;
  const limit = budget.input === undefined ? `The budget for ${budget.name}` : `"${budget.input}"`;
  throw new UserError(
    `${limit} needs a test set with labels${models.length === 0 ? ", and a model" : ""}. Give "test-set", or define test_set in the script.`,
  );
}
