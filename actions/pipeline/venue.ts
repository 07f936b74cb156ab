// Where the pipeline runs a firmware: on a board if one is attached, and else on whatever can stand in for it.
import type { Board } from "../boards/boards.ts";
import type { BuiltFirmware } from "../firmware/build.ts";
import { UserError } from "../formats/errors.ts";
import type { Model } from "../model/load.ts";
import { A_BOARD } from "../report/deferrals.ts";
import { loadStimuli } from "../run/stimuli/load.ts";
import type { AllSettings } from "../settings/all.ts";
import type { Via } from "../settings/routes.ts";
import { isAttached } from "../targets/rigs/choose.ts";
import { needsNoNpu } from "../targets/runnable.ts";
import { ROUTE_TABLE } from "../targets/table.ts";
import { buildTwin } from "./twin.ts";

type Settings = AllSettings & { board: Board };

export interface Venue {
  settings: AllSettings;
  firmware: BuiltFirmware;
  /** The board's ELF, when another build runs in its place. */
  standsInFor?: string;
}

/** The whole run is left to another step. */
export interface Postponed {
  why: string;
  to: string;
}

function emulatorOf({ via }: Board): Via | undefined {
  return (via as Via[]).find((each) => ROUTE_TABLE[each].isEmulator);
}

function nowhereToRun({ board }: Settings, cause = ""): UserError {
  return new UserError(
    `Nothing can run this firmware: no ${board.id} board is attached, and it has no emulator. ${cause}Attach one (see docs/guide/hardware.md), or set "run: false" to leave the run to another step.`,
  );
}

/** Only our runner can be linked for QEMU in a board's place. */
export function requireVenue(settings: Settings): void {
  const { board, run, app, project } = settings;
  if (run && (app ?? project) !== undefined && !isAttached(board, settings) && !emulatorOf(board))
    throw nowhereToRun(settings);
  // Their files are refused now, and not after the build.
  if (run) loadStimuli(settings);
}

/** Whether a machine with no board compares these models' outputs. */
export function comparesOutputs(settings: Settings, models: readonly Model[]): boolean {
  const hasExpected = settings.expectedOutput.length > 0 || models.every(({ reference }) => reference);
  const computesNpu = (settings.board.via as Via[]).some((via) => ROUTE_TABLE[via].computesNpu);
  const isRunner = settings.app === undefined && settings.project === undefined && models.length > 0;
  return settings.run && isRunner && hasExpected && (needsNoNpu(models) || computesNpu);
}

export async function findVenue(settings: Settings, firmware: BuiltFirmware): Promise<Venue | Postponed> {
  const { board } = settings;
  if (!settings.run) return { why: '"run" is false.', to: "run-firmware" };
  if (isAttached(board, settings)) return { settings, firmware };
  const via = emulatorOf(board);
  if (via) return { settings: { ...settings, via, rig: undefined }, firmware };
  if (firmware.models.length > 0 && !needsNoNpu(firmware.models))
    return { why: `Only a ${board.id} board has the NPU that the model needs.`, to: A_BOARD };
  const twin = await buildTwin(settings, firmware);
  if (typeof twin !== "object") throw nowhereToRun(settings, twin && `${twin} `);
  return { ...twin, standsInFor: firmware.elf };
}
