// What one start of the firmware needs: the memory to fill, and the request.
import { usualAreas } from "../firmware/layout.ts";
import { placeModels } from "../firmware/model-api-interface.ts";
import { type Descriptor, fixedAreas, printsRecords } from "../formats/descriptor.ts";
import { FirmwareError, UserError } from "../formats/errors.ts";
import { encodeRequest, MAILBOX_VERSION, newRunId } from "../formats/mailbox.ts";
import { readProgram } from "../formats/pte/read.ts";
import type { NamedRange } from "../formats/ranges.ts";
import { formatBytes } from "../formats/units.ts";
import type { Model } from "../model/load.ts";
import type { LayoutRequest } from "../settings/layout.ts";
import type { VerdictSettings } from "../settings/run.ts";
import type { Batches, Channel } from "./exchange/batches.ts";
import { checkHasRpmsg, type Turn, turnsOf } from "./exchange/conversation.ts";
import type { Route } from "../targets/route.ts";
import type { Image, Start } from "../targets/start.ts";
import { givenExpectations } from "./expectations.ts";
import { PROFILES } from "./profiles.ts";
import type { RunModel } from "./workloads/workload.ts";

/** The host's side of a conversation with our firmware. */
export interface Exchange {
  runId: string;
  buildId: string;
  model?: Uint8Array;
  /** Absent when the firmware runs no model for the host. */
  batches?: Batches;
  /** The request, when it goes by UART. */
  serialRequest?: Buffer;
}

/** One start of the firmware. Each has a run id of its own. */
export interface Trial extends Start {
  /** The messages to exchange with an app. */
  turns: Turn[];
  /** Absent when only patterns can judge the firmware. */
  exchange?: Exchange;
}

/** What all starts with one model have in common. */
export interface RunSetup {
  trial: Trial;
  /** The one model that the firmware runs. */
  model?: RunModel;
  /** Absent when the host can reach no mailbox. */
  channel?: Pick<Channel, "mailbox" | "version">;
}

const NEEDS_RUNNER = ["input", "expected-output", "test-set"];

/** Whether the firmware takes all its models in one start, or else one in each. */
export function loadsOwnModels(descriptor: Descriptor | undefined): boolean {
  return descriptor !== undefined && descriptor.program !== "runner";
}

function embeddedModel({ elf }: Image, size: number): RunModel {
  const address = elf.symbol("et_cm33_model")?.address;
  const bytes = address === undefined ? undefined : elf.bytesAt(address, size);
  if (!bytes) throw new UserError('The ELF has no symbols to find its model by. Give that model as "model".');
  return { bytes, program: readProgram(bytes, "the embedded model") };
}

/** The model that our firmware will run. */
function modelToRun(firmware: Image, given: Model | undefined): RunModel | undefined {
  const place = firmware.descriptor?.layout.model;
  if (place?.kind === "memory" && !given)
    throw new UserError('This firmware reads its model from memory. Give the model as "model".');
  if (place?.kind !== "embedded") return place && given;
  if (given && given.sha256 !== place.sha256) {
    throw new FirmwareError(
      `The firmware embeds another model than ${given.name}: their SHA-256 digests differ. Build it again with this model.`,
    );
  }
  return given ?? embeddedModel(firmware, place.size);
}

function checkPatternsSuffice(settings: VerdictSettings, { descriptor }: Image): void {
  const cause = printsRecords(descriptor)
    ? "this firmware has no mailbox that the host can reach. Build it with one"
    : 'this is other firmware. Judge its output with "expect"';
  const unusable = givenExpectations(settings).find((name) => NEEDS_RUNNER.includes(name));
  if (unusable !== undefined) throw new UserError(`"${unusable}" needs et-cm33's runner, and ${cause}.`);
  if (printsRecords(descriptor) && settings.expect.length + settings.messages.length === 0)
    throw new UserError(`A pass needs the run id, and ${cause}, or judge its output with "expect".`);
}

