// Turns a table of measurements into the bytes of a sensor's data registers.
import { UserError } from "../../formats/errors.ts";
import { elementCount, isNpy, NPY_HEAD_BYTES, parseNpyHeader } from "../../formats/npy.ts";
import { findColumn, parseNumberTable } from "../../formats/number-table.ts";
import { decodeText } from "../../formats/text.ts";
import { displayPath, readUserFile } from "../../host/files.ts";
import type { BusDevice, SampleFormat } from "../../settings/stimuli/devices.ts";
import { valuesOf } from "../../model/tensor-values.ts";

type Sensor = NonNullable<BusDevice["sensor"]>;

const MAX_BYTES = 8 * 1024 * 1024;
const MOST_COLUMNS = 64;

function rowsOfArray(file: Buffer, columns: string[], label: string): number[][] {
  // An array from pandas lies column by column, which no tensor may.
  const head = file.toString("latin1", 0, NPY_HEAD_BYTES);
  const byRows = head.replace("'fortran_order': True, ", "'fortran_order': False,");
  const { dtype, shape, offset } = parseNpyHeader(Buffer.from(byRows, "latin1"), file.length, label);
  const [height = 0, width = 1] = shape;
  if (shape.length > 2 || elementCount(shape) === 0 || height === 0 || width > MOST_COLUMNS)
    throw new UserError(`${label} has the shape (${shape.join(", ")}). Save an array of (samples, values).`);
  const values = valuesOf(dtype, file.subarray(offset)).map(Number);
  const indices = columns.map((column) => findColumn(column, [], width, label));
  const chosen = indices.length > 0 ? indices : Array.from({ length: width }, (_, column) => column);
  const [rowStep, columnStep] = byRows === head ? [width, 1] : [1, height];
  return Array.from({ length: height }, (_, row) =>
    chosen.map((column) => values[row * rowStep + column * columnStep] ?? NaN),
  );
}

function rowsOf({ samples, columns }: Sensor, label: string): number[][] {
  const file = readUserFile(samples, "file of samples", MAX_BYTES);
  if (isNpy(file)) return rowsOfArray(file, columns, label);
  const text = decodeText(file);
  if (text.includes("\0"))
    throw new UserError(`${label} is neither text nor a .npy file. Save it as .csv or .npy.`);
  if (text.startsWith("version https://git-lfs"))
    throw new UserError(`${label} is a Git LFS pointer. Check out with "lfs: true".`);
  const rows = parseNumberTable(text, columns, label);
  const width = rows[0]?.length ?? 0;
  if (width > MOST_COLUMNS)
    throw new UserError(`${label} has ${width} values in a row. Save one sample a row, or name "columns".`);
  return rows;
}

function encode(value: number, { kind, bytes, isBigEndian }: SampleFormat, data: Buffer, at: number): void {
  if (!Number.isFinite(kind === "float" ? Math.fround(value) : value)) throw new RangeError();
  if (kind === "float") data.writeFloatLE(value, at);
  else data[kind === "int" ? "writeIntLE" : "writeUIntLE"](Math.round(value), at, bytes);
  if (isBigEndian) data.subarray(at, at + bytes).reverse();
}

/** `width` is the bytes of one sample. */
export function sensorSamples(sensor: Sensor): { data: Buffer; width: number } {
  const { format, scale } = sensor;
  const label = displayPath(sensor.samples);
  const rows = rowsOf(sensor, label);
  const width = (rows[0]?.length ?? 0) * format.bytes;
  const data = Buffer.alloc(rows.length * width);
  rows.forEach((row, index) => {
    row.forEach((value, column) => {
      const problem = (cure: string): UserError =>
        new UserError(`Sample ${index + 1} of ${label} holds ${value}, ${cure}`);
      if (
        scale === undefined &&
        format.kind !== "float" &&
        Number.isFinite(value) &&
        !Number.isInteger(value)
      )
        throw problem(`and ${format.name} is whole. Give "scale": the sensor's counts for a value of 1.`);
      try {
        encode(value * (scale ?? 1), format, data, index * width + column * format.bytes);
      } catch {
        throw problem(
          `which${scale ? ` times ${scale}` : ""} is beyond ${format.name}. Check "scale", "format" and "columns".`,
        );
      }
    });
  });
  return { data, width };
}
