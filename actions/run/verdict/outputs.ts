import type { Reply } from "../../formats/mailbox.ts";
import { dtypeOfCode } from "../../formats/pte/dtypes.ts";
import { describeValue } from "../../formats/pte/program.ts";
import { groupDigits } from "../../formats/units.ts";
import { rowMajorIndices, type Scalar, valuesOf } from "../tensor-values.ts";
import type { ExpectedTensor, Workload } from "../workload.ts";
import { failed, type Outcome, type OutputReport } from "./outcome.ts";

const SHOWN_VALUES = 16;

/** The shortest form that still tells float32 values apart. JSON has no NaN, so that is a word. */
function shown(value: Scalar): number | string {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (!Number.isFinite(value)) return String(value);
  const shorter = [7, 8, 9].map((digits) => Number(value.toPrecision(digits)));
  return Number.isInteger(value) ? value : (shorter.find((short) => Math.fround(short) === value) ?? value);
}

/** Infinity when only one of the two is NaN or infinite. */
function distance(actual: Scalar, expected: Scalar): number {
  if (typeof actual === "bigint" && typeof expected === "bigint") return Math.abs(Number(actual - expected));
  if (actual === expected || Object.is(actual, expected)) return 0;
  const difference = Math.abs(Number(actual) - Number(expected));
  return Number.isNaN(difference) ? Infinity : difference;
}

function compare(
  actual: Scalar[],
  expected: ExpectedTensor,
): { mismatches: number; largestError: number; first?: string } {
  const wanted = valuesOf(expected.dtype, expected.data);
  let [mismatches, largestError] = [0, 0];
  let first: string | undefined;
  wanted.forEach((value, place) => {
    const got = actual[place] ?? NaN;
    const error = distance(got, value);
    const allowed = expected.absoluteTolerance + expected.relativeTolerance * Math.abs(Number(value));
    largestError = Math.max(largestError, error);
    if (error === 0 || (error <= allowed && error < Infinity) || mismatches++ > 0) return;
    const order = rowMajorIndices(expected.shape, expected.dimOrder);
    const index = order.length === wanted.length ? (order[place] ?? place) : place;
    first = `index ${index} is ${shown(got)}, expected ${shown(value)} within ${Number(allowed.toPrecision(3))}`;
  });
  return { mismatches, largestError, first };
}

/** Compares every value of every output. */
export function judgeOutputs(reply: Reply, { outputs: tensors, expected }: Workload): Outcome {
  if (reply.outputs.length !== tensors.length)
    return failed(
      `The firmware returned ${reply.outputs.length} output(s), and the model has ${tensors.length}.`,
    );
  const problems: string[] = [];
  const outputs = reply.outputs.map(({ dtype: code, data }, index): OutputReport => {
    const dtype = dtypeOfCode(code) ?? "uint8";
    const values = valuesOf(dtype, data);
    const report = { dtype, count: values.length, values: values.slice(0, SHOWN_VALUES).map(shown) };
    const wanted = expected?.[index];
    if (!wanted) return report;
    if (dtypeOfCode(code) !== wanted.dtype || data.length !== wanted.data.length) {
      problems.push(
        `Output ${index} has ${values.length} ${dtype} values, and should be ${describeValue(wanted)}.`,
      );
      return report;
    }
    const { mismatches, largestError, first } = compare(values, wanted);
    if (first !== undefined)
      problems.push(
        `Output ${index} is wrong in ${groupDigits(mismatches)} of ${groupDigits(values.length)} values: ${first}.`,
      );
    return { ...report, mismatches, largestError };
  });
  const total = outputs.reduce((sum, { count }) => sum + count, 0);
  const outputsChecked = expected !== undefined && expected.length > 0;
  if (problems.length > 0) return { ...failed(problems.join("\n")), outputs, outputsChecked };
  const message = outputsChecked
    ? `The outputs are as expected (${groupDigits(total)} ${total === 1 ? "value" : "values"}).`
    : "The model ran. Its outputs were not checked: there are no expected outputs.";
  return { verdict: "pass", message, outputs, outputsChecked };
}
