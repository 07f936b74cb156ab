import { buildFirmware, type BuiltFirmware } from "../firmware/build.ts";
import type { Provided } from "../firmware/ingredients.ts";
import { publishStandIns } from "../firmware/stand-ins.ts";
import type { JobReport } from "../formats/job-report.ts";
import { displayPath } from "../host/files.ts";
import { loadModel } from "../model/load.ts";
import { requireModelFigures, requireTestSets } from "../report/foresight.ts";
import type { AllSettings } from "../settings/all.ts";
import type { Stages } from "./stages.ts";

/** Work that starts early is awaited later, or never if something else fails first. */
function inBackground<Value>(work: Promise<Value>): Promise<Value> {
  work.catch(() => undefined);
  return work;
}

/** Exports the model while the toolchain, the SDK and ExecuTorch's source arrive. */
async function exportAlongside(
  settings: AllSettings,
  provided: Provided,
): Promise<JobReport & { detail: string }> {
  const given = settings.model.map((file) => loadModel(file));
  const [{ exportAll, reportAll }, { provideExecutorchSource }, { provideBoardSdk }, { findToolchain }] =
    await Promise.all([
      import("../model/export-all.ts"),
      import("../executorch/source.ts"),
      import("../sdk/board-sdk.ts"),
      import("../toolchain/setup.ts"),
    ]);
  provided.toolchain = inBackground(findToolchain(settings));
  provided.sdk = inBackground(provideBoardSdk(settings));
  if (settings.executorchPackage === undefined)
    provided.source = inBackground(provideExecutorchSource(settings));
  const exported = await exportAll(settings, provided.source);
  provided.models = [...given, ...exported.map(({ model }) => model)];
  return { ...reportAll(exported), detail: exported.map(({ model }) => displayPath(model.path)).join(", ") };
}

/** The Export and Build stages. Undefined when one of them failed. */
export async function exportAndBuild(
  settings: AllSettings,
  stages: Stages,
): Promise<BuiltFirmware | undefined> {
  const provided: Provided = {};
  if (
    settings.script.length > 0 &&
    !(await stages.attempt("Export", () => exportAlongside(settings, provided)))
  ) {
    return undefined;
  }
  const built = await stages.attempt("Build", async () => {
    const models = (await provided.models) ?? settings.model.map((file) => loadModel(file));
    requireModelFigures(settings, models);
    if (settings.run) requireTestSets(settings, models);
    const firmware = await buildFirmware(settings, { ...provided, models });
    await publishStandIns(settings, firmware);
    return { firmware, document: firmware.record, text: "", detail: displayPath(firmware.elf) };
  });
  return built?.firmware;
}
