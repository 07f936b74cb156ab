// One attempt at one model: a start for its reference, and then as many as its test set needs.
import { groupDigits } from "../formats/units.ts";
import type { Model } from "../model/load.ts";
import type { Bench } from "./bench.ts";
import { Batches } from "./exchange/batches.ts";
import type { Journal, Route } from "../targets/route.ts";
import { type RunSetup, planRun, planStart } from "./trial.ts";
import { describeInstruction } from "./layers.ts";
import { withLatestStacks } from "./task-stacks.ts";
import { figuresOf } from "./timing.ts";
import type { Outcome } from "../report/run/outcome.ts";
import { timeoutOf, watch } from "./console/watch.ts";
import { stimuliFor } from "./stimuli/load.ts";
import { referenceWorkload } from "./workloads/reference.ts";
import { sampleWorkload } from "./workloads/samples.ts";
import { type TestSet, withTestSet } from "./workloads/test-set.ts";
import type { Workload } from "./workloads/workload.ts";

const MAX_BATCH_SECONDS = 15;
/** A batch aims at this share of the time limit, which leaves room for a machine that slows down. */
const BATCH_SHARE = 1 / 4;

function instructionsOf({ cycles, inferenceSeconds }: Outcome, route: Route): number | undefined {
  const { instructionsPerCycle, instructionsPerSecond } = route;
  if (cycles !== undefined && instructionsPerCycle) return Math.round(cycles * instructionsPerCycle);
  if (inferenceSeconds !== undefined && instructionsPerSecond)
    return Math.round(inferenceSeconds * instructionsPerSecond);
  return undefined;
}

async function start(bench: Bench, plan: RunSetup, batches?: Batches): Promise<Outcome> {
  const { route, settings, journal } = bench;
  const trial = await planStart(plan, batches);
  const outcome = await route.run(trial, journal, async (target): Promise<Outcome> => {
    if (!target) {
      const message =
        'The firmware was loaded, with no console to judge it by. Give "serial-port" to get a pass.';
      return { verdict: "flashed", message };
    }
    const watched = await watch(target, trial, settings, journal);
    const { model } = plan;
    const { memory, verdict } = watched;
    const isReadable = target.clock !== undefined && target.readMemory !== undefined;
    const mayHaveGrown = verdict === "pass" && trial.descriptor?.program === "app" && isReadable;
    return {
      ...watched,
      memory: memory && mayHaveGrown ? await withLatestStacks(memory, trial.elf, target) : memory,
      instructions: instructionsOf(watched, route),
      totalInstructions: watched.cycles === undefined ? target.instructions?.() : undefined,
      ...figuresOf(target.timing?.(), model),
    };
  });
  const { message, failedInstruction } = outcome;
  const place =
    plan.model && failedInstruction !== undefined ? describeInstruction(plan.model, failedInstruction) : [];
  return { ...outcome, message: [message, place].flat().join("\n"), runId: trial.exchange?.runId };
}

function batchesOf(
  workload: Workload,
  { route, settings, setStatus }: Bench,
  plan: Required<RunSetup>,
): Batches {
  return new Batches(workload, {
    ...plan.channel,
    access: route.mailbox,
    model: plan.model.bytes,
    batchSeconds: Math.min(MAX_BATCH_SECONDS, timeoutOf(settings) * BATCH_SHARE),
    onProgress: (answered) => {
      setStatus(`${groupDigits(answered)} of ${groupDigits(workload.count)} ${workload.unit}s`);
    },
  });
}

/** The most that either took. The instructions stay the reference's, so that they compare between builds. */
function withPeaks(sofar: Outcome, next: Outcome): Outcome {
  const slowest = (next.cycles ?? 0) > (sofar.cycles ?? 0) ? next : sofar;
  return {
    ...sofar,
    inferences: (sofar.inferences ?? 1) + (next.inferences ?? 1),
    cycles: slowest.cycles,
    inferenceSeconds: slowest.inferenceSeconds,
    memory: sofar.memory?.map((use) => ({
      ...use,
      used: Math.max(use.used, next.memory?.find(({ name }) => name === use.name)?.used ?? 0),
    })),
  };
}

async function runReference(bench: Bench, plan: Required<RunSetup>): Promise<Outcome> {
  const workload = referenceWorkload(plan.model, bench.settings, plan.channel.version >= 2);
  const outcome = await start(bench, plan, batchesOf(workload, bench, plan));
  if (outcome.verdict === "pass") return { ...outcome, ...workload.outcome() };
  if (workload.count === 1 || outcome.failedInstruction === undefined) return outcome;
  return {
    ...outcome,
    message: `In step ${(outcome.inferences ?? 0) + 1} of ${workload.count}: ${outcome.message}`,
  };
}

async function runTestSet(
  bench: Bench,
  plan: Required<RunSetup>,
  set: TestSet,
  reference: Outcome,
): Promise<Outcome> {
  const workload = sampleWorkload(plan.model, set);
  const batches = batchesOf(workload, bench, plan);
  // What the reference was expected to print, other samples do not.
  const settings = { ...bench.settings, expect: [] };
  let outcome = reference;
  while (!batches.isDone) {
    // Only a start that goes wrong is logged, so that memory does not grow with the set.
    let entries: Parameters<Journal>[] = [];
    try {
      const next = await start(
        { ...bench, settings, journal: (...entry) => void entries.push(entry) },
        plan,
        batches,
      );
      if (next.verdict !== "pass") {
        const sample =
          next.failedInstruction === undefined ? "" : `sample ${batches.before + (next.inferences ?? 0)} of `;
        return { ...next, message: `In ${sample}the test set: ${next.message}` };
      }
      [outcome, entries] = [withPeaks(outcome, next), []];
    } finally {
      for (const entry of entries) bench.journal(...entry);
    }
  }
  const { accuracy, testSetSha256 } = workload.outcome();
  return { ...outcome, accuracy, testSetSha256 };
}

/** `models` are all of an app's, or else at most one. */
export async function runModels(bench: Bench, models: readonly Model[]): Promise<Outcome> {
  const { model, channel, trial } = planRun(bench.firmware, models, bench.settings, bench.route.mailbox);
  const stimuli = stimuliFor(bench);
  if (!model || !channel || bench.firmware.descriptor?.program !== "runner")
    return start(bench, { model, channel, trial: { ...trial, stimuli } });
  const plan = { model, channel, trial };
  return withTestSet(model, bench.settings, async (set) => {
    const reference = await runReference(bench, plan);
    return set && reference.verdict === "pass" ? runTestSet(bench, plan, set, reference) : reference;
  });
}
