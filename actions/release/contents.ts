import fs from "node:fs";
import path from "node:path";
import { type Board, findBoard } from "../boards/boards.ts";
import { BUILD_RECORD, type BuildRecord, type Component, readBuildRecord } from "../firmware/build-record.ts";
import { UserError } from "../formats/errors.ts";
import { type Files, isPlainRelativeName } from "../formats/zip.ts";
import { displayPath, listFiles, readUserFile, withScratchFolder } from "../host/files.ts";
import { productPath } from "../host/product.ts";
import { copyModel, loadModel } from "../model/load.ts";
import { outputFolder } from "../settings/output-folder.ts";
import { MAX_BUNDLE_BYTES } from "./bundle.ts";

/** NXP's licence does not allow handing these on by themselves. */
const PROPRIETARY = /(^|\/)libNeutron\w*\.a$/;

export interface FirmwareSource {
  board?: Board;
  outputDir?: string;
  elf?: string;
  map?: string;
  model: string[];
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

export function findFirmware(source: FirmwareSource): FirmwareFiles {
  const { board, elf, map, model } = source;
  const folder = elf === undefined ? outputFolder(source) : path.dirname(elf);
  const built = fs.existsSync(path.join(folder, BUILD_RECORD)) ? builtFirmware(folder) : undefined;
  if (built && (elf === undefined || elf === built.elf)) {
    if (board && board !== built.board)
      throw new UserError(
        `The firmware in ${displayPath(folder)} was built for ${built.board?.id ?? ""}, not for ${board.id}.`,
      );
    return { ...built, map: map ?? built.map, models: built.models.length > 0 ? built.models : model };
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

/** The files of a bundle, as they are gathered. */
export class Contents {
  readonly files: Files = new Map();

  add(name: string, content: string | Uint8Array): string {
    if (!isPlainRelativeName(name))
      throw new UserError(`"${name}" cannot be unpacked on every system. Rename it.`);
    if (this.files.has(name)) throw new UserError(`Two files would be ${name} in the bundle. Rename one.`);
    this.files.set(name, typeof content === "string" ? Buffer.from(content) : content);
    return name;
  }

  addJson(name: string, document: object): string {
    return this.add(name, `${JSON.stringify(document, null, 2)}\n`);
  }

  addFile(file: string, name = path.basename(file)): string {
    return this.add(name, readUserFile(file, "file", MAX_BUNDLE_BYTES));
  }

  /** Leaves out hidden files, such as a cache's own records. */
  addFolder(folder: string, prefix: string): void {
    if (!fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory())
      throw new UserError(`${displayPath(folder)} is not a folder. Check the path.`);
    for (const name of listFiles(folder))
      if (!/(^|\/)\./.test(name) && !PROPRIETARY.test(name))
        this.addFile(path.join(folder, name), `${prefix}/${name}`);
  }

  /** With its sidecar and reference data, and as a .pte even if it came as a header. */
  addModel(file: string): Promise<string> {
    return withScratchFolder((folder) => {
      const copy = copyModel(loadModel(file), folder);
      this.addFolder(folder, "models");
      return Promise.resolve(`models/${path.basename(copy)}`);
    });
  }

  /** Adds the licence texts of what went into the firmware, and returns those components. */
  addLicences({ record, folder }: NonNullable<FirmwareFiles["built"]>): Component[] {
    for (const name of new Set(record.components.flatMap(({ licenseFiles }) => licenseFiles)))
      this.addFile(path.join(folder, name), name);
    if (record.program === "project") return record.components;
    const licence = this.addFile(productPath("LICENSE"), "licenses/et-cm33/LICENSE");
    return [
      { name: "et-cm33", version: record.etCm33, license: "Apache-2.0", licenseFiles: [licence] },
      ...record.components,
    ];
  }
}
