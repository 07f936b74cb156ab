import fs from "node:fs";
import path from "node:path";
import type { Component } from "../firmware/build-record.ts";
import { UserError } from "../formats/errors.ts";
import { formatRoundedBytes } from "../formats/units.ts";
import { type Files, isPlainRelativeName } from "../formats/zip.ts";
import { displayPath, isInside, listFiles, readUserFile, withScratchFolder } from "../host/files.ts";
import { productPath } from "../host/product.ts";
import { loadModel } from "../model/load.ts";
import { copyModel } from "../model/publish.ts";
import { MAX_BUNDLE_BYTES } from "./bundle.ts";
import type { FirmwareFiles } from "./firmware-files.ts";

/** NXP's licence does not allow handing these on by themselves. */
const PROPRIETARY = /(^|\/)libNeutron\w*\.a$/;

/** A link could bring any file of the machine into a public release. */
function refuseEscape(file: string, folder: string): void {
  if (!fs.existsSync(file) || isInside(fs.realpathSync(folder), fs.realpathSync(file))) return;
  throw new UserError(
    `${displayPath(file)} is a link that leads out of ${displayPath(folder)}. Copy the file there, or name what it leads to.`,
  );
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
    const names = listFiles(folder).filter((name) => !/(^|\/)\./.test(name) && !PROPRIETARY.test(name));
    const files = names.map((name) => path.join(folder, name));
    for (const file of files) refuseEscape(file, folder);
    this.requireRoom(files, folder);
    for (const name of names) this.addFile(path.join(folder, name), `${prefix}/${name}`);
  }

  /** A file or a folder of the user's, under its own name. */
  include(extra: string): void {
    refuseEscape(extra, path.dirname(extra));
    if (fs.statSync(extra, { throwIfNoEntry: false })?.isDirectory()) {
      this.addFolder(extra, path.basename(extra));
    } else {
      this.requireRoom([extra], extra);
      this.addFile(extra);
    }
  }

  private requireRoom(files: string[], source: string): void {
    const sizes = [
      ...[...this.files.values()].map(({ length }) => length),
      ...files.map((file) => fs.statSync(file, { throwIfNoEntry: false })?.size ?? 0),
    ];
    const total = sizes.reduce((sum, size) => sum + size, 0);
    if (total <= MAX_BUNDLE_BYTES) return;
    throw new UserError(
      `With ${displayPath(source)} the bundle would hold ${formatRoundedBytes(total)}, and the limit is ${formatRoundedBytes(MAX_BUNDLE_BYTES)}. Leave something out.`,
    );
  }

  /** With its sidecar and reference data but not its test set, and as a .pte even if it came as a header. */
  addModel(file: string): Promise<string> {
    return withScratchFolder((folder) => {
      const copy = copyModel({ ...loadModel(file), testSet: undefined }, folder);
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
