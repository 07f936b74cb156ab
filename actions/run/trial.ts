import type { Board } from "../boards/boards.ts";
import { readPort } from "../firmware/port.ts";
import { type Descriptor, fixedAreas } from "../formats/descriptor.ts";
import type { Elf } from "../formats/elf.ts";
import { FirmwareError, UserError } from "../formats/errors.ts";
import { encodeRequest, messageBytes, newRunId } from "../formats/mailbox.ts";
import { readProgram } from "../formats/pte/read.ts";
import { formatBytes } from "../formats/units.ts";
import type { Model } from "../model/load.ts";
import type { LayoutRequest } from "../settings/layout.ts";
import type { VerdictSettings } from "../settings/run.ts";
import type { Range, Route } from "./routes/route.ts";
import { PROFILES } from "./verdict/profiles.ts";
import { type Workload, workloadFor } from "./workload.ts";

export interface Area extends Range {
  name: string;
}

export interface Image {
  board: Board;
  elf: Elf;
  /** Present in firmware that we built. */
  descriptor?: Descriptor;
}

/** The host's side of a conversation with our firmware. */
export interface Exchange {
  runId: string;
  buildId: string;
  model?: Uint8Array;
  workload?: Workload;
  /** The request, when it goes by UART. */
  serialRequest?: Buffer;
  /** Where the reply will be, when it is not printed. */
  reply?: Range;
}

/** One start of the firmware. Each attempt makes a new one, with a new run id. */
export interface Trial extends Image {
  /** The memory outside the image that the firmware uses. */
  areas: Area[];
  /** What goes into that memory before the start. */
  writes: { name: string; address: number; data: Uint8Array }[];
  usesNpu: boolean;
  /** Absent when only patterns can judge the firmware. */
  exchange?: Exchange;
}

/** The fixed areas of the board's default layout, with the user's changes. */
export function usualAreas(board: Board, changes: LayoutRequest = {}): Area[] {
  return Object.entries({ ...readPort(board).layout, ...changes }).flatMap(([name, part]) =>
    part.kind === "area" ? [{ name, address: part.address, size: part.size }] : [],
  );
}

function embeddedModel({ elf }: Image, size: number): Pick<Model, "bytes" | "program"> {
  const address = elf.symbol("et_cm33_model")?.address;
  const bytes = address === undefined ? undefined : elf.bytesAt(address, size);
  if (!bytes) throw new UserError('The ELF has no symbols to find its model by. Give that model as "model".');
  return { bytes, program: readProgram(bytes, "the embedded model") };
}

/** The model that our firmware will run. */
function modelToRun(firmware: Image, given: Model | undefined): Pick<Model, "bytes" | "program"> | undefined {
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
  const profile = settings.expectProfile && PROFILES[settings.expectProfile];
  const cause = descriptor
    ? "this firmware has no mailbox that the host can reach. Build it with one"
    : 'this is other firmware. Judge its output with "expect"';
  const [unusable] = Object.entries({
    input: settings.input.length > 0,
    "expected-output": settings.expectedOutput.length > 0,
    "max-stack-use": settings.maxStackUse !== undefined,
    "max-pool-use": settings.maxPoolUse !== undefined,
    "max-inference-time": settings.maxInferenceTime !== undefined && !profile?.microseconds,
  }).flatMap(([name, isSet]) => (isSet ? [name] : []));
  if (unusable !== undefined) throw new UserError(`"${unusable}" needs et-cm33's runner, and ${cause}.`);
  if (descriptor && settings.expect.length === 0)
    throw new UserError(`A pass needs the run id, and ${cause}, or judge its output with "expect".`);
}

function modelWrite(areas: Area[], model: Model | undefined): Trial["writes"] {
  const area = areas.find(({ name }) => name === "model");
  if (!area || !model) return [];
  if (model.bytes.length > area.size) {
    throw new FirmwareError(
      `${model.name} is ${formatBytes(model.bytes.length)}, and the firmware has ${formatBytes(area.size)} for a model. Give it more with "layout".`,
    );
  }
  return [{ name: "model", address: area.address, data: model.bytes }];
}

export function planTrial(
  firmware: Image,
  given: Model | undefined,
  settings: VerdictSettings & { layout?: LayoutRequest },
  access: Route["mailbox"],
): Trial {
  const { board, descriptor } = firmware;
  // Other firmware does not say what it uses. With a model or a layout, it is taken to use what ours does, less the mailbox.
  const usesDdr = given !== undefined || Object.keys(settings.layout ?? {}).length > 0;
  const assumed = usesDdr && access !== "none" ? usualAreas(board, settings.layout) : [];
  const areas = descriptor ? fixedAreas(descriptor.layout) : assumed.filter(({ name }) => name !== "mailbox");
  const model = modelToRun(firmware, given);
  const writes = modelWrite(areas, given);
  const trial = {
    ...firmware,
    areas,
    writes,
    usesNpu: descriptor ? descriptor.npu !== undefined : areas.length > 0,
  };
  if (access === "none" && writes.length > 0)
    throw new UserError('A probe cannot put a model in RAM. Build with "layout: model=embedded".');
  if (settings.expectProfile && PROFILES[settings.expectProfile].loadsModel && !given)
    throw new UserError(
      `The ${settings.expectProfile} firmware reads its model from memory. Give it as "model".`,
    );

  const mailbox = descriptor?.layout.mailbox;
  if (!descriptor || !mailbox || (mailbox.kind === "memory" && access === "none")) {
    checkPatternsSuffice(settings, firmware);
    return trial;
  }
  if (!model && settings.input.length + settings.expectedOutput.length > 0)
    throw new UserError(
      'This firmware runs no model, so "input" and "expected-output" do not apply. Remove them.',
    );

  const workload = model && workloadFor(model, settings);
  const runId = newRunId();
  const request = encodeRequest({
    runId,
    model: model?.bytes,
    method: workload?.method,
    inputs: workload?.inputs,
    replyOnConsole: access !== "read-write",
  });
  if (request.length > mailbox.size) {
    throw new FirmwareError(
      `The inputs need a mailbox of ${formatBytes(request.length)}, and the firmware's has ${formatBytes(mailbox.size)}. Give it more with "layout".`,
    );
  }
  const exchange = { runId, buildId: descriptor.buildId, model: model?.bytes, workload };
  if (mailbox.kind === "serial") return { ...trial, exchange: { ...exchange, serialRequest: request } };
  const replySize = Math.min(mailbox.size, messageBytes(workload?.outputs.map(({ bytes }) => bytes) ?? []));
  return {
    ...trial,
    writes: [...writes, { name: "mailbox", address: mailbox.address, data: request }],
    exchange: {
      ...exchange,
      reply: access === "read-write" ? { address: mailbox.address, size: replySize } : undefined,
    },
  };
}
