// The header of NumPy's .npy format. The array's bytes follow it.
import { UserError } from "./errors.ts";
import { type Dtype, DTYPES } from "./pte/dtypes.ts";

const MAGIC = "\x93NUMPY";
const KINDS: Partial<Record<string, string>> = { f: "float", i: "int", u: "uint" };
/** Enough for the header of any array of numbers. */
export const NPY_HEAD_BYTES = 4096;

export interface NpyHeader {
  dtype: Dtype;
  shape: number[];
  /** Where the values start. They are in row-major order. */
  offset: number;
}

export function isNpy(head: Buffer): boolean {
  return head.toString("latin1", 0, MAGIC.length) === MAGIC;
}

/** `head` is the start of a file of `fileBytes`. `label` opens messages. */
export function parseNpyHeader(head: Buffer, fileBytes: number, label: string): NpyHeader {
  const damaged = new UserError(
    `${label} is cut short or damaged: its length does not fit its shape. Save it again.`,
  );
  if (!isNpy(head) || head.length < 12) throw damaged;
  const lengthBytes = head[6] === 1 ? 2 : 4;
  const offset = 8 + lengthBytes + head.readUIntLE(8, lengthBytes);
  const header = head.toString("latin1", 8 + lengthBytes, offset);
  if (/'descr': *'\|O/.test(header))
    throw new UserError(
      `${label} holds pickled Python objects, which are never loaded. Save one array of numbers, as numpy.stack() makes it.`,
    );
  const [, kind = "", width] = /'descr': *'[<|]([a-z])(\d)'/.exec(header) ?? [];
  const dtype = kind === "b" ? "bool" : `${KINDS[kind] ?? ""}${Number(width) * 8}`;
  const dimensions = /'shape': *\(([\d, ]*)\)/.exec(header)?.[1];
  if (!(dtype in DTYPES) || dimensions === undefined || !header.includes("'fortran_order': False")) {
    const found = /'descr': *('[^']{1,12}')/.exec(header)?.[1] ?? "compound";
    throw new UserError(
      `${label} is not a little-endian array of numbers in C order (its dtype is ${found}). Save numpy.ascontiguousarray(array, dtype).`,
    );
  }
  const shape = dimensions.match(/\d+/g)?.map(Number) ?? [];
  if (fileBytes - offset !== elementCount(shape) * DTYPES[dtype as Dtype].bytes) throw damaged;
  return { dtype: dtype as Dtype, shape, offset };
}

export function elementCount(shape: readonly number[]): number {
  return shape.reduce((product, size) => product * size, 1);
}

/** Dimensions of 1 change no value's place, so shapes that differ only by them are the same. */
export function squeezed(shape: readonly number[]): number[] {
  return shape.filter((size) => size !== 1);
}
