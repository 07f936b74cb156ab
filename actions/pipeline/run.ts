// The Run stage.
import type { Board } from "../boards/boards.ts";
import type { BuiltFirmware } from "../firmware/build.ts";
import { FirmwareError } from "../formats/errors.ts";
import { timed } from "../host/progress.ts";
import { A_BOARD, type Deferrals, deferralsAfter, runLeftTo } from "../report/deferrals.ts";
import type { RunDocument } from "../report/run/document.ts";
import { type Deferred, failureOf } from "../report/verdict.ts";
import { givenExpectations } from "../run/expectations.ts";
import type { AllSettings } from "../settings/all.ts";
import { isRealBoard } from "../targets/table.ts";
import type { Stages } from "./stages.ts";
import { findVenue, type Postponed, type Venue } from "./venue.ts";

type Settings = AllSettings & { board: Board };

export interface PipelineRun extends RunDocument {
  /** A board's id, with `-emulated` when an emulator ran that board's own ELF. */
  ranOn: string;
}

export interface RunStage {
  /** Absent when nothing ran to its end. Its verdict is that before any limit. */
  run?: PipelineRun;
  /** For the limits on what was not measured. */
  deferrals: Deferrals;
  /** The expectations that were left to another step. */
  deferred: Deferred[];
}

/** After a failure, what is missing adds nothing to it. */
export const CUT_SHORT: RunStage = { deferrals: runLeftTo("a run that passes"), deferred: [] };

function describeRun(run: RunDocument, board: Board, { standsInFor }: Venue): string {
  const compared = run.outputsChecked ? "The outputs match the reference." : "No outputs were compared.";
  const place = standsInFor
    ? `On a QEMU build of the runner, as no ${board.id} board is attached.`
    : run.emulated && isRealBoard(board) && `On an emulated ${board.id}.`;
  const result = run.verdict === "flashed" ? "Loaded, with nothing to judge it by." : compared;
  const standIn =
    run.runs.some(({ inRunner }) => inRunner) &&
    "The models ran in our runner, linked from the same libraries.";
  return [place, result, standIn].filter(Boolean).join(" ");
}

function postpone(settings: Settings, { why, to }: Postponed, stages: Stages): RunStage {
  stages.skip("Run", `Nothing ran to its end. ${why}`);
  const expectations = givenExpectations(settings);
  const deferred = (expectations.length > 0 ? expectations : ["the run"]).map((what) => ({ what, to }));
  // No board counts instructions.
  return { deferrals: { ...runLeftTo(to), ...(to === A_BOARD && { emulator: undefined }) }, deferred };
}

export async function runStage(settings: Settings, built: BuiltFirmware, stages: Stages): Promise<RunStage> {
  const venue = await findVenue(settings, built);
  if ("why" in venue) return postpone(settings, venue, stages);
  const { board } = settings;
  const { firmware, standsInFor } = venue;
  const { runFirmware } = await import("../run/run.ts");
  const { elf, models, toolchain } = firmware;
  const request = { elf, models, toolchain, standsInFor, isStage: true };
  const {
    measured: run,
    stoppedAtNpu,
    ...report
  } = await timed("Run", () => runFirmware(venue.settings, request));
  if (stoppedAtNpu) return postpone(settings, { why: run.message, to: A_BOARD }, stages);
  stages.record(
    "Run",
    { ...report, failure: failureOf(run.verdict, run.message) },
    describeRun(run, board, venue),
  );
  const isBoardEmulated = run.emulated && !standsInFor && isRealBoard(board);
  const ranOn = isBoardEmulated ? `${board.id}-emulated` : (run.board ?? board.id);
  return { run: { ...run, ranOn }, deferrals: deferralsAfter(run), deferred: [] };
}

export function missingOutputs(run: PipelineRun | undefined): FirmwareError {
  const cause = run
    ? 'a model has no reference outputs. Export it with export-model, or give "expected-output"'
    : "nothing ran. The Run stage says why";
  return new FirmwareError(`"require-outputs" is set, and no outputs were compared: ${cause}.`);
}
