// Our runner, linked from the libraries of an app or a project. It checks their models on a route that cannot call into them.
import fs from "node:fs";
import path from "node:path";
import { DESCRIPTOR_SECTION, parseDescriptor } from "../formats/descriptor.ts";
import { FirmwareError, UserError } from "../formats/errors.ts";
import { readElf } from "../host/elf-file.ts";
import { log } from "../host/log.ts";
import type { Model } from "../model/load.ts";
import type { BuildFirmwareSettings } from "../settings/build-firmware.ts";
import type { VerdictSettings } from "../settings/run.ts";
import { buildFirmware, type BuiltFirmware } from "./build.ts";
import { firmwareOutputs, standInFile } from "./output-files.ts";

type Settings = BuildFirmwareSettings &
  Partial<Pick<VerdictSettings, "input" | "expectedOutput" | "testSet">>;

/** The settings, less what describes the user's own code. The areas stay, as the board reserves those. */
function forRunner(settings: Settings): BuildFirmwareSettings {
  const kept = Object.entries(settings.layout).filter(
    ([part, { kind }]) => part !== "stack" && part !== "heap" && !(part === "mailbox" && kind === "none"),
  );
  return {
    ...settings,
    ...(settings.project !== undefined && { preset: undefined, firmwareFlags: [] }),
    app: undefined,
    project: undefined,
    layout: Object.fromEntries(kept),
  };
}

function isChecked({ input = [], expectedOutput = [], testSet }: Settings, model: Model): boolean {
  return (
    input.length + expectedOutput.length > 0 || (testSet ?? model.reference ?? model.testSet) !== undefined
  );
}

async function link(
  settings: Settings,
  firmware: BuiltFirmware,
  groups: (readonly Model[])[],
): Promise<void> {
  const { toolchain, executorch, sdk, folder } = firmware;
  const provided = { toolchain, executorch, sdk: sdk?.kind === "packaged" ? undefined : sdk };
  for (const [index, models] of groups.entries()) {
    const outputDir = path.join(folder, `.runner-${index + 1}`);
    const { elf } = await buildFirmware({ ...forRunner(settings), outputDir }, { ...provided, models });
    for (const model of models) firmwareOutputs(settings).write(standInFile(model), fs.readFileSync(elf));
  }
}

/** Puts one for each model beside the firmware. Where it cannot, the run says what that leaves unchecked. */
export async function publishStandIns(settings: Settings, firmware: BuiltFirmware): Promise<void> {
  const { models } = firmware;
  // Only the user's own code has the kernels of custom operators.
  if (settings.customOperators.length > 0 || !models.some((model) => isChecked(settings, model))) return;
  const elf = readElf(firmware.elf);
  const section = elf.section(DESCRIPTOR_SECTION);
  const descriptor = section && parseDescriptor(elf.sectionBytes(section));
  if (!descriptor?.models) return;
  const isEmbedded = descriptor.layout.model?.kind === "embedded";
  log.info("Linking our runner too, which checks the models where the host cannot call into the firmware.");
  try {
    await link(settings, firmware, isEmbedded ? models.map((model) => [model]) : [models]);
  } catch (error) {
    if (!(error instanceof FirmwareError || error instanceof UserError)) throw error;
    log.warning(
      `Only the i.MX 93's emulator can check the models, as our runner does not build. ${error.message}`,
    );
  }
}
