// What an app's code assumes of a model, and which given model takes which place in its firmware.
import { crc32 } from "node:zlib";
import type { ApiModel, Descriptor } from "../formats/descriptor.ts";
import { UserError } from "../formats/errors.ts";
import { DTYPES } from "../formats/pte/dtypes.ts";
import { describeValue, isTensor, mainMethod, type Program } from "../formats/pte/program.ts";
import type { Model } from "../model/load.ts";

/** The exporter adds a method whose name goes on with a digest of the inputs' and outputs' scales. */
const QUANTIZATION_MARK = "et_cm33_quantization_";

/** The file's name up to its first dot, as a C identifier: `wake-word.imx93.pte` gives `wake_word`. */
export function apiName({ name }: Pick<Model, "name">): string {
  const identifier = name
    .replace(/(?<=.)\..*/s, "")
    .replace(/\W/g, "_")
    .toLowerCase();
  return /^[a-z]/.test(identifier) ? identifier : `model_${identifier}`;
}

function quantizationMarks({ methods }: Program): string[] {
  return methods.map(({ name }) => name).filter((name) => name.startsWith(QUANTIZATION_MARK));
}

/** Such as `(float32[1,49]) -> (float32[1,12])`. Equal texts mean that one model can replace the other. */
export function describeInterface(program: Program): string {
  const { inputs, outputs } = mainMethod(program);
  const sides = [inputs, outputs].map(
    (values) => `(${values.filter(isTensor).map(describeValue).join(", ")})`,
  );
  const scales = quantizationMarks(program).map(
    (name) => ` with the scales ${name.slice(QUANTIZATION_MARK.length)}`,
  );
  return sides.join(" -> ") + scales.join("");
}

/** The same facts as a number. Pte::interface_checksum in the firmware must agree. */
export function interfaceChecksum(program: Program): number {
  const { inputs, outputs } = mainMethod(program);
  const words = [inputs, outputs].flatMap((values, side) =>
    values
      .filter(isTensor)
      .flatMap(({ dtype, shape, dimOrder }) => [
        side,
        DTYPES[dtype].code,
        shape.length,
        ...shape.flatMap((size, index) => [size, dimOrder[index] ?? 0]),
      ]),
  );
  return crc32(quantizationMarks(program).join(""), crc32(Uint32Array.from(words)));
}

/** Pairs each given model with its place in an app: by name, or a lone model with a lone place. */
export function matchModels(
  { models: places = [] }: Pick<Descriptor, "models">,
  models: readonly Model[],
): { place: ApiModel; model: Model }[] {
  if (places.length === 0) return [];
  return models.map((model) => {
    const place = places.length === 1 ? places[0] : places.find(({ name }) => name === apiName(model));
    if (place) return { place, model };
    throw new UserError(
      `The firmware has no model named ${apiName(model)}. Name the file after the one that it replaces: ${places.map(({ name }) => name).join(", ")}.`,
    );
  });
}

/** What the host writes before it starts an app. Every model that is not embedded must be given. */
export function placeModels(
  descriptor: Pick<Descriptor, "models">,
  models: readonly Model[],
): { name: string; address: number; data: Uint8Array }[] {
  const pairs = matchModels(descriptor, models);
  return (descriptor.models ?? []).flatMap((place) => {
    const { name, address, size } = place;
    if (address === undefined) return [];
    const [model, another] = pairs.filter((pair) => pair.place === place).map((pair) => pair.model);
    if (!model || another)
      throw new UserError(
        `This firmware reads the model ${name} from memory. Give exactly one for it as "model".`,
      );
    if (model.bytes.length > size)
      throw new UserError(
        `${model.name} has ${model.bytes.length} bytes, and the firmware has room for ${size}. Build the firmware again with it.`,
      );
    return [{ name: `model-${name}`, address, data: model.bytes }];
  });
}
