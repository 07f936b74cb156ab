// Tensors that users give: .npy files, lists of numbers, and raw bytes.
import { UserError } from "../formats/errors.ts";
import { type Dtype, DTYPES } from "../formats/pte/dtypes.ts";
import { describeValue, type Tensor } from "../formats/pte/program.ts";
import { decodeText } from "../formats/text.ts";
import { displayPath, readUserFile } from "../host/files.ts";
import type { TensorSource } from "../settings/run.ts";
import { codecOf, rowMajorIndices, valuesOf } from "./tensor-values.ts";

const MAX_BYTES = 64 * 1024 * 1024;
const NPY_MAGIC = "\x93NUMPY";
const NPY_KINDS: Partial<Record<string, string>> = { f: "float", i: "int", u: "uint" };
const SPECIAL_NUMBERS: Partial<Record<string, number>> = { nan: NaN, inf: Infinity, infinity: Infinity };

function parseNumbers(text: string, label: string): number[] {
  const words = text.replace(/^#.*/gm, "").match(/[^\s,;"[\]]+/g) ?? [];
  return words.map((word) => {
    if (/^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(word)) return Number(word);
    const special = SPECIAL_NUMBERS[/^[-+]?(nan|inf|infinity)$/.exec(word.toLowerCase())?.[1] ?? ""];
    if (special !== undefined) return word.startsWith("-") ? -special : special;
    throw new UserError(`${label}: "${word.slice(0, 40)}" is not a number. Give a plain list of numbers.`);
  });
}

/** The values of a NumPy array, in row-major order. */
export function parseNpy(file: Buffer, label: string): { shape: number[]; values: number[] } {
  const lengthBytes = file[6] === 1 ? 2 : 4;
  const start = 8 + lengthBytes + (file.length < 12 ? 0 : file.readUIntLE(8, lengthBytes));
  const header = file.toString("latin1", 8 + lengthBytes, Math.min(start, 4096));
  const [, kind = "", width] = /'descr': *'[<|]([a-z])(\d)'/.exec(header) ?? [];
  const dtype = kind === "b" ? "bool" : `${NPY_KINDS[kind] ?? ""}${Number(width) * 8}`;
  const dimensions = /'shape': *\(([\d, ]*)\)/.exec(header)?.[1];
  if (!(dtype in DTYPES) || dimensions === undefined || !header.includes("'fortran_order': False")) {
    throw new UserError(
      `${label} is not a little-endian array of numbers in C order. Save it with numpy.save(file, numpy.ascontiguousarray(array)).`,
    );
  }
  const shape = dimensions.match(/\d+/g)?.map(Number) ?? [];
  if (file.length - start !== shape.reduce((product, size) => product * size, Number(width)))
    throw new UserError(
      `${label} is cut short or damaged: its length does not fit its shape. Save it again.`,
    );
  return { shape, values: valuesOf(dtype as Dtype, file.subarray(start)).map(Number) };
}

function encode(given: number[], tensor: Tensor, label: string): Buffer {
  const codec = codecOf(tensor.dtype);
  const count = tensor.bytes / codec.bytes;
  const values = given.length === 1 ? new Array<number>(count).fill(given[0] ?? 0) : given;
  if (values.length !== count) {
    throw new UserError(
      `${label} has ${values.length} values, and the tensor is ${describeValue(tensor)}, which has ${count}. Give them all, or one for all.`,
    );
  }
  const order = rowMajorIndices(tensor.shape, tensor.dimOrder);
  const parts = count / order.length;
  const data = Buffer.alloc(tensor.bytes);
  for (let place = 0; place < count; place++) {
    const value = values[(order[Math.floor(place / parts)] ?? 0) * parts + (place % parts)] ?? 0;
    try {
      codec.write(data, place * codec.bytes, value);
    } catch {
      throw new UserError(`${label} holds ${value}, which ${tensor.dtype} cannot. Give values of that type.`);
    }
  }
  return data;
}

/** The tensor's bytes as they lie in the target's memory. `role` is such as "input 0". */
export function loadTensor(source: TensorSource, tensor: Tensor, role: string): Buffer {
  if ("numbers" in source) return encode(parseNumbers(source.numbers, `The ${role}`), tensor, `The ${role}`);
  const file = readUserFile(source.file, role, MAX_BYTES);
  const label = `The ${role} ${displayPath(source.file)}`;
  if (file.toString("latin1", 0, NPY_MAGIC.length) === NPY_MAGIC) {
    const { shape, values } = parseNpy(file, label);
    const squeezed = (sizes: number[]): number[] => sizes.filter((size) => size !== 1);
    if (squeezed(shape).length > 1 && squeezed(shape).join() !== squeezed(tensor.shape).join()) {
      throw new UserError(
        `${label} has the shape [${shape.join(",")}], and the tensor is ${describeValue(tensor)}. Save it in the shape that PyTorch shows.`,
      );
    }
    return encode(values, tensor, label);
  }
  if (/\.(json|txt|csv)$/i.test(source.file))
    return encode(parseNumbers(decodeText(file), label), tensor, label);
  if (file.length === tensor.bytes) return file;
  throw new UserError(
    `${label} has ${file.length} bytes, and the tensor is ${describeValue(tensor)}, which takes ${tensor.bytes}. Give its raw bytes, or a .npy, .json or .txt file.`,
  );
}
