import fs from "node:fs";
import path from "node:path";
import { delegatesOf } from "../../formats/pte/program.ts";
import type { Model } from "../../model/load.ts";
import type { BuildFirmwareSettings } from "../../settings/build-firmware.ts";
import { linksModelApi } from "../model-api-project.ts";
import { readBuildFiles, requireCmakeProject } from "./build-files.ts";

/** A CMake project on the disk, ready to configure. */
export interface ProjectSource {
  folder: string;
  /** The folder that holds all of its sources. */
  root: string;
  /** The text of its CMake files. */
  buildFiles: string;
  /** A change of this empties the build tree. */
  key?: string;
  variables?: Record<string, string | undefined>;
  /** A model whose bytes must end up in the ELF. */
  embeds?: Model;
}

/** A project may compile files from elsewhere in its repository. */
function repositoryOf(folder: string): string | undefined {
  if (fs.existsSync(path.join(folder, ".git"))) return folder;
  return path.dirname(folder) === folder ? undefined : repositoryOf(path.dirname(folder));
}

export function openProject(named: string): ProjectSource {
  requireCmakeProject(named);
  const folder = fs.realpathSync(named);
  return { folder, root: repositoryOf(folder) ?? folder, buildFiles: readBuildFiles(folder) };
}

/** Checks the project, and says what to get for it. A model alone may be meant for the checks. */
export function projectNeeds(
  settings: BuildFirmwareSettings,
  models: readonly Model[],
): { executorch: boolean; npu: boolean; modelApi?: boolean } {
  const { project, operators, delegates, executorchPackage } = settings;
  if (project === undefined || !("folder" in project)) return { executorch: false, npu: true };
  const { buildFiles } = openProject(project.folder);
  const isAskedFor = operators.length + delegates.length > 0 || executorchPackage !== undefined;
  const modelApi = linksModelApi(buildFiles);
  const findsExecutorch = modelApi || /find_package\s*\(\s*executorch\b/i.test(buildFiles);
  const hasDelegate = models.some(({ program }) => delegatesOf(program).length > 0);
  return {
    executorch: isAskedFor || (models.length > 0 && findsExecutorch),
    npu: /NEUTRON_LIB_DIR|ethos-u-core|ethosu_driver/.test(buildFiles) || (modelApi && hasDelegate),
    modelApi,
  };
}
