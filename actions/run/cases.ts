// The cases of a run: one for each model, and one for what an app or a project does by itself.
import fs from "node:fs";
import path from "node:path";
import { standInFile } from "../firmware/output-files.ts";
import { printsRecords } from "../formats/descriptor.ts";
import { UserError } from "../formats/errors.ts";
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

export interface Case {
  name: string;
  model?: Model;
  firmware: Image;
  /** Our runner stands in for the app or the project. */
  inRunner?: boolean;
  run(bench: Bench): Promise<Outcome>;
}

type Naming = Required<Pick<Case, "name" | "model">>;

function changed(bench: Bench, settings: Partial<Bench["settings"]>): Bench {
  return { ...bench, settings: { ...bench.settings, ...settings } };
}

function named(model: Model, index: number, models: readonly Model[]): Naming {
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

function standInCase({ board }: Image, file: string, naming: Naming): Case {
  const { model } = naming;
  const elf = readElf(file);
  return {
    ...naming,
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

/** Of an app or a project that calls its models. `folder` holds its ELF. */
function modelCases(firmware: Image, folder: string, models: readonly Model[], route: Route): Case[] {
  if (route.callsFunctions && hasModelApi(firmware))
    return models.map((model, index) => calledCase(firmware, models, model, index));
  return models.flatMap((model, index) => {
    const file = path.join(folder, standInFile(model));
    return fs.existsSync(file) ? standInCase(firmware, file, named(model, index, models)) : [];
  });
}

/** The user's own firmware comes last, so that a board is left with it. */
export function casesOf(firmware: Image, folder: string, models: readonly Model[], route: Route): Case[] {
  const { descriptor } = firmware;
  if (models.length > 0 && (descriptor?.program ?? "runner") === "runner") {
    return models.map((model, index) => ({
      ...named(model, index, models),
      firmware,
      run: (bench) => runModels(bench, [model]),
    }));
  }
  if (!descriptor?.models)
    return [{ name: FIRMWARE_CASE, firmware, run: (bench) => runModels(bench, models) }];
  const ofModels = modelCases(firmware, folder, models, route);
  const run = async (bench: Bench): Promise<Outcome> => {
    const outcome = await runModels(changed(bench, WITHOUT_MODEL_CHECKS), models);
    // The models' own cases have that.
    return ofModels.length > 0 ? { ...outcome, profile: undefined } : outcome;
  };
  return [...ofModels, { name: FIRMWARE_CASE, firmware, run }];
}

/** The models whose reference or test set no case checks. What the settings expect of them is not passed over. */
export function uncheckedModels(
  cases: readonly Case[],
  models: readonly Model[],
  { input, expectedOutput, testSet }: Bench["settings"],
): Model[] {
  const left = models.filter((model) => !cases.some((each) => each.model === model));
  if (left.length > 0 && (input.length + expectedOutput.length > 0 || testSet !== undefined))
    throw new UserError(
      '"input", "expected-output" and "test-set" need the i.MX 93\'s emulator, or the runners/ that the build left beside the ELF, and there are none. Run the build\'s own folder, with "pipeline" if the model has no reference.',
    );
  return left.filter((model) => model.reference ?? model.testSet);
}

export type StandIn = { elf: string; model: Model };
export const hasModelChecks = (..._: unknown[]): boolean => false;
