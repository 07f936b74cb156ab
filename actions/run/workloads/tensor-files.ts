// Tensors that users give: .npy files, lists of numbers, and raw bytes.
import fs from "node:fs";
import { UserError } from "../../formats/errors.ts";
import { elementCount, isNpy, NPY_HEAD_BYTES, parseNpyHeader, squeezed } from "../../formats/npy.ts";
import { describeValue, type Tensor } from "../../formats/pte/program.ts";
import { decodeText } from "../../formats/text.ts";
import { displayPath, readUserFile } from "../../host/files.ts";
import type { TensorSource } from "../../settings/run.ts";
import { encoderFor, valueCount, valuesOf } from "../../model/tensor-values.ts";

const MAX_BYTES = 64 * 1024 * 1024;
const SPECIAL_NUMBERS: Partial<Record<string, number>> = { nan: NaN, inf: Infinity, infinity: Infinity };

function miscounted(found: number | string, tensor: Tensor, label: string): UserError {
  return new UserError(
    `${label} has ${found} values, and the tensor is ${describeValue(tensor)}, which has ${valueCount(tensor)}. Give them all, or one for all.`,
  );
}

function parseNumber(word: string, label: string): number {
  if (/^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(word)) return Number(word);
  const special = SPECIAL_NUMBERS[/^[-+]?(nan|inf|infinity)$/.exec(word.toLowerCase())?.[1] ?? ""];
  if (special !== undefined) return word.startsWith("-") ? -special : special;
  throw new UserError(`${label}: "${word.slice(0, 40)}" is not a number. Give a plain list of numbers.`);
}

function encode(given: number[], tensor: Tensor, label: string): Buffer {
  const count = valueCount(tensor);
  if (given.length !== 1 && given.length !== count) throw miscounted(given.length, tensor, label);
  return encoderFor(tensor, label)(given.length === 1 ? new Array<number>(count).fill(given[0] ?? 0) : given);
}

function fromText(text: string, tensor: Tensor, label: string): Buffer {
  // Far more than is needed is refused without counting it all.
  const most = 2 * valueCount(tensor) + 1000;
  const values: number[] = [];
  for (const [word] of text.replace(/^#.*/gm, "").matchAll(/[^\s,;"[\]]+/g)) {
    if (values.push(parseNumber(word, label)) > most) throw miscounted(`more than ${most}`, tensor, label);
  }
  return encode(values, tensor, label);
}

/** Empty for what is no file, which `readUserFile` then explains. */
function headOf(file: string): { head: Buffer; size?: number } {
  const stats = fs.statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile()) return { head: Buffer.alloc(0) };
  const head = Buffer.alloc(NPY_HEAD_BYTES);
  const descriptor = fs.openSync(file, "r");
  try {
    return { head: head.subarray(0, fs.readSync(descriptor, head)), size: stats.size };
  } finally {
    fs.closeSync(descriptor);
  }
}

/** The tensor's bytes as they lie in the target's memory. `role` is such as "input 0". */
export function loadTensor(source: TensorSource, tensor: Tensor, role: string): Buffer {
  if ("numbers" in source) return fromText(source.numbers, tensor, `The ${role}`);
  const label = `The ${role} ${displayPath(source.file)}`;
  const read = (): Buffer => readUserFile(source.file, role, MAX_BYTES);
  const { head, size = tensor.bytes } = headOf(source.file);
  if (isNpy(head)) {
    const { dtype, shape, offset } = parseNpyHeader(head, size, label);
    if (squeezed(shape).length > 1 && squeezed(shape).join() !== squeezed(tensor.shape).join()) {
      throw new UserError(
        `${label} has the shape [${shape.join(",")}], and the tensor is ${describeValue(tensor)}. Save it in the shape that PyTorch shows.`,
      );
    }
    const count = elementCount(shape);
    if (count !== 1 && count !== valueCount(tensor)) throw miscounted(count, tensor, label);
    return encode(valuesOf(dtype, read().subarray(offset)).map(Number), tensor, label);
  }
  if (/\.(json|txt|csv)$/i.test(source.file)) return fromText(decodeText(read()), tensor, label);
  if (size === tensor.bytes) return read();
  throw new UserError(
    `${label} has ${size} bytes, and the tensor is ${describeValue(tensor)}, which takes ${tensor.bytes}. Give its raw bytes, or a .npy, .json or .txt file.`,
  );
}
