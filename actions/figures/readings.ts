// The figures that take more than a line to read from the evidence.
import { describeShare, formatBytes, formatMilliseconds } from "../formats/units.ts";
import type { Evidence, MeasuredModel, MeasuredRun, Reading } from "./evidence.ts";

type Value = Omit<Reading, "part">;

export function ofEachModel(read: (model: MeasuredModel) => number | undefined) {
  return ({ models }: Evidence): Reading[] =>
    models.map((model) => ({ part: model.name, value: read(model) }));
}

export function ofEachModelRun(read: (run: MeasuredRun) => Value) {
  return ({ run }: Evidence): Reading[] => {
    const all = run?.runs ?? [];
    const ofModels = all.filter(({ modelSha256 }) => modelSha256 !== undefined);
    return (ofModels.length > 0 ? ofModels : all).map((each) => ({ part: each.name, ...read(each) }));
  };
}

export function accuracyOf({ accuracy, testSetSha256: basis }: MeasuredRun): Value {
  if (accuracy?.correct === undefined) return {};
  const { correct, samples } = accuracy;
  const statement = `The accuracy is ${describeShare(correct, samples)}`;
  return { value: (100 * correct) / samples, of: samples, basis, statement };
}

export function accuracyLossOf(run: MeasuredRun): Value {
  const { correct, floatCorrect, samples = 0 } = run.accuracy ?? {};
  if (correct === undefined || floatCorrect === undefined) return {};
  const value = Math.max(0, (100 * (floatCorrect - correct)) / samples);
  const { basis, statement = "" } = accuracyOf(run);
  return {
    value,
    basis,
    statement: `${statement}, and the float model's is ${describeShare(floatCorrect, samples)}. That is ${Number(value.toPrecision(3))} points less`,
  };
}

/** The most that any run used of each stack or pool whose name `partOf` knows. */
export function peakUses(partOf: (name: string) => string | undefined) {
  return ({ run }: Evidence): Reading[] => {
    const peaks = new Map<string, Reading & { value: number }>();
    for (const { name, used, size } of run?.runs.flatMap(({ memory = [] }) => memory) ?? []) {
      const part = partOf(name);
      if (part === undefined || used < (peaks.get(part)?.value ?? 0)) continue;
      peaks.set(part, { part, value: used, of: size, statement: `The ${part} reached ${formatBytes(used)}` });
    }
    return [...peaks.values()];
  };
}

/** An emulator gives the core's floor. The NPU's share is an estimate, so it is only told. */
export function timeFloor(run: MeasuredRun, npuMegahertz: number | undefined): Value {
  const { modelledCycles, coreMegahertz, npuEstimate } = run;
  const counted = modelledCycles && coreMegahertz && modelledCycles / coreMegahertz / 1e6;
  const core = counted ?? run.inferenceSeconds;
  if (core === undefined) return {};
  const npu = npuEstimate && npuMegahertz ? npuEstimate.cycles / npuMegahertz / 1e6 : 0;
  const ms = (seconds: number): number => Number((seconds * 1000).toPrecision(3));
  const place = coreMegahertz ? ` on the core at ${coreMegahertz} MHz` : " on the core";
  const shares = npu
    ? `: ${ms(core)}${place}, and about ${ms(npu)} on the NPU at ${npuMegahertz ?? 0} MHz`
    : place;
  return {
    value: core,
    atLeast: true,
    statement: `The inference took at least ${ms(core + npu)} ms${shares}`,
  };
}

export function inferenceTimes({ run }: Evidence): Reading[] {
  const measured = ({ inferenceSeconds: value }: MeasuredRun): Value => ({
    value,
    statement: `The inference took ${formatMilliseconds(value ?? 0)}`,
  });
  return (run?.runs ?? [])
    .map((each) => ({
      part: each.name,
      ...(run?.emulated ? timeFloor(each, run.npuMegahertz) : measured(each)),
    }))
    .filter(({ value }) => value !== undefined);
}

export function stackPart({ name }: { name: string }): string {
  return name === "main" ? "stack" : `stack of ${name}`;
}

export function stackBounds({ stacks = [] }: Evidence): Reading[] {
  return stacks.map((stack) => ({
    part: stackPart(stack),
    value: stack.bound,
    of: stack.size,
    ...(!stack.complete && { atLeast: true }),
  }));
}
