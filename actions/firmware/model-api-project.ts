// The CMake package that gives a user's own project the model API.
import path from "node:path";
import { boardPath, requireBoard } from "../boards/boards.ts";
import { UserError } from "../formats/errors.ts";
import { forwardSlashes } from "../host/files.ts";
import { productPath } from "../host/product.ts";
import type { Model } from "../model/load.ts";
import type { BuildFirmwareSettings } from "../settings/build-firmware.ts";
import { cmakeVariables, describeFirmware, imageFiles, writeGenerated } from "./generated-files.ts";
import type { Ingredients } from "./ingredients.ts";
import { CXX_FLAGS, compileFlagsFor } from "./own-firmware.ts";
import { type FirmwarePlan, planProjectModels } from "./plan.ts";

const TARGET = "et_cm33::model";
const NPU_TARGET = "et_cm33::npu";

/** `buildFiles` is the text of the project's CMake files. */
export function linksModelApi(buildFiles: string): boolean {
  return buildFiles.includes(TARGET);
}

/** For firmware/runner/model/project-target.cmake, whose NPU target is empty without them. */
function npuVariables(
  { board, options }: FirmwarePlan,
  { sdk, neutron }: Ingredients,
): Record<string, string | undefined> {
  const script = boardPath(board, "npu.cmake");
  if (script === undefined || sdk?.kind !== "mcuxsdk")
    throw new UserError(
      `${NPU_TARGET} needs a built-in board's port, and NXP's SDK as setup-sdk lays it out, not the packaged one. Define board_npu_init in the project instead.`,
    );
  return {
    ET_CM33_NPU_SCRIPT: forwardSlashes(script),
    ET_CM33_NPU_MHZ: options.clock?.npuMhz?.toString(),
    ET_CM33_SDK: forwardSlashes(sdk.root),
    NEUTRON_LIB_DIR: neutron && forwardSlashes(neutron.folder),
  };
}

/** Writes the package, and returns the cache variables by which the project finds it. */
export function provideModelApi(
  settings: BuildFirmwareSettings,
  { models, workFolder, ...ingredients }: Ingredients & { models: readonly Model[]; workFolder: string },
  buildFiles: string,
): Record<string, string> {
  if (models.length === 0) throw new UserError(`The project links ${TARGET}. Give it a "model".`);
  const plan = planProjectModels(settings, requireBoard(settings.board), models);
  const generated = forwardSlashes(path.join(workFolder, "generated"));
  const variables = cmakeVariables({
    ET_CM33_GENERATED: generated,
    ET_CM33_NPU: plan.usesNpu ? "1" : "0",
    ...(plan.usesNpu && buildFiles.includes(NPU_TARGET) && npuVariables(plan, ingredients)),
    ET_CM33_MODEL_FLAGS: compileFlagsFor(plan),
    ET_CM33_CXX_FLAGS: CXX_FLAGS,
  });
  const target = forwardSlashes(productPath("firmware", "runner", "model", "project-target.cmake"));
  writeGenerated(generated, {
    ...imageFiles(plan, describeFirmware(plan, ingredients)),
    "et_cm33-config.cmake": `${variables}include([==[${target}]==])\n`,
  });
  return { et_cm33_DIR: generated };
}
