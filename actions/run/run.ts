import path from "node:path";
import type { Board } from "../boards/boards.ts";
import type { Descriptor } from "../formats/descriptor.ts";
import { FirmwareError, UserError } from "../formats/errors.ts";
import type { JobReport } from "../formats/job-report.ts";
import { readElf } from "../host/elf-file.ts";
import { reportOfError } from "../host/failure.ts";
import { log } from "../host/log.ts";
import { Outputs } from "../host/outputs/outputs.ts";
import { stopwatch, withProgress } from "../host/progress.ts";
import { loadModel, type Model } from "../model/load.ts";
import type { ChecksSettings } from "../settings/checks.ts";
import type { LayoutRequest } from "../settings/layout.ts";
import { outputFolder } from "../settings/output-folder.ts";
import type { EmulatorSettings } from "../settings/routes.ts";
import type { RigSettings, VerdictSettings } from "../settings/run.ts";
import type { Toolchain } from "../toolchain/toolchain.ts";
import { runWithRetries } from "./attempts.ts";
import { withFreeRig } from "../targets/rigs/board-lock.ts";
import { documentOf, judgeRun } from "../report/run/judge.ts";
import { publishRun } from "../report/run/publish.ts";
import { A_BOARD, runLeftTo } from "../report/deferrals.ts";
import type { MemoryReport } from "../report/document.ts";
import { requireTestSets } from "../report/foresight.ts";
import type { Review } from "../report/judge.ts";
import { subjectOf } from "../report/subject.ts";
import { limitsOnRuns, type LimitSettings } from "../settings/limits.ts";
import {
  type JournalEntry,
  RUN_FILES,
  type RunCase,
  type RunContext,
  type RunDocument,
} from "../report/run/document.ts";
import { candidateRigs } from "../targets/rigs/choose.ts";
import type { Rig } from "../targets/rig.ts";
import { isRealBoard, ROUTE_TABLE } from "../targets/table.ts";
import { descriptorOf, openFirmware, pathOf, type Source } from "./open-firmware.ts";
import { casesOf, FIRMWARE_CASE, uncheckedModels } from "./cases.ts";
import type { Journal } from "../targets/route.ts";
import { printsRecords } from "../formats/descriptor.ts";
import type { Image } from "../targets/start.ts";
import { inBoardSizes } from "./board-sizes.ts";
import { givenExpectations } from "./expectations.ts";
import { errored, failed, type Outcome } from "../report/run/outcome.ts";
import { patternsOf } from "./console/patterns.ts";
import { describePlace, symbolise } from "../targets/symbols.ts";
import { stimuliExpect } from "./stimuli/load.ts";
import { methodOf } from "./workloads/workload.ts";

export type RunSettings = RigSettings &
  VerdictSettings &
  LimitSettings &
  EmulatorSettings &
  ChecksSettings & { board?: Board; outputDir?: string; layout?: LayoutRequest };

export interface RunRequest extends Source {
  /** For its addr2line. */
  toolchain?: Toolchain;
  /** The pipeline has checked the firmware, and will judge what a run does not measure. */
  isStage?: boolean;
  review?: Review;
  /** The board's own ELF, when `elf` is a build for QEMU that runs in its place. Limits hold against its sizes. */
  standsInFor?: string;
}

/** All that is known so far, so that a run which stops early still has a report. */
interface Findings {
  board?: Board;
  context: RunContext;
  runs: RunCase[];
  journal: JournalEntry[];
  models: readonly Model[];
  stoppedAtNpu?: boolean;
  /** An app ran, and nothing here could check its models. */
  hasUncheckedModels?: boolean;
}

export interface RunResult extends JobReport<RunDocument> {
  folder: string;
  /** The run before any limit was applied. */
  measured: RunDocument;
  figures: MemoryReport;
  /** An emulator got as far as an NPU that only a board has. */
  stoppedAtNpu: boolean;
}

interface Venue {
  hasClock: boolean;
  /** Of the board's own firmware, when another build runs in its place. */
  board?: Descriptor;
}

function warningsFor({ descriptor }: Image, rig: Rig, settings: RunSettings): string[] {
  const expects =
    patternsOf(settings).expect.length > 0 || settings.messages.length > 0 || stimuliExpect(settings.stimuli);
  return [
    !printsRecords(descriptor) &&
      !expects &&
      'This is not et-cm33\'s firmware, and nothing is expected of it, so it cannot pass. Give "expect" or "expect-profile".',
    ROUTE_TABLE[rig.via].consoleIsSerial &&
      rig.serialPort === undefined &&
      'There is no "serial-port", so the firmware is flashed and not judged.',
  ].filter((warning) => typeof warning === "string");
}

