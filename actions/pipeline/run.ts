// The Run stage: on a board if one is attached, and else on whatever can stand in for it.
import type { Board } from "../boards/boards.ts";
import type { BuiltFirmware } from "../firmware/build.ts";
import { FirmwareError } from "../formats/errors.ts";
import { delegatesOf } from "../formats/pte/program.ts";
import { log } from "../host/log.ts";
import { timed } from "../host/progress.ts";
import type { Model } from "../model/load.ts";
import { type RunDocument } from "../report/run/publish.ts";
import { isAttached } from "../targets/rigs/choose.ts";
import { isRealBoard, ROUTE_TABLE } from "../targets/table.ts";
import { needsNoNpu, whyNotRunnable } from "../targets/runnable.ts";
import { patternsOf } from "../run/console/patterns.ts";
import type { AllSettings } from "../settings/all.ts";
import type { Via } from "../settings/routes.ts";
import type { Stages } from "./stages.ts";
import { buildTwin } from "./twin.ts";

type Settings = AllSettings & { board: Board };

export interface PipelineRun extends RunDocument {
  /** A board's id, with `-emulated` when an emulator ran that board's own ELF. */
  ranOn: string;
}

interface Venue {
  settings: AllSettings;
  firmware: BuiltFirmware;
  /** The board's ELF, when another build runs in its place. */
  standsInFor?: string;
  /** Nobody asked for this emulator, so what it cannot model is no fault of the firmware's. */
  mayFallShort?: boolean;
}

function usesNpu(models: readonly Model[]): boolean {
  return models.some(({ program }) => delegatesOf(program).length > 0);
}

/** The emulator that runs the board's own ELF without being asked. */
async function defaultEmulator(settings: Settings): Promise<Via | undefined> {
  for (const via of settings.board.via as Via[]) {
    if (await ROUTE_TABLE[via].isAvailable?.(settings)) return via;
  }
  return undefined;
}

/** Whether a machine with no board compares these models' outputs. */
export function comparesOutputs(settings: Settings, models: readonly Model[]): boolean {
  const hasExpected = settings.expectedOutput.length > 0 || models.every(({ reference }) => reference);
  const computesNpu = (settings.board.via as Via[]).some((via) => ROUTE_TABLE[via].computesNpu);
  const isRunner = settings.app === undefined && settings.project === undefined && models.length > 0;
  return settings.run && isRunner && hasExpected && (needsNoNpu(models) || computesNpu);
}

/** Where the firmware runs, or why it cannot. */
async function findVenue(settings: Settings, firmware: BuiltFirmware): Promise<Venue | string> {
  const obstacle = whyNotRunnable(settings, firmware.models);
  if (obstacle === undefined) return { settings, firmware };
  if (!settings.run || isAttached(settings.board, settings)) return obstacle;
  const via = await defaultEmulator(settings);
  if (via === undefined) {
    const twin = await buildTwin(settings, firmware);
    return typeof twin === "object" ? { ...twin, standsInFor: firmware.elf } : `${obstacle} ${twin ?? ""}`;
  }
  const { program } = firmware.record;
  if (program === "project" && settings.messages.length === 0 && patternsOf(settings).expect.length === 0)
    return `${obstacle} To run your project on the emulator, say what it prints with "expect" or "expect-profile".`;
  const lacksNpu = usesNpu(firmware.models) && !ROUTE_TABLE[via].computesNpu;
  return {
    settings: { ...settings, via, rig: undefined },
    firmware,
    mayFallShort: program !== "runner" || lacksNpu,
  };
}

function describeRun(run: RunDocument, board: Board, { standsInFor }: Venue): string {
  const compared = run.outputsChecked ? "The outputs match the reference." : "No outputs were compared.";
  const place = standsInFor
    ? `On a QEMU build of the runner, as no ${board.id} board is attached.`
    : run.emulated && isRealBoard(board) && `On an emulated ${board.id}.`;
  const result = run.verdict === "flashed" ? "Loaded, with nothing to judge it by." : compared;
  return place ? `${place} ${result}` : result;
}

/** Undefined when nothing ran to its end. */
export async function runStage(
  settings: Settings,
  built: BuiltFirmware,
  stages: Stages,
): Promise<PipelineRun | undefined> {
  const venue = await findVenue(settings, built);
  if (typeof venue === "string") {
    stages.skip("Run", `Nothing ran. ${venue}`.trimEnd());
    return undefined;
  }
  const { board } = settings;
  const { firmware, standsInFor } = venue;
  const { runFirmware } = await import("../run/run.ts");
  const { elf, models, toolchain } = firmware;
  const request = {
    elf,
    models,
    toolchain,
    checked: true,
    standsInFor,
  };
  const report = await timed("Run", () => runFirmware(venue.settings, request));
  const run = report.document;
  if (venue.mayFallShort && run.verdict === "error" && run.runs.some((each) => each.beyondEmulator)) {
    const detail = `Nothing ran to its end, as the emulator cannot go on. ${run.message}`;
    log.warning(detail);
    stages.skip("Run", detail);
    return undefined;
  }
  stages.record("Run", report, describeRun(run, board, venue));
  const isBoardEmulated = run.emulated && !standsInFor && isRealBoard(board);
  return { ...run, ranOn: isBoardEmulated ? `${board.id}-emulated` : (run.board ?? board.id) };
}

export function missingOutputs(run: PipelineRun | undefined): FirmwareError {
  const cause = run
    ? 'a model has no reference outputs. Export it with export-model, or give "expected-output"'
    : "nothing ran. The Run stage says why";
  return new FirmwareError(`"require-outputs" is set, and no outputs were compared: ${cause}.`);
}
