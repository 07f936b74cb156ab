// The cases of a run: one for each model, and one for what an app or a project does by itself.
import { printsRecords } from "../formats/descriptor.ts";
import { readElf } from "../host/elf-file.ts";
import type { Model } from "../model/load.ts";
import type { Outcome } from "../report/run/outcome.ts";
import type { Route } from "../targets/route.ts";
import type { Image } from "../targets/start.ts";
import type { Bench } from "./bench.ts";
import { callModel, hasModelApi } from "./model-calls.ts";
import { runModels } from "./model-run.ts";
import { descriptorOf } from "./open-firmware.ts";
import { stimuliFor } from "./stimuli/load.ts";
import { planRun } from "./trial.ts";

export const FIRMWARE_CASE = "firmware";

/** What is expected of a model, and what of the user's own code. Neither holds for the other. */
const WITHOUT_MODEL_CHECKS = { input: [], expectedOutput: [], testSet: undefined };
const WITHOUT_CONVERSATION = { expect: [], reject: [], expectProfile: undefined, messages: [], stimuli: {} };

/** Our runner, linked from the libraries of an app or a project, for one of its models. */
export interface StandIn {
  elf: string;
  model: Model;
}

export interface Case {
  name: string;
  model?: Model;
  firmware: Image;
  /** Our runner stands in for the app or the project. */
  inRunner?: boolean;
  run(bench: Bench): Promise<Outcome>;
}

/** Whether anything is expected of the models themselves. */
export function hasModelChecks(
  { input, expectedOutput, testSet }: Pick<Bench["settings"], keyof typeof WITHOUT_MODEL_CHECKS>,
  models: readonly Model[],
): boolean {
  const isGiven = input.length + expectedOutput.length > 0 || testSet !== undefined;
  return isGiven || models.some((model) => model.reference ?? model.testSet);
}

function changed(bench: Bench, settings: Partial<Bench["settings"]>): Bench {
  return { ...bench, settings: { ...bench.settings, ...settings } };
}

function named(model: Model, index: number, models: readonly Model[]): Pick<Case, "name" | "model"> {
  const isAmbiguous = models.some((other) => other !== model && other.name === model.name);
  const isTaken = isAmbiguous || model.name === FIRMWARE_CASE;
  return { name: isTaken ? `${model.name} (${index + 1})` : model.name, model };
}

function calledCase(firmware: Image, models: readonly Model[], model: Model, index: number): Case {
  return {
    ...named(model, index, models),
    firmware,
    run(bench) {
      const own = changed(bench, WITHOUT_MODEL_CHECKS);
      const { trial } = planRun(firmware, models, own.settings, bench.route.mailbox);
      // A project may look for its sensors before it loads a model.
      const { targets = [], standIns = [] } = printsRecords(firmware.descriptor)
        ? {}
        : (stimuliFor(bench)?.world ?? {});
      const stimuli = { world: { targets, standIns }, haveExpectations: false };
      return callModel(bench, { ...trial, stimuli }, model);
    },
  };
}

function standInCase({ board }: Image, models: readonly Model[], { elf: file, model }: StandIn): Case {
  const elf = readElf(file);
  return {
    ...named(model, models.indexOf(model), models),
    firmware: { board, elf, descriptor: descriptorOf(elf) },
    inRunner: true,
    async run(bench) {
      const outcome = await runModels(changed(bench, WITHOUT_CONVERSATION), [model]);
      const message = `${outcome.message}\nThat was in our runner, linked from the same libraries.`;
      // The runner's stack and pools are not the product's.
      return { ...outcome, message, memory: undefined };
    },
  };
}

/** The user's own firmware comes last, so that a board is left with it. */
export async function casesOf(
  firmware: Image,
  models: readonly Model[],
  route: Route,
  linkStandIns?: () => Promise<StandIn[]>,
): Promise<Case[]> {
  const { descriptor } = firmware;
  if (models.length > 0 && (descriptor?.program ?? "runner") === "runner") {
    return models.map((model, index) => ({
      ...named(model, index, models),
      firmware,
      run: (bench) => runModels(bench, [model]),
    }));
  }
  const ofModels =
    descriptor?.models && route.callsFunctions && hasModelApi(firmware)
      ? models.map((model, index) => calledCase(firmware, models, model, index))
      : ((await linkStandIns?.()) ?? []).map((standIn) => standInCase(firmware, models, standIn));
  const run = async (bench: Bench): Promise<Outcome> => {
    const outcome = await runModels(
      descriptor?.models ? changed(bench, WITHOUT_MODEL_CHECKS) : bench,
      models,
    );
    // The models' own cases have that.
    return ofModels.length > 0 ? { ...outcome, profile: undefined } : outcome;
  };
  return [...ofModels, { name: FIRMWARE_CASE, firmware, run }];
}