function requireConsole(rig: Rig, settings: RunSettings): void {
  const [expectation] = givenExpectations(settings);
  if (expectation !== undefined && ROUTE_TABLE[rig.via].consoleIsSerial && rig.serialPort === undefined)
    throw new UserError(
      `"${expectation}" is set, and there is no console to check it on. Give "serial-port".`,
    );
}

function warn(context: RunContext, warnings: string[]): void {
  context.warnings.push(...warnings);
  for (const warning of warnings) log.warning(warning);
}

/** On a board a mistake is a silent hang, or harms Linux. On an emulator the run itself shows it. */
async function checkBeforeLoading(
  settings: RunSettings,
  { elf, models }: { elf: string; models: readonly Model[] },
  context: RunContext,
): Promise<void> {
  const { checkFirmware } = await import("../checks/check.ts");
  const { document, failure } = checkFirmware(settings, { elf, models });
  const warnings = document.findings.filter(({ severity }) => severity === "warning");
  warn(
    context,
    warnings.map(({ id, message, cure }) => `${id}: ${message} ${cure}`),
  );
  if (failure) throw new FirmwareError(`Nothing was written to the board. ${failure.message}`);
}

async function withFaultPlaces(outcome: Outcome, { elf }: Image, toolchain?: Toolchain): Promise<Outcome> {
  if (!outcome.fault) return outcome;
  const fault = await symbolise(elf, outcome.fault, toolchain);
  return { ...outcome, fault, message: [outcome.message, ...fault.map(describePlace)].join("\n") };
}

/** The figures as a board would have them, where an emulator's differ. */
function asOnBoard(
  outcome: Outcome,
  { descriptor }: Image,
  { hasClock, board }: Venue,
  model?: Model,
): Outcome {
  const timed = hasClock ? outcome : { ...outcome, cycles: undefined, inferenceSeconds: undefined };
  if (!board || !descriptor || !outcome.memory) return timed;
  const planned = model ? methodOf(model).plannedBuffers : [];
  return {
    ...timed,
    // The stand-in's clock is not the board's.
    coreMegahertz: board.coreMegahertz,
    memory: inBoardSizes(outcome.memory, { ran: descriptor.layout, board: board.layout }, planned),
  };
}

/** What the export recorded, for the report to show beside the measurements. */
function factsOf(model: Model | undefined): Partial<RunCase> {
  const { npuEstimate, fallbacks } = model?.sidecar ?? {};
  return { modelSha256: model?.sha256, npuEstimate, fallbacks };
}

async function runOnRig(
  rig: Rig,
  { firmware, elf }: { firmware: Image; elf: string },
  models: Model[],
  settings: RunSettings,
  request: RunRequest,
  findings: Findings,
): Promise<void> {
  const { context, runs } = findings;
  const emulated = ROUTE_TABLE[rig.via].isEmulator;
  const board = request.standsInFor === undefined ? undefined : descriptorOf(readElf(request.standsInFor));
  // An emulator's clock says nothing of a board's. A board that is only an emulator has no other.
  const venue = { board, hasClock: !emulated || !(board ?? isRealBoard(rig.board)) };
  Object.assign(context, { via: rig.via, rig: rig.name, emulated });
  requireConsole(rig, settings);
  warn(context, warningsFor(firmware, rig, settings));
  const route = await ROUTE_TABLE[rig.via].open(rig, settings);
  const cases = await casesOf({ firmware, route, settings }, path.dirname(elf), models);
  const unchecked = uncheckedModels({ firmware, route, settings }, cases, models).map(
    ({ name }) => `the outputs of ${name}`,
  );
  findings.hasUncheckedModels = unchecked.length > 0;
  if (request.isStage)
    warn(
      context,
      unchecked.map((what) => `Nothing on this route can check ${what}.`),
    );
  else context.deferred = unchecked.map((what) => ({ what, to: "pipeline" }));
  for (const each of cases) {
    const { name, model, inRunner } = each;
    if (runs.some(({ verdict }) => verdict === "error")) {
      runs.push({ name, seconds: 0, ...errored("Not run, after the error before it.") });
      continue;
    }
    const journal: Journal = (title, text) => {
      if (text.trim() !== "") findings.journal.push({ run: name, title, text });
    };
    const elapsed = stopwatch();
    const { outcome, earlierErrors, stoppedAtNpu } = await withProgress(
      `Running ${name} on ${rig.name}`,
      (setStatus) => {
        const bench = { firmware: each.firmware, route, settings, journal, setStatus };
        return runWithRetries(rig, () => each.run(bench), settings, journal);
      },
    );
    const seconds = Number(elapsed().toFixed(3));
    const placed = await withFaultPlaces(
      asOnBoard(outcome, each.firmware, venue, model),
      each.firmware,
      request.toolchain,
    );
    const isLeftToBoard = stoppedAtNpu === true && request.isStage === true;
    findings.stoppedAtNpu ||= isLeftToBoard;
    runs.push({
      name,
      ...placed,
      ...(isLeftToBoard && { verdict: "flashed" }),
      ...factsOf(model),
      inRunner,
      seconds,
      earlierErrors,
    });
  }
}