function checkFitsProgram(settings: VerdictSettings, { descriptor, elf }: Image): void {
  const isApp = descriptor?.program === "app";
  if (!isApp && settings.messages.length > 0) checkHasRpmsg(elf);
  const unusable = givenExpectations(settings).find((name) => isApp && NEEDS_RUNNER.includes(name));
  if (unusable !== undefined)
    throw new UserError(
      `This app includes no model's header, so "${unusable}" does not apply. Remove it, or call the model through its header.`,
    );
}

function modelWrite(areas: NamedRange[], model: Model | undefined): Trial["writes"] {
  const area = areas.find(({ name }) => name === "model");
  if (!area || !model) return [];
  if (model.bytes.length > area.size) {
    throw new FirmwareError(
      `${model.name} is ${formatBytes(model.bytes.length)}, and the firmware has ${formatBytes(area.size)} for a model. Give it more with "layout".`,
    );
  }
  return [{ name: "model", address: area.address, data: model.bytes }];
}

/** `models` are all of an app's, or else at most one. */
export function planRun(
  firmware: Image,
  models: readonly Model[],
  settings: VerdictSettings & { layout?: LayoutRequest },
  access: Route["mailbox"],
): RunSetup {
  const { board, descriptor } = firmware;
  const [given] = models;
  checkFitsProgram(settings, firmware);
  // Other firmware does not say what it uses. With a model or a layout, it is taken to use what ours does, less the mailbox.
  const usesDdr = given !== undefined || Object.keys(settings.layout ?? {}).length > 0;
  const assumed =
    !descriptor && usesDdr && access !== "none" ? usualAreas(board, settings.layout, given) : [];
  const areas = descriptor ? fixedAreas(descriptor.layout) : assumed.filter(({ name }) => name !== "mailbox");
  const isShared = descriptor && loadsOwnModels(descriptor);
  const model = isShared
    ? descriptor.models?.length === 1
      ? given
      : undefined
    : modelToRun(firmware, given);
  const writes = isShared ? placeModels(descriptor, models) : modelWrite(areas, given);
  const usesNpu = descriptor ? descriptor.npu !== undefined : areas.length > 0;
  const turns = turnsOf(
    settings.messages,
    areas.find(({ name }) => name === "frames"),
  );
  const trial = { ...firmware, areas, writes, usesNpu, turns };
  if (access !== "read-write" && turns.some((turn) => "frame" in turn))
    throw new UserError(
      'This route cannot write to a running core\'s memory, so it cannot "fill". Use "send-file".',
    );
  if (access === "none" && writes.length > 0)
    throw new UserError('A probe cannot put a model in RAM. Build with "layout: model=embedded".');
  if (settings.expectProfile && PROFILES[settings.expectProfile].loadsModel && !given)
    throw new UserError(
      `The ${settings.expectProfile} firmware reads its model from memory. Give it as "model".`,
    );

  const mailbox = descriptor?.layout.mailbox;
  if (printsRecords(descriptor) && mailbox && (mailbox.kind === "serial" || access !== "none"))
    return {
      trial,
      model,
      channel: { mailbox, version: Math.min(descriptor.versions.mailbox, MAILBOX_VERSION) },
    };
  checkPatternsSuffice(settings, firmware);
  return { trial, model };
}

/** Draws a run id, and adds the request that carries it. */
export async function planStart({ trial, model, channel }: RunSetup, batches?: Batches): Promise<Trial> {
  if (!channel || !trial.descriptor) return trial;
  const runId = newRunId();
  const request = batches ? await batches.open(runId) : encodeRequest({ runId }, channel.version);
  const exchange = { runId, buildId: trial.descriptor.buildId, model: batches && model?.bytes, batches };
  const { mailbox } = channel;
  if (mailbox.kind === "serial") return { ...trial, exchange: { ...exchange, serialRequest: request } };
  return {
    ...trial,
    writes: [...trial.writes, { name: "mailbox", address: mailbox.address, data: request }],
    exchange,
  };
}
