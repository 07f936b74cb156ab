// The cases of a run: one for each model, and one for what an app or a project does by itself.
import fs from "node:fs";
import path from "node:path";
import { standInFile } from "../firmware/output-files.ts";
import { printsRecords } from "../formats/descriptor.ts";
import { UserError } from "../formats/errors.ts";
import { readElf } from "../host/elf-file.ts";
import type { Model } from "../model/load.ts";
import type { Outcome } from "../report/run/outcome.ts";
import type { Image, Start } from "../targets/start.ts";
import type { Bench } from "./bench.ts";
import { callModel, hasModelApi, takesCalls } from "./model-calls.ts";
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

type Setting = Pick<Bench, "firmware" | "route" | "settings">;
type Naming = Required<Pick<Case, "name" | "model">>;

function changed(bench: Bench, settings: Partial<Bench["settings"]>): Bench {
  return { ...bench, settings: { ...bench.settings, ...settings } };
}

function named(model: Model, index: number, models: readonly Model[]): Naming {
  const isAmbiguous = models.some((other) => other !== model && other.name === model.name);
  const isTaken = isAmbiguous || model.name === FIRMWARE_CASE;
  return { name: isTaken ? `${model.name} (${index + 1})` : model.name, model };
}

function startForCalls(bench: Setting, models: readonly Model[]): Start {
  const { firmware, route, settings } = bench;
  const { trial } = planRun(firmware, models, { ...settings, ...WITHOUT_MODEL_CHECKS }, route.mailbox);
  // A project may look for its sensors before it loads a model.
  const { targets = [], standIns = [] } = printsRecords(firmware.descriptor)
    ? {}
    : (stimuliFor(bench)?.world ?? {});
  return { ...trial, stimuli: { world: { targets, standIns }, haveExpectations: false } };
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
async function modelCases(setting: Setting, folder: string, models: readonly Model[]): Promise<Case[]> {
  const { firmware, route } = setting;
  if (route.callsFunctions && hasModelApi(firmware)) {
    const start = startForCalls(setting, models);
    if (await takesCalls(route, start))
      return models.map((model, index) => ({
        ...named(model, index, models),
        firmware,
        run: (bench) => callModel(bench, start, model),
      }));
  }
  return models.flatMap((model, index) => {
    const file = path.join(folder, standInFile(model));
    return fs.existsSync(file) ? standInCase(firmware, file, named(model, index, models)) : [];
  });
}

/** The user's own firmware comes last, so that a board is left with it. */
export async function casesOf(setting: Setting, folder: string, models: readonly Model[]): Promise<Case[]> {
  const { firmware } = setting;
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
  const ofModels = await modelCases(setting, folder, models);
  const run = async (bench: Bench): Promise<Outcome> => {
    const outcome = await runModels(changed(bench, WITHOUT_MODEL_CHECKS), models);
    // The models' own cases have that.
    return ofModels.length > 0 ? { ...outcome, profile: undefined } : outcome;
  };
  return [...ofModels, { name: FIRMWARE_CASE, firmware, run }];
}

/** The models whose reference or test set no case checks. What the settings expect of them is not passed over. */
export function uncheckedModels(
  { firmware, settings }: Setting,
  cases: readonly Case[],
  models: readonly Model[],
): Model[] {
  if (!firmware.descriptor?.models) return [];
  const { input, expectedOutput, testSet } = settings;
  const left = models.filter((model) => !cases.some((each) => each.model === model));
  if (left.length > 0 && (input.length + expectedOutput.length > 0 || testSet !== undefined))
    throw new UserError(
      '"input", "expected-output" and "test-set" need the i.MX 93\'s emulator, or the runners/ that the build left beside the ELF, and there are none. Run the build\'s own folder, with "pipeline" if the model has no reference.',
    );
  return left.filter((model) => model.reference ?? model.testSet);
}
