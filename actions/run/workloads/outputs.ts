import type { Reply } from "../../formats/mailbox.ts";
import { dtypeOfCode } from "../../formats/pte/dtypes.ts";
import { describeValue, type Tensor } from "../../formats/pte/program.ts";
import { groupDigits } from "../../formats/units.ts";
import type { ReferenceTensor, Tolerance } from "../../model/reference.ts";
import { rowMajorIndices, type Scalar, valuesOf } from "../../model/tensor-values.ts";
import { failed, type Outcome, type OutputReport } from "../../report/run/outcome.ts";

const SHOWN_VALUES = 16;

type ExpectedTensor = ReferenceTensor & Tolerance;

/** The shortest form that still tells float32 values apart. JSON has no NaN, so that is a word. */
function shown(value: Scalar): number | string {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (!Number.isFinite(value)) return String(value);
  const shorter = [7, 8, 9].map((digits) => Number(value.toPrecision(digits)));
  return Number.isInteger(value) ? value : (shorter.find((short) => Math.fround(short) === value) ?? value);
}

/** Infinity when only one of the two is NaN or infinite. */
export function distance(actual: Scalar, expected: Scalar): number {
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
    const absolute = expected.tolerances?.readFloatLE(4 * place) ?? expected.absoluteTolerance;
    const allowed = absolute + expected.relativeTolerance * Math.abs(Number(value));
    largestError = Math.max(largestError, error);
    if (error === 0 || (error <= allowed && error < Infinity) || mismatches++ > 0) return;
    const order = rowMajorIndices(expected.shape, expected.dimOrder);
    const index = order.length === wanted.length ? (order[place] ?? place) : place;
    first = `index ${index} is ${shown(got)}, expected ${shown(value)} within ${Number(allowed.toPrecision(3))}`;
  });
  return { mismatches, largestError, first };
}

/** Compares every value of every output. */
export function judgeOutputs(
  returned: Reply["outputs"],
  tensors: Tensor[],
  expected?: ExpectedTensor[],
): Outcome {
  if (returned.length !== tensors.length)
    return failed(`The firmware returned ${returned.length} output(s), and the model has ${tensors.length}.`);
  const problems: string[] = [];
  const outputs = returned.map(({ dtype: code, data }, index): OutputReport => {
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

/** A sequence shows its first wrong step, or else its first step with the largest errors of all. */
export function judgeSteps(steps: readonly Outcome[]): Outcome {
  const [first = failed("The firmware returned no outputs.")] = steps;
  if (steps.length <= 1) return first;
  const wrong = steps.filter(({ verdict }) => verdict !== "pass");
  if (wrong[0]) {
    const message = `${wrong.length} of ${steps.length} steps are wrong. In step ${steps.indexOf(wrong[0]) + 1}: ${wrong[0].message}`;
    return { ...wrong[0], message, steps: steps.length };
  }
  return {
    ...first,
    message: first.message.replace(/\)\.$/, ` in each of ${steps.length} steps).`),
    steps: steps.length,
    outputs: first.outputs?.map((output, index) => ({
      ...output,
      largestError: Math.max(...steps.map((step) => step.outputs?.[index]?.largestError ?? 0)),
    })),
  };
}
