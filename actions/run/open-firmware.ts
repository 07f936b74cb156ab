import fs from "node:fs";
import path from "node:path";
import { type Board, findBoard, requireBoard } from "../boards/boards.ts";
import { BUILD_RECORD, readBuildRecord } from "../firmware/build-record.ts";
import { type Descriptor, DESCRIPTOR_SECTION, parseDescriptor } from "../formats/descriptor.ts";
import type { Elf } from "../formats/elf.ts";
import { UserError } from "../formats/errors.ts";
import { readElf } from "../host/elf-file.ts";
import { displayPath } from "../host/files.ts";
import { log } from "../host/log.ts";
import type { Model } from "../model/load.ts";
import { outputFolder } from "../settings/output-folder.ts";
import type { Image } from "../targets/start.ts";

/** With neither an ELF nor a bundle, it is what build-firmware left in the output folder. */
export interface Source {
  elf?: string;
  bundle?: string;
  /** These replace a bundle's, so that a new model can be tried on released firmware. */
  models: readonly (string | Model)[];
}

interface Located {
  elf: string;
  models: readonly (string | Model)[];
  board?: Board;
}

interface Place {
  board?: Board;
  outputDir?: string;
}

export function pathOf(model: string | Model): string {
  return typeof model === "string" ? model : model.path;
}

async function locate({ elf, bundle, models }: Source, settings: Place): Promise<Located> {
  if (elf !== undefined && bundle !== undefined) throw new UserError('Give "elf" or "bundle", not both.');
  if (elf !== undefined) return { elf, models };
  if (bundle !== undefined) {
    const opened = await (await import("../release/bundle.ts")).openBundle(bundle);
    if (models.length > 0)
      log.info(
        `Running ${models.map((model) => displayPath(pathOf(model))).join(", ")} in place of the bundle's models.`,
      );
    return { ...opened, models: models.length > 0 ? models : opened.models };
  }
  const folder = outputFolder(settings);
  if (!fs.existsSync(path.join(folder, BUILD_RECORD)))
    throw new UserError(
      `There is no firmware in ${displayPath(folder)}. Give "elf" or "bundle", or run build-firmware first.`,
    );
  const record = readBuildRecord(folder);
  return {
    elf: path.join(folder, record.files.elf),
    models: models.length > 0 ? models : record.models.map(({ file }) => path.join(folder, file)),
    board: findBoard(record.board),
  };
}

export function descriptorOf(elf: Elf): Descriptor | undefined {
  const section = elf.section(DESCRIPTOR_SECTION);
  return section && parseDescriptor(elf.sectionBytes(section));
}

/** Finds what is to run, and the board that it is for. */
export async function openFirmware(source: Source, settings: Place): Promise<Located & { firmware: Image }> {
  const located = await locate(source, settings);
  const elf = readElf(located.elf);
  const descriptor = descriptorOf(elf);
  const builtFor = descriptor ? findBoard(descriptor.board) : located.board;
  const board = requireBoard(settings.board ?? builtFor);
  if (builtFor && builtFor !== board)
    throw new UserError(
      `The firmware is built for ${builtFor.id}, and "board" is ${board.id}. Build it for that board.`,
    );
  return { ...located, firmware: { board, elf, descriptor } };
}
