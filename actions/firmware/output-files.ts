// A build's share of the output folder.
import fs from "node:fs";
import path from "node:path";
import { withLock } from "../host/lock.ts";
import { Outputs } from "../host/outputs/outputs.ts";
import type { Model } from "../model/load.ts";
import type { BuildFirmwareSettings } from "../settings/build-firmware.ts";
import { outputFolder } from "../settings/output-folder.ts";
import { apiName } from "./model-api-interface.ts";

export const WORK_FOLDER = ".build";
const FIRMWARE_FILE = /^(build\.json|[^/]+\.(elf|bin|hex|map)|(licenses|device-tree|runners)\/.*)$/;

/** Our runner for one model of an app or a project, relative to the folder of their ELF. */
export function standInFile(model: Pick<Model, "name">): string {
  return `runners/${apiName(model)}.elf`;
}

type Place = Parameters<typeof outputFolder>[0];

export function firmwareOutputs(settings: BuildFirmwareSettings): Outputs {
  const { model, app, project, executorchPackage, source, sdk } = settings;
  const projectFolder = project && "folder" in project ? project.folder : undefined;
  return new Outputs(outputFolder(settings), [...model, app, projectFolder, executorchPackage, source, sdk]);
}

/** Removes the previous firmware, then does `work` with the output folder to itself. */
export function withoutFirmware<Result>(place: Place, work: () => Promise<Result>): Promise<Result> {
  const folder = outputFolder(place);
  return withLock(path.join(folder, WORK_FOLDER), "this output folder", () => {
    new Outputs(folder).withdraw((name) => FIRMWARE_FILE.test(name));
    return work();
  });
}

/** Comes before anything that can refuse a build, so that nobody runs or packages the previous firmware. */
export async function withdrawFirmware(place: Place): Promise<void> {
  if (fs.existsSync(outputFolder(place))) await withoutFirmware(place, () => Promise.resolve());
}
