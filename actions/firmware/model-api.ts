// Gives each model of an app or a project its name, its place and its generated files.
import type { ApiModel, Layout } from "../formats/descriptor.ts";
import { UserError } from "../formats/errors.ts";
import { formatAddress, formatBytes, roundUp } from "../formats/units.ts";
import { displayPath } from "../host/files.ts";
import { log } from "../host/log.ts";
import type { Model } from "../model/load.ts";
import { apiHeader } from "./model-api-header.ts";
import { apiName, describeInterface, interfaceChecksum } from "./model-api-interface.ts";

const HEADER_FOLDER = "et_cm33/models";
/** A page, so that Linux can map each model by itself. */
const PLACE_ALIGNMENT = 4096;

/** What a host calls to check a model inside the user's own ELF. */
export const MODEL_API = {
  load: "et_cm33_model_load",
  run: "et_cm33_model_run",
  reset: "et_cm33_model_reset",
  input: "et_cm33_model_input",
  output: "et_cm33_model_output",
  error: "et_cm33_model_error",
};

export interface PlacedModel {
  place: ApiModel;
  model: Model;
}

/** Whether an app includes a model's header. One that does not may call ExecuTorch itself, and gets no pools. */
export function includesModelHeader(headers: readonly string[], models: readonly Model[]): boolean {
  const [first] = models;
  if (!first) return false;
  const uses = headers.some((header) => header.startsWith(`${HEADER_FOLDER}/`));
  if (!uses)
    log.notice(
      `The app includes no model's header, so "model" only chooses ExecuTorch's kernels. To have it loaded and checked, include "${HEADER_FOLDER}/${apiName(first)}.h".`,
    );
  return uses;
}

/** The compiler's "no such file" would not say where the header's name comes from. */
export function explainMissingHeader(message: string, models: readonly Model[]): string {
  if (!new RegExp(`${HEADER_FOLDER}/.*: No such file`).test(message)) return "";
  const headers = models.map((model) => `${HEADER_FOLDER}/${apiName(model)}.h`);
  return `\nEach "model" or "script" gives a header named after its file. This build has ${headers.join(", ") || "none"}.`;
}

function refuseEqualNames(models: readonly Model[]): void {
  for (const model of models) {
    const twin = models.find((other) => other !== model && apiName(other) === apiName(model));
    if (twin)
      throw new UserError(
        `${displayPath(model.path)} and ${displayPath(twin.path)} would both be ${HEADER_FOLDER}/${apiName(model)}.h. Rename one.`,
      );
  }
}

/** The models share what the area has to spare, so that each can be replaced by a larger one. */
function slices(models: readonly Model[], area: { address: number; size: number }): (typeof area)[] {
  const least = models.map(({ bytes }) => roundUp(bytes.length, models.length > 1 ? PLACE_ALIGNMENT : 1));
  const needed = least.reduce((total, size) => total + size);
  if (needed > area.size)
    throw new UserError(
      `The models take ${formatBytes(needed)}, and their area has ${formatBytes(area.size)}. Raise model in "layout".`,
    );
  const spare = Math.floor((area.size - needed) / models.length / PLACE_ALIGNMENT) * PLACE_ALIGNMENT;
  let next = area.address;
  return least.map((size, index) => {
    const address = next;
    next = index === models.length - 1 ? area.address + area.size : address + size + spare;
    return { address, size: next - address };
  });
}

export function placeApiModels(models: readonly Model[], layout: Layout): PlacedModel[] {
  refuseEqualNames(models);
  const areas = layout.model?.kind === "memory" ? slices(models, layout.model) : [];
  return models.map((model, index) => ({
    model,
    place: {
      name: apiName(model),
      sha256: model.sha256,
      ...(areas[index] ?? { size: model.bytes.length }),
      interface: describeInterface(model.program),
    },
  }));
}

export function embeddedSymbol({ name }: ApiModel): string {
  return `et_cm33_pte_${name}`;
}

function definition({ place, model }: PlacedModel): string {
  const { name, address, size } = place;
  const data = address === undefined ? embeddedSymbol(place) : `(const uint8_t*)${formatAddress(address)}`;
  return [
    ...(address === undefined ? [`extern const uint8_t ${data}[];`] : []),
    `et_cm33_model_t ${name}_model = {${data}, ${size}, ET_CM33_MAIN_METHOD, ${interfaceChecksum(model.program)}u, NULL};`,
  ].join("\n");
}

/** By their paths in the generated folder. */
export function modelApiFiles(placed: readonly PlacedModel[]): Record<string, string> {
  if (placed.length === 0) return {};
  return {
    "models.c": ['#include "et_cm33/model.h"', ...placed.map(definition), ""].join("\n"),
    ...Object.fromEntries(
      placed.map(({ place: { name }, model }) => [
        `include/${HEADER_FOLDER}/${name}.h`,
        apiHeader(name, model),
      ]),
    ),
  };
}