async function runAll(settings: RunSettings, request: RunRequest, findings: Findings): Promise<void> {
  const subject = await openFirmware(request, settings);
  const { firmware } = subject;
  const { board, descriptor } = firmware;
  findings.board = board;
  Object.assign(findings.context, {
    board: board.id,
    buildId: descriptor?.buildId,
    npuMegahertz: descriptor?.npu?.megahertz,
  });
  // A run that is cancelled must not leave an earlier one's pass behind.
  outputsOf({ ...settings, board }, request).remove(...Object.values(RUN_FILES));
  const callsNoModel = descriptor?.program === "app" && !descriptor.models;
  const models = callsNoModel
    ? []
    : subject.models.map((model) => (typeof model === "string" ? loadModel(model) : model));
  findings.models = models;
  const shipped = request.standsInFor === undefined ? firmware.elf : readElf(request.standsInFor);
  findings.context.judged = subjectOf(shipped, models);
  if (models.length > 1 && settings.input.length + settings.expectedOutput.length > 0)
    throw new UserError(
      '"input" and "expected-output" describe one model, and there are several. Run each on its own.',
    );
  requireTestSets(settings, models);
  const rigs = candidateRigs(board, settings);
  if (!request.isStage && rigs.some(({ via }) => !ROUTE_TABLE[via].isEmulator))
    await checkBeforeLoading({ ...settings, board }, { elf: subject.elf, models }, findings.context);
  await withFreeRig(rigs, (rig) => runOnRig(rig, subject, models, settings, request, findings));
}

function outputsOf(settings: RunSettings, { elf, bundle, models }: RunRequest): Outputs {
  const files = [...settings.input, ...settings.expectedOutput, ...settings.messages].flatMap((source) =>
    "file" in source ? source.file : "frame" in source ? source.frame : [],
  );
  return new Outputs(outputFolder(settings), [
    elf,
    bundle,
    ...models.map(pathOf),
    ...files,
    settings.testSet,
  ]);
}

/** Runs the firmware with each model in turn, and writes the reports whatever happens. */
export async function runFirmware(settings: RunSettings, request: RunRequest): Promise<RunResult> {
  const findings: Findings = {
    board: settings.board,
    context: { board: settings.board?.id, emulated: false, notChecked: [], warnings: [] },
    runs: [],
    journal: [],
    models: [],
  };
  try {
    await runAll(settings, request, findings);
  } catch (error) {
    const { message, exitCode } = reportOfError(error).failure;
    findings.runs.push({ name: FIRMWARE_CASE, seconds: 0, ...(exitCode === 1 ? failed : errored)(message) });
  }
  const { context, runs, journal, board, models, stoppedAtNpu = false } = findings;
  const measured = documentOf({ ...context, runs });
  const { document, figures } = judgeRun(
    measured,
    models,
    request.isStage ? limitsOnRuns(settings) : settings,
    {
      ...request.review,
      deferrals: stoppedAtNpu ? runLeftTo(A_BOARD) : {},
      sharedDeferrals: {
        link: "check-memory",
        ...(models.length === 0 && { model: "pipeline" }),
        ...(findings.hasUncheckedModels && !request.isStage && { run: "pipeline" }),
      },
    },
  );
  const outputs = outputsOf({ ...settings, board }, request);
  const report = publishRun(document, journal, outputs);
  return { ...report, folder: outputs.folder, measured, figures, stoppedAtNpu };
}
