// The files that put a bundle into service on a board whose core Linux starts.
import fs from "node:fs";
import * as z from "zod";
import { knownBoard, readBoardFile } from "../boards/boards.ts";
import { matchModels } from "../firmware/model-api-interface.ts";
import { deviceTreeChange, usedAreas } from "../firmware/stock-image.ts";
import { type Descriptor, DESCRIPTOR_SECTION, parseDescriptor } from "../formats/descriptor.ts";
import type { NamedRange, Range } from "../formats/ranges.ts";
import { shellQuote } from "../formats/text.ts";
import { readElf } from "../host/elf-file.ts";
import { log } from "../host/log.ts";
import { productPath } from "../host/product.ts";
import { loadModel, type Model } from "../model/load.ts";
import type { FirmwareFiles } from "./firmware-files.ts";

const linuxSchema = z.object({
  remoteproc: z
    .object({
      core: z.string(),
      compatible: z.string().optional(),
      npuDevice: z.string(),
      kernelArgument: z.string(),
    })
    .optional(),
});

/** Each `file` is a name in the bundle. */
interface Deployed {
  descriptor: Descriptor | undefined;
  models: readonly { file?: string; model: Model }[];
}

/** Where the firmware reads models from, and the file for each place. */
function modelPlaces(
  { descriptor, models }: Deployed,
  areas: readonly NamedRange[],
): (Range & { file?: string })[] {
  if (!descriptor?.models) {
    const area = areas.find(({ name }) => name === "model");
    return area ? [{ address: area.address, size: area.size, file: models[0]?.file }] : [];
  }
  const pairs = matchModels(
    descriptor,
    models.map(({ model }) => model),
  );
  return descriptor.models.flatMap((place) => {
    const { address, size } = place;
    const file = models[pairs.findIndex((pair) => pair.place === place)]?.file;
    return address === undefined ? [] : [{ address, size, file }];
  });
}

/** By their names in the bundle. Empty for a board without remoteproc. */
export function deployFiles(
  firmware: FirmwareFiles,
  names: { elf: string; models: string[] },
): Map<string, string> {
  const elf = readElf(firmware.elf);
  const section = elf.section(DESCRIPTOR_SECTION);
  const descriptor = section && parseDescriptor(elf.sectionBytes(section));
  const board = firmware.board ?? (descriptor && knownBoard(descriptor.board));
  const linux = board && readBoardFile(board, "run.json", linuxSchema)?.remoteproc;
  if (!linux) return new Map();
  const models = firmware.models.map((file, index) => ({
    file: names.models[index],
    model: loadModel(file),
  }));
  const loaded = models.map(({ model }) => model);
  const areas = usedAreas(board, elf, loaded);
  const deviceTrees = deviceTreeChange(board, elf, loaded).files;
  const places = modelPlaces({ descriptor, models }, areas);
  if (places.some(({ file }) => file === undefined)) {
    log.warning(
      'The bundle has no install script, as it lacks a model that the firmware reads. Set "model".',
    );
    return deviceTrees;
  }
  const hasMessages = descriptor?.layout.rings !== undefined;
  const usesNpu = descriptor ? descriptor.npu !== undefined : areas.length > 0;
  const service = {
    ...linux,
    npuDevice: usesNpu ? linux.npuDevice : null,
    printsRecords: descriptor !== undefined && descriptor.program !== "project",
    hasMessages,
    areas,
    models: places.map((place) => ({ ...place, file: `../${place.file ?? ""}` })),
  };
  const read = (name: string): string => fs.readFileSync(productPath("python", "board", name), "utf8");
  const copied = [
    "deploy/et-cm33.service",
    "deploy/et-cm33-sleep.service",
    "deploy/service.py",
    ...(hasMessages ? ["deploy/read_messages.py"] : []),
  ];
  return new Map([
    ...deviceTrees,
    ["deploy/install.sh", read("deploy/install.sh").replace("@ELF@", () => shellQuote(`./${names.elf}`))],
    ["deploy/service.json", `${JSON.stringify(service, null, 2)}\n`],
    ["deploy/remoteproc_agent.py", read("remoteproc_agent.py")],
    ...copied.map((name) => [name, read(name)] as const),
  ]);
}
