// Builds of our runner that check a model where the firmware itself cannot.
import path from "node:path";
import { allBoards } from "../boards/boards.ts";
import { buildFirmware, type BuiltFirmware } from "../firmware/build.ts";
import { FirmwareError, UserError } from "../formats/errors.ts";
import { findOnPath } from "../host/process.ts";
import { installCommand } from "../host/system-tools.ts";
import { isRealBoard } from "../targets/table.ts";
import { needsNoNpu } from "../targets/runnable.ts";
import type { AllSettings } from "../settings/all.ts";
import { firmwareSettings } from "../settings/firmware.ts";
import type { Inputs } from "../settings/input.ts";
import { patchingSettings } from "../settings/patching.ts";
import { rigSettings } from "../settings/run.ts";

export interface Twin {
  /** For running it. */
  settings: AllSettings;
  firmware: BuiltFirmware;
}

/** The settings, less what describes the real board: its layout, SDK and wiring. */
function forEmulator(settings: AllSettings): AllSettings {
  const { layout, preset } = firmwareSettings;
  const ofTheBoard: Inputs = { layout, preset, ...patchingSettings, ...rigSettings };
  return {
    ...settings,
    ...Object.fromEntries(Object.entries(ofTheBoard).map(([key, input]) => [key, input.fallback])),
    board: allBoards().find((board) => !isRealBoard(board)),
    sdk: undefined,
  };
}

/** Links the same runner, libraries and models for QEMU. Returns a sentence when that cannot be done here. */
export async function buildTwin(
  given: AllSettings,
  firmware: BuiltFirmware,
): Promise<Twin | string | undefined> {
  if (!given.run || given.app !== undefined || given.project !== undefined || !needsNoNpu(firmware.models))
    return undefined;
  if (findOnPath("qemu-system-arm") === undefined)
    return `The model could run on QEMU: ${installCommand("qemu-system-arm")}`;
  const settings = { ...forEmulator(given), outputDir: firmware.folder };
  const { toolchain, executorch, models } = firmware;
  try {
    const outputDir = path.join(firmware.folder, ".emulated");
    return {
      settings,
      firmware: await buildFirmware({ ...settings, outputDir }, { toolchain, executorch, models }),
    };
  } catch (error) {
    // The board may have more memory than the emulator.
    if (!(error instanceof FirmwareError || error instanceof UserError)) throw error;
    return `It does not build for QEMU: ${error.message}`;
  }
}
