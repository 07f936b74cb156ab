// Finds a model's test set, and refuses one that does not fit the model before anything runs.
import fs from "node:fs";
import { UserError } from "../../formats/errors.ts";
import { squeezed } from "../../formats/npy.ts";
import { describeValue, isTensor, type Tensor } from "../../formats/pte/program.ts";
import { displayPath } from "../../host/files.ts";
import { sha256OfFile } from "../../host/hash.ts";
import type { Quantization } from "../../model/sidecar.ts";
import type { VerdictSettings } from "../../settings/run.ts";
import { type Npz, type NpzArray, openNpz } from "./npz.ts";
import { valueCount } from "./tensor-values.ts";
import { methodOf, type RunModel } from "./workload.ts";

export interface TestSet {
  samples: number;
  inputs: NpzArray[];
  labels?: NpzArray;
  /** What the float model gave for each sample. */
  floatOutputs?: NpzArray[];
}

/** The export's copy of a user's file also has the float model's outputs. */
function fileOf({ testSet: exported, sidecar }: RunModel, given: string | undefined): string | undefined {
  if (given === undefined) return exported;
  if (!fs.statSync(given, { throwIfNoEntry: false })?.isFile())
    throw new UserError(`The test set ${displayPath(given)} is not a file. Check the path.`);
  return exported !== undefined && sidecar?.testSet?.madeFrom === sha256OfFile(given) ? exported : given;
}

/** `inputs` for one tensor, or `inputs_0`, `inputs_1` and so on. */
async function arraysFor(npz: Npz, stem: string, tensors: Tensor[], name: string): Promise<NpzArray[]> {
  if (npz.names.includes(`${stem}_${tensors.length}`))
    throw new UserError(
      `The test set ${name} has "${stem}_${tensors.length}", and the model has ${tensors.length} such tensor(s). Give one array for each.`,
    );
  const isNumbered = tensors.length > 1 || npz.names.includes(`${stem}_0`);
  const arrays: NpzArray[] = [];
  for (const [index, tensor] of tensors.entries()) {
    const array = await npz.array(isNumbered ? `${stem}_${index}` : stem);
    if (array.shape.length === 0 || squeezed(array.shape.slice(1)).join() !== squeezed(tensor.shape).join())
      throw new UserError(
        `${array.label} has the shape [${array.shape.join(",")}], and the model's tensor is ${describeValue(tensor)}. Save it as [samples,${tensor.shape.slice(tensor.shape[0] === 1 ? 1 : 0).join(",")}].`,
      );
    arrays.push(array);
  }
  return arrays;
}

function checkDtype({ label, dtype }: NpzArray, tensor: Tensor, quantization?: Quantization | null): void {
  const wanted = quantization ? "float32" : tensor.dtype;
  if (dtype !== wanted && dtype !== tensor.dtype)
    throw new UserError(
      `${label} has the dtype ${dtype}, and the model takes ${wanted}. Scale it as in training, and save it with .astype("${wanted}").`,
    );
}

/** A model with one integer for an output names the class itself. Any other gives a score for each. */
export function namesItsClass({ sidecar }: RunModel, output: Tensor): boolean {
  return valueCount(output) === 1 && /int|bool/.test(output.dtype) && !sidecar?.quantization?.outputs[0];
}

async function checkLabels(labels: NpzArray, model: RunModel, output: Tensor | undefined): Promise<void> {
  const { label, dtype, shape } = labels;
  if (!/int|bool/.test(dtype))
    throw new UserError(
      `${label} has the dtype ${dtype}. Save the classes' numbers with .astype("int64"), or leave labels out for a model that is no classifier.`,
    );
  if (squeezed(shape.slice(1)).length > 0)
    throw new UserError(
      `${label} has the shape [${shape.join(",")}]. Give one class for each sample: for one-hot labels, .argmax(1).`,
    );
  const classes = output && namesItsClass(model, output) ? Infinity : output ? valueCount(output) : 0;
  if (classes < 2)
    throw new UserError(
      `${label} needs a model whose first output has a score for each class. Leave it out.`,
    );
  const next = labels.rows();
  for (let sample = 0; sample < (shape[0] ?? 0); sample++) {
    const [value = 0] = await next();
    if (value < 0 || value >= classes)
      throw new UserError(
        `${label} holds ${value} for sample ${sample}, and the model's classes are 0 to ${classes - 1}. Number them from 0.`,
      );
  }
}

async function readTestSet(npz: Npz, name: string, model: RunModel, isExported: boolean): Promise<TestSet> {
  const method = methodOf(model);
  const [tensors, outputs] = [method.inputs.filter(isTensor), method.outputs.filter(isTensor)];
  const inputs = await arraysFor(npz, "inputs", tensors, name);
  // A backend may have narrowed a dtype that the script gave.
  for (const [index, tensor] of isExported ? [] : tensors.entries()) {
    if (inputs[index]) checkDtype(inputs[index], tensor, model.sidecar?.quantization?.inputs[index]);
  }
  const labels = npz.names.includes("labels") ? await npz.array("labels") : undefined;
  const floatOutputs = isExported ? await arraysFor(npz, "outputs", outputs, name) : undefined;
  const samples = inputs[0]?.shape[0] ?? 0;
  if (samples === 0) throw new UserError(`The test set ${name} has no samples. Give at least one.`);
  const uneven = [inputs, labels ?? [], floatOutputs ?? []].flat().find(({ shape }) => shape[0] !== samples);
  if (uneven)
    throw new UserError(
      `${uneven.label} has ${uneven.shape[0] ?? "no"} samples, and the first input has ${samples}. Give each array as many.`,
    );
  if (labels) await checkLabels(labels, model, outputs[0]);
  return { samples, inputs, labels, floatOutputs };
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
  const name = displayPath(settings.testSet ?? file ?? "");
  const npz = file === undefined ? undefined : await openNpz(file, name);
  try {
    const set = npz && (await readTestSet(npz, name, model, file === model.testSet));
    checkGates(settings, set);
    return await work(set);
  } finally {
    npz?.close();
  }
}
