// The one judge of whether a test set fits a model, for an export and for a run.
import { UserError } from "../formats/errors.ts";
import { elementCount, squeezed } from "../formats/npy.ts";
import { type Npz, type NpzArray, openNpz } from "./npz.ts";

export interface TestSet {
  samples: number;
  inputs: NpzArray[];
  labels?: NpzArray;
  /** What the float model gave for each sample. */
  floatOutputs?: NpzArray[];
}

/** An input or output of the model. */
export interface End {
  shape: number[];
  dtype: string;
  /** Whether it is an integer tensor that stands for floats. */
  isQuantized?: boolean;
}

export interface Ends {
  inputs: End[];
  outputs: End[];
}

const LABELS = "labels";
const MEANT_AS_LABELS = /^(y|labels?|targets?|class(es)?)(_\w+)?$|^test_(y|labels?|targets?)$/i;

/** `inputs` for one tensor, or `inputs_0`, `inputs_1` and so on. */
async function arraysFor(npz: Npz, stem: string, tensors: End[], name: string): Promise<NpzArray[]> {
  if (npz.names.includes(`${stem}_${tensors.length}`))
    throw new UserError(
      `The test set ${name} has "${stem}_${tensors.length}", and the model has ${tensors.length} such tensor(s). Give one array for each.`,
    );
  const isNumbered = tensors.length > 1 || npz.names.includes(`${stem}_0`);
  const arrays: NpzArray[] = [];
  for (const [index, { shape, dtype }] of tensors.entries()) {
    const array = await npz.array(isNumbered ? `${stem}_${index}` : stem);
    if (array.shape.length === 0 || squeezed(array.shape.slice(1)).join() !== squeezed(shape).join())
      throw new UserError(
        `${array.label} has the shape [${array.shape.join(",")}], and the model's tensor is ${dtype}[${shape.join(",")}]. Save it as [samples,${shape.slice(shape[0] === 1 ? 1 : 0).join(",")}].`,
      );
    arrays.push(array);
  }
  return arrays;
}

function checkDtype({ label, dtype }: NpzArray, tensor: End): void {
  const wanted = tensor.isQuantized ? "float32" : tensor.dtype;
  if (dtype !== wanted && dtype !== tensor.dtype)
    throw new UserError(
      `${label} has the dtype ${dtype}, and the model takes ${wanted}. Scale it as in training, and save it with .astype("${wanted}").`,
    );
}

/** A model with one integer for an output names the class itself. Any other gives a score for each. */
export function isAClass({ shape, dtype, isQuantized }: End): boolean {
  return elementCount(shape) === 1 && /int|bool/.test(dtype) && !isQuantized;
}

async function checkLabels(labels: NpzArray, output: End | undefined): Promise<void> {
  const { label, dtype, shape } = labels;
  if (!/int|bool/.test(dtype))
    throw new UserError(
      `${label} has the dtype ${dtype}. Save the classes' numbers with .astype("int64"), or leave labels out for a model that is no classifier.`,
    );
  if (squeezed(shape.slice(1)).length > 0)
    throw new UserError(
      `${label} has the shape [${shape.join(",")}]. Give one class for each sample: for one-hot labels, .argmax(1).`,
    );
  const classes = output && isAClass(output) ? Infinity : output ? elementCount(output.shape) : 0;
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

async function findLabels(npz: Npz, name: string): Promise<NpzArray | undefined> {
  if (npz.names.includes(LABELS)) return npz.array(LABELS);
  const misnamed = npz.names.find((key) => MEANT_AS_LABELS.test(key));
  if (misnamed === undefined) return undefined;
  throw new UserError(
    `The test set ${name} has "${misnamed}", but classes are read from "${LABELS}". Name it so, or leave it out for a model that is no classifier.`,
  );
}

async function readTestSet(npz: Npz, name: string, ends: Ends, isExported: boolean): Promise<TestSet> {
  const inputs = await arraysFor(npz, "inputs", ends.inputs, name);
  // A backend may have narrowed a dtype that the script gave.
  for (const [index, tensor] of isExported ? [] : ends.inputs.entries()) {
    if (inputs[index]) checkDtype(inputs[index], tensor);
  }
  const labels = await findLabels(npz, name);
  const hasFloats = isExported && npz.names.some((key) => /^outputs(_0)?$/.test(key));
  const floatOutputs = hasFloats ? await arraysFor(npz, "outputs", ends.outputs, name) : undefined;
  const samples = inputs[0]?.shape[0] ?? 0;
  if (samples === 0) throw new UserError(`The test set ${name} has no samples. Give at least one.`);
  const uneven = [inputs, labels ?? [], floatOutputs ?? []].flat().find(({ shape }) => shape[0] !== samples);
  if (uneven)
    throw new UserError(
      `${uneven.label} has ${uneven.shape[0] ?? "no"} samples, and the first input has ${samples}. Give each array as many.`,
    );
  if (labels) await checkLabels(labels, ends.outputs[0]);
  return { samples, inputs, labels, floatOutputs };
}

/** Refuses a file that does not fit. `name` is the file as messages show it. */
export async function useTestSet<Result>(
  { file, name, isExported = false }: { file: string; name: string; isExported?: boolean },
  ends: Ends,
  work: (set: TestSet) => Promise<Result>,
): Promise<Result> {
  const npz = await openNpz(file, name);
  try {
    return await work(await readTestSet(npz, name, ends, isExported));
  } finally {
    npz.close();
  }
}
