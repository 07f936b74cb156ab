import fs from "node:fs";
import path from "node:path";
import { UserError } from "../formats/errors.ts";
import { elementCount } from "../formats/npy.ts";
import type { Dtype } from "../formats/pte/dtypes.ts";
import {
  describeValue,
  isTensor,
  mainMethod,
  type Program,
  type Tensor,
  type Value,
} from "../formats/pte/program.ts";
import { unknownName } from "../formats/suggest.ts";
import { displayPath, isInside, readUserFile } from "../host/files.ts";
import type { Sidecar } from "./sidecar.ts";

export interface ReferenceTensor extends Tensor {
  /** Little-endian, in the tensor's dim order: exactly the bytes in the target's memory, once for each step. */
  data: Buffer;
}

/** A value passes when |actual - expected| <= absoluteTolerance + relativeTolerance * |expected|. */
export interface Tolerance {
  absoluteTolerance: number;
  relativeTolerance: number;
  /** A float32 for each value of one call, in place of `absoluteTolerance`. */
  tolerances?: Buffer;
}

export interface Reference {
  method: string;
  /** How many calls it describes. A model with state keeps it from one to the next. */
  steps: number;
  /** One for each input of the method that is a tensor; likewise the outputs. */
  inputs: ReferenceTensor[];
  outputs: (ReferenceTensor & Tolerance)[];
}

const MAX_TENSOR_BYTES = 256 * 1024 * 1024;

/** Room for sums taken in another order. Integers must match exactly. */
export function defaultTolerance(dtype: Dtype): Tolerance {
  if (dtype === "float16" || dtype === "bfloat16")
    return { absoluteTolerance: 1e-2, relativeTolerance: 1e-2 };
  return /float|complex/.test(dtype)
    ? { absoluteTolerance: 1e-5, relativeTolerance: 1e-4 }
    : { absoluteTolerance: 0, relativeTolerance: 0 };
}

/** Reference data is copied into artifacts, so a link must not bring in some other file of the machine. */
export function fileBeside(sidecarFile: string, name: string): string {
  const folder = path.dirname(sidecarFile);
  const file = path.join(folder, name);
  if (fs.existsSync(file) && !isInside(fs.realpathSync(folder), fs.realpathSync(file)))
    throw new UserError(
      `The reference data ${displayPath(file)} leads out of the model's folder. Copy it there.`,
    );
  return file;
}

function loadTolerances(
  { tolerancesFile: file, shape }: Tensor & { tolerancesFile?: string },
  sidecarFile: string,
): Buffer | undefined {
  if (file === undefined) return undefined;
  const data = readUserFile(fileBeside(sidecarFile, file), "reference data", MAX_TENSOR_BYTES);
  if (data.length === elementCount(shape) * Float32Array.BYTES_PER_ELEMENT) return data;
  throw new UserError(
    `${displayPath(sidecarFile)}: ${file} does not hold one float32 for each value. Export the model again.`,
  );
}

export function loadReference(
  listed: NonNullable<Sidecar["reference"]>,
  program: Program,
  sidecarFile: string,
): Reference {
  const where = displayPath(sidecarFile);
  const method = program.methods.find(({ name }) => name === (listed.method ?? mainMethod(program).name));
  if (!method) {
    const known = program.methods.map(({ name }) => name);
    throw new UserError(`${where}: ${unknownName("method", listed.method ?? "", known)}`);
  }
  const { steps = 1 } = listed;
  const load = <Entry extends { file: string }>(
    entries: Entry[],
    values: Value[],
    role: string,
  ): (ReferenceTensor & Omit<Entry, "file">)[] => {
    const tensors = values.filter(isTensor);
    const miscounted = new UserError(
      `${where} lists ${entries.length} reference ${role}s, but ${method.name} has ${tensors.length}. List one file for each tensor.`,
    );
    if (entries.length > tensors.length) throw miscounted;
    return tensors.map((tensor, index) => {
      const entry = entries[index];
      if (!entry) throw miscounted;
      const { file, ...rest } = entry;
      const data = readUserFile(fileBeside(sidecarFile, file), "reference data", MAX_TENSOR_BYTES);
      if (data.length !== tensor.bytes * steps) {
        const times = steps > 1 ? ` in each of ${steps} steps` : "";
        throw new UserError(
          `${where}: ${file} has ${data.length} bytes, but ${role} ${index} is ${describeValue(tensor)}, which takes ${tensor.bytes}${times}. Export the model again, or write the tensor's raw bytes.`,
        );
      }
      return { ...tensor, ...rest, data };
    });
  };
  return {
    method: method.name,
    steps,
    inputs: load(listed.inputs, method.inputs, "input"),
    outputs: load(listed.outputs, method.outputs, "output").map((output) => ({
      ...defaultTolerance(output.dtype),
      ...output,
      tolerances: loadTolerances(output, sidecarFile),
    })),
  };
}
