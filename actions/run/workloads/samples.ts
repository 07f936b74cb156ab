// A test set as a workload: its samples in the firmware's form, and the firmware's outputs in PyTorch's.
import { createHash, type Hash } from "node:crypto";
import { FirmwareError } from "../../formats/errors.ts";
import { DTYPES } from "../../formats/pte/dtypes.ts";
import { describeValue, isTensor, type Tensor } from "../../formats/pte/program.ts";
import { sha256 } from "../../host/hash.ts";
import type { Quantization } from "../../model/sidecar.ts";
import { Score } from "./accuracy.ts";
import type { NpzArray } from "../../model/npz.ts";
import { encoderFor, rowMajorIndices, valuesOf } from "../../model/tensor-values.ts";
import { namesItsClass, type TestSet } from "./test-set.ts";
import { methodOf, type RunModel, type Workload } from "./workload.ts";

/** As PyTorch does it: in float32, with halves to even, and 0 for NaN. */
export function quantize(value: number, { scale, zeroPoint, min, max }: Quantization): number {
  if (Number.isNaN(value)) return 0;
  const scaled = Math.fround(value * Math.fround(1 / Math.fround(scale)));
  const rounded = Math.abs(scaled % 1) === 0.5 ? 2 * Math.round(scaled / 2) : Math.round(scaled);
  return Math.min(max, Math.max(min, rounded + zeroPoint));
}

/** Tells one test set from another by its values. */
function digested(array: NpzArray, digest: Hash): () => Promise<number[]> {
  const next = array.rows();
  return async () => {
    const row = await next();
    digest.update(Float32Array.from(row));
    return row;
  };
}

function inputReader(
  array: NpzArray,
  tensor: Tensor,
  digest: Hash,
  quantization?: Quantization | null,
): () => Promise<Buffer> {
  const next = digested(array, digest);
  const encode = encoderFor(tensor, array.label);
  if (!quantization || array.dtype === tensor.dtype) return async () => encode(await next());
  return async () => encode((await next()).map((value) => quantize(value, quantization)));
}

function outputDecoder(tensor: Tensor, quantization?: Quantization | null): (data: Buffer) => number[] {
  const { scale = 1, zeroPoint = 0 } = quantization ?? {};
  const order = rowMajorIndices(tensor.shape, tensor.dimOrder);
  return (data) => {
    const values = new Array<number>(order.length);
    valuesOf(tensor.dtype, data).forEach((value, place) => {
      values[order[place] ?? place] = (Number(value) - zeroPoint) * scale;
    });
    return values;
  };
}

export function sampleWorkload(model: RunModel, set: TestSet): Workload {
  const method = methodOf(model);
  const [inputs, outputs] = [method.inputs.filter(isTensor), method.outputs.filter(isTensor)];
  const quantization = model.sidecar?.quantization;
  // One for each array, as they are read side by side.
  const digests: Hash[] = [];
  const newDigest = (): Hash => (digests[digests.length] = createHash("sha256"));
  const readers = inputs.flatMap((tensor, index) =>
    set.inputs[index] ? inputReader(set.inputs[index], tensor, newDigest(), quantization?.inputs[index]) : [],
  );
  const decoders = outputs.map((tensor, index) => ({
    tensor,
    decode: outputDecoder(tensor, quantization?.outputs[index]),
  }));
  const nextLabel = set.labels && digested(set.labels, newDigest());
  const nextFloats = set.floatOutputs?.map((array) => array.rows());
  const score = new Score(outputs[0] !== undefined && namesItsClass(model, outputs[0]));
  return {
    method: model.program.methods.indexOf(method),
    inputBytes: inputs.map(({ bytes }) => bytes),
    outputBytes: outputs.map(({ bytes }) => bytes),
    count: set.samples,
    unit: "sample",
    next: () => Promise.all(readers.map((read) => read())),
    async take(returned) {
      const values = decoders.map(({ tensor, decode }, index) => {
        const output = returned[index];
        if (output?.dtype === DTYPES[tensor.dtype].code && output.data.length === tensor.bytes)
          return decode(output.data);
        throw new FirmwareError(
          `The firmware's output ${index} is not the model's ${describeValue(tensor)}.`,
        );
      });
      const floats = nextFloats && (await Promise.all(nextFloats.map((next) => next())));
      score.add(values, (await nextLabel?.())?.[0], floats);
    },
    outcome() {
      const testSetSha256 = sha256(digests.map((digest) => digest.copy().digest("hex")).join());
      return { verdict: "pass", message: "", accuracy: score.accuracy(), testSetSha256 };
    },
  };
}
