// Finds the files of one firmware, and proves that they belong together.
import fs from "node:fs";
import path from "node:path";
import { type Board, findBoard } from "../boards/boards.ts";
import { BUILD_RECORD, type BuildRecord, readBuildRecord } from "../firmware/build-record.ts";
import { type Descriptor, DESCRIPTOR_SECTION, parseDescriptor } from "../formats/descriptor.ts";
import { UserError } from "../formats/errors.ts";
import { readElf } from "../host/elf-file.ts";
import { displayPath } from "../host/files.ts";
import { loadModel } from "../model/load.ts";
import { outputFolder } from "../settings/output-folder.ts";
import { verifyBin, verifyHex } from "./images.ts";

export interface FirmwareSource {
  board?: Board;
  outputDir?: string;
  elf?: string;
  map?: string;
  model: string[];
  /** `model` is an input. Otherwise it is the project's, which the build's own input may have overruled. */
  isModelTyped?: boolean;
}

/** The files of one firmware, wherever they are. */
export interface FirmwareFiles {
  board?: Board;
  elf: string;
  bin?: string;
  hex?: string;
  map?: string;
  models: string[];
  /** Set when build-firmware made it. */
  built?: { record: BuildRecord; folder: string };
}

/** The firmware in a folder that build-firmware wrote, with its models checked against the record. */
export function builtFirmware(folder: string): FirmwareFiles {
  const record = readBuildRecord(folder);
  const inFolder = (name: string): string => path.join(folder, name);
  for (const { file, sha256 } of record.models) {
    if (loadModel(inFolder(file)).sha256 !== sha256)
      throw new UserError(
        `${displayPath(inFolder(file))} has changed since the build. Run build-firmware again.`,
      );
  }
  const { elf, bin, hex, map } = record.files;
  return {
    board: findBoard(record.board),
    elf: inFolder(elf),
    bin: inFolder(bin),
    hex: inFolder(hex),
    map: map && inFolder(map),
    models: record.models.map(({ file }) => inFolder(file)),
    built: { record, folder },
  };
}

/** A build is checked against its own models, so a bundle takes no others. */
function chosenModels({ models }: FirmwareFiles, { model, isModelTyped }: FirmwareSource): string[] {
  if (models.length === 0) return model;
  if (!isModelTyped) return models;
  const built = new Map(models.map((file) => [loadModel(file).sha256, file]));
  return model.map((file) => {
    const copy = built.get(loadModel(file).sha256);
    if (copy !== undefined) return copy;
    throw new UserError(
      `The firmware was not built with ${displayPath(file)}. Run build-firmware with that model first, or leave out "model".`,
    );
  });
}

function locate(source: FirmwareSource): FirmwareFiles {
  const { board, elf, map, model } = source;
  const folder = elf === undefined ? outputFolder(source) : path.dirname(elf);
  const built = fs.existsSync(path.join(folder, BUILD_RECORD)) ? builtFirmware(folder) : undefined;
  if (built && (elf === undefined || elf === built.elf)) {
    if (board && board !== built.board)
      throw new UserError(
        `The firmware in ${displayPath(folder)} was built for ${built.board?.id ?? ""}, not for ${board.id}.`,
      );
    return { ...built, map: map ?? built.map, models: chosenModels(built, source) };
  }
  if (elf === undefined) {
    throw new UserError(
      `There is no ${BUILD_RECORD} in ${displayPath(folder)}. Run build-firmware first with the same "board" and "output-dir", or name your own "elf".`,
    );
  }
  const { dir, name } = path.parse(elf);
  const beside = (extension: string): string | undefined =>
    [path.join(dir, name + extension), elf + extension].find((file) => fs.existsSync(file));
  return { board, elf, bin: beside(".bin"), hex: beside(".hex"), map: map ?? beside(".map"), models: model };
}

function verifyDescriptor(
  { board, elf, models, built }: FirmwareFiles,
  descriptor: Descriptor | undefined,
): void {
  const name = displayPath(elf);
  if (built?.record.buildId !== undefined && built.record.buildId !== descriptor?.buildId)
    throw new UserError(`${name} is not the ELF that ${BUILD_RECORD} describes. Run build-firmware again.`);
  if (!descriptor) return;
  if (board && board.id !== descriptor.board)
    throw new UserError(`${name} was built for ${descriptor.board}, not for ${board.id}. Correct "board".`);
  const place = descriptor.layout.model;
  if (descriptor.program === "runner" && place?.kind === "embedded") {
    const other = models.find((file) => loadModel(file).sha256 !== place.sha256);
    if (other !== undefined)
      throw new UserError(
        `${name} embeds another model than ${displayPath(other)}. Build it again with that model.`,
      );
  }
}

export function findFirmware(source: FirmwareSource): FirmwareFiles {
  const files = locate(source);
  const elf = readElf(files.elf);
  const section = elf.section(DESCRIPTOR_SECTION);
  verifyDescriptor(files, section && parseDescriptor(elf.sectionBytes(section)));
  if (files.bin !== undefined) verifyBin(elf, files.elf, files.bin);
  if (files.hex !== undefined) verifyHex(elf, files.elf, files.hex);
  return files;
}
