// Finds a model's test set, and refuses one that does not fit the model before anything runs.
import fs from "node:fs";
import { UserError } from "../../formats/errors.ts";
import { isTensor, type Tensor, type Value } from "../../formats/pte/program.ts";
import { displayPath } from "../../host/files.ts";
import { sha256OfFile } from "../../host/hash.ts";
import { type End, isAClass, type TestSet, useTestSet } from "../../model/test-set.ts";
import type { VerdictSettings } from "../../settings/run.ts";
import { methodOf, type RunModel } from "./workload.ts";

export type { TestSet };

/** The export's copy of a user's file also has the float model's outputs. */
function fileOf({ testSet: exported, sidecar }: RunModel, given: string | undefined): string | undefined {
  if (given === undefined) return exported;
  if (!fs.statSync(given, { throwIfNoEntry: false })?.isFile())
    throw new UserError(`The test set ${displayPath(given)} is not a file. Check the path.`);
  return exported !== undefined && sidecar?.testSet?.madeFrom === sha256OfFile(given) ? exported : given;
}

export function namesItsClass({ sidecar }: RunModel, output: Tensor): boolean {
  return isAClass({ ...output, isQuantized: Boolean(sidecar?.quantization?.outputs[0]) });
}

function checkGates({ minAccuracy, maxAccuracyDrop }: VerdictSettings, set: TestSet | undefined): void {
  if (set?.labels || (minAccuracy ?? maxAccuracyDrop) === undefined) return;
  const gate = minAccuracy === undefined ? "max-accuracy-drop" : "min-accuracy";
  throw new UserError(
    set
      ? `"${gate}" needs labels, and the test set has none. Add an array "labels".`
      : `"${gate}" needs a test set with labels. Give "test-set", or define test_set in the script.`,
  );
}

/** `work` gets nothing when the model has no test set. */
export async function withTestSet<Result>(
  model: RunModel,
  settings: VerdictSettings,
  work: (set: TestSet | undefined) => Promise<Result>,
): Promise<Result> {
  const file = fileOf(model, settings.testSet);
  const gated = (set?: TestSet): Promise<Result> => {
    checkGates(settings, set);
    return work(set);
  };
  if (file === undefined) return gated();
  const { inputs, outputs } = methodOf(model);
  const quantization = model.sidecar?.quantization;
  const endsOf = (values: Value[], scales: unknown[] = []): End[] =>
    values.filter(isTensor).map((tensor, index) => ({ ...tensor, isQuantized: Boolean(scales[index]) }));
  return useTestSet(
    { file, name: displayPath(settings.testSet ?? file), isExported: file === model.testSet },
    { inputs: endsOf(inputs, quantization?.inputs), outputs: endsOf(outputs, quantization?.outputs) },
    gated,
  );
}
