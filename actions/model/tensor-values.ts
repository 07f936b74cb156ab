import { UserError } from "../formats/errors.ts";
import { DTYPES, type Dtype } from "../formats/pte/dtypes.ts";
import type { Tensor } from "../formats/pte/program.ts";

export type Scalar = number | bigint;

export interface Codec {
  bytes: number;
  read(data: Buffer, offset: number): Scalar;
  /** Throws RangeError for a value that the type cannot hold. */
  write(data: Buffer, offset: number, value: number): void;
}

function integer(bytes: number, signed: boolean): Codec {
  return {
    bytes,
    read: (data, offset) => data[signed ? "readIntLE" : "readUIntLE"](offset, bytes),
    write: (data, offset, value) =>
      void data[signed ? "writeIntLE" : "writeUIntLE"](Number(BigInt(value)), offset, bytes),
  };
}

/** A 16-bit float with this many bits of fraction. */
function shortFloat(fractionBits: number): Codec {
  const one = 2 ** fractionBits;
  const top = 2 ** (15 - fractionBits) - 1;
  const bias = (top - 1) / 2;
  return {
    bytes: 2,
    read(data, offset) {
      const bits = data.readUInt16LE(offset);
      const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> fractionBits) & top, bits % one];
      if (exponent === top) return fraction === 0 ? sign * Infinity : NaN;
      return sign * (Math.min(exponent, 1) + fraction / one) * 2 ** (Math.max(exponent, 1) - bias);
    },
    write(data, offset, value) {
      const magnitude = Math.abs(value);
      const exponent = Math.max(Math.floor(Math.log2(magnitude)), 1 - bias);
      const finite = (exponent + bias - 1) * one + Math.round((magnitude / 2 ** exponent) * one);
      const bits = Number.isNaN(value) ? 0x7fff : finite < top * one ? finite : top * one;
      data.writeUInt16LE(bits | (value < 0 ? 0x8000 : 0), offset);
    },
  };
}

const CODECS: Partial<Record<Dtype, Codec>> = {
  float16: shortFloat(10),
  bfloat16: shortFloat(7),
  float32: {
    bytes: 4,
    read: (data, offset) => data.readFloatLE(offset),
    write: (data, offset, value) => void data.writeFloatLE(value, offset),
  },
  float64: {
    bytes: 8,
    read: (data, offset) => data.readDoubleLE(offset),
    write: (data, offset, value) => void data.writeDoubleLE(value, offset),
  },
  int64: {
    bytes: 8,
    read: (data, offset) => data.readBigInt64LE(offset),
    write: (data, offset, value) => void data.writeBigInt64LE(BigInt(value), offset),
  },
  uint64: {
    bytes: 8,
    read: (data, offset) => data.readBigUInt64LE(offset),
    write: (data, offset, value) => void data.writeBigUInt64LE(BigInt(value), offset),
  },
};
const COMPLEX_PARTS: Partial<Record<Dtype, Dtype>> = {
  complex32: "float16",
  complex64: "float32",
  complex128: "float64",
};

/** A complex value counts as two; packed and 8-bit floating types count as their bit patterns. */
export function codecOf(dtype: Dtype): Codec {
  return CODECS[COMPLEX_PARTS[dtype] ?? dtype] ?? integer(DTYPES[dtype].bytes, /^q?int/.test(dtype));
}

export function valuesOf(dtype: Dtype, data: Buffer): Scalar[] {
  const codec = codecOf(dtype);
  return Array.from({ length: Math.floor(data.length / codec.bytes) }, (_, index) =>
    codec.read(data, index * codec.bytes),
  );
}

/** For each element in memory, its index in row-major order, as PyTorch and NumPy count. */
export function rowMajorIndices(shape: readonly number[], dimOrder: readonly number[]): number[] {
  let indices = [0];
  for (const dimension of dimOrder) {
    const stride = shape.slice(dimension + 1).reduce((product, size) => product * size, 1);
    const steps = Array.from({ length: shape[dimension] ?? 1 }, (_, step) => step * stride);
    indices = indices.flatMap((base) => steps.map((step) => base + step));
  }
  return indices;
}

export function valueCount({ dtype, bytes }: Tensor): number {
  return bytes / codecOf(dtype).bytes;
}

/** Turns all of a tensor's values, in row-major order, into its bytes. `label` opens messages. */
export function encoderFor(tensor: Tensor, label: string): (values: readonly number[]) => Buffer {
  const codec = codecOf(tensor.dtype);
  const count = valueCount(tensor);
  const order = rowMajorIndices(tensor.shape, tensor.dimOrder);
  const parts = count / order.length;
  return (values) => {
    const data = Buffer.alloc(tensor.bytes);
    for (let place = 0; place < count; place++) {
      const value = values[(order[Math.floor(place / parts)] ?? 0) * parts + (place % parts)] ?? 0;
      try {
        codec.write(data, place * codec.bytes, value);
      } catch {
        throw new UserError(
          `${label} holds ${value}, which ${tensor.dtype} cannot. Give values of that type.`,
        );
      }
    }
    return data;
  };
}
