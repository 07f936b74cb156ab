import fs from "node:fs";
import path from "node:path";
import { type Board, requireBoard } from "../boards/boards.ts";
import { checkFirmware } from "../checks/check.ts";
import type { BuiltFirmware } from "../firmware/build.ts";
import { withdrawFirmware } from "../firmware/output-files.ts";
import type { JobReport } from "../formats/job-report.ts";
import { readElf } from "../host/elf-file.ts";
import { reportOfError } from "../host/failure.ts";
import { displayPath } from "../host/files.ts";
import { requirePullRequestCheckout } from "../host/github/checkout.ts";
import { withLock } from "../host/lock.ts";
import { Outputs } from "../host/outputs/outputs.ts";
import { timed } from "../host/progress.ts";
import { loadModel } from "../model/load.ts";
import { type MemoryReport, parseMemoryReport, REPORT_FILE } from "../report/document.ts";
import { type BaseSource, checkMemoryAgainstBase } from "../pull-request/baseline.ts";
import { storeBuildReport } from "../pull-request/store.ts";
import { evidenceOf } from "../report/deferrals.ts";
import { requireModelFigures, requireTestSets } from "../report/foresight.ts";
import { verdictOfChecks } from "../report/gate.ts";
import { PAGE_FILE } from "../report/publish.ts";
import { deferredIn } from "../report/queries.ts";
import { describeFailures } from "../report/render/wording.ts";
import { RUN_FILES } from "../report/run/document.ts";
import { CHECKS_FILE, PIPELINE_FILE, subjectOf } from "../report/subject.ts";
import { type Deferred, failureOf, namesOf, type Verdict, worstOf } from "../report/verdict.ts";
import type { AllSettings } from "../settings/all.ts";
import { outputFolder } from "../settings/output-folder.ts";
import { type Invocation, openBase } from "./base-build.ts";
import { keepingBaseline } from "./baseline-file.ts";
import { exportAndBuild } from "./build.ts";
import { CUT_SHORT, missingOutputs, type PipelineRun, runStage, type RunStage } from "./run.ts";
import { type StageOutcome, Stages } from "./stages.ts";
import { requireVenue } from "./venue.ts";

type Settings = AllSettings & { board: Board };

export interface PipelineResult {
  verdict: Verdict;
  board: Board;
  folder: string;
  stages: StageOutcome[];
  firmware?: BuiltFirmware;
  memory?: MemoryReport;
  /** Absent when nothing ran. */
  run?: PipelineRun;
  /** What was asked for and not checked, and the steps that check it. */
  notChecked: string[];
  deferred: Deferred[];
}

/** An earlier run's results must not be uploaded as this one's. */
const RESULT_FILES = [REPORT_FILE, PAGE_FILE, CHECKS_FILE, PIPELINE_FILE, ...Object.values(RUN_FILES)];
const NO_MAP = "The project's link leaves no map, so only figures were measured.";

/** One report, whose checks make two stages. */
async function judge(
  settings: Settings,
  { map, elf, models }: BuiltFirmware,
  { run, deferrals }: RunStage,
  base: BaseSource,
  stages: Stages,
): Promise<MemoryReport | undefined> {
  const job = { map, elf, models, run: evidenceOf(run), deferrals };
  const result = await stages.attempt("Memory", () =>
    timed("Memory check", () => checkMemoryAgainstBase(settings, job, base)),
  );
  if (!result) return undefined;
  const report = result.document;
  const { checks, figureChecks = [], linkErrors } = report;
  const failureIn = (some: typeof checks | typeof figureChecks): JobReport["failure"] =>
    failureOf(verdictOfChecks(some), describeFailures(some, report));
  stages.record(
    "Memory",
    { ...result, failure: linkErrors ? result.failure : failureIn(checks) },
    map ? undefined : NO_MAP,
  );
  if (figureChecks.length > 0)
    stages.record("Figures", { document: {}, text: "", failure: failureIn(figureChecks) });
  return report;
}

/** A link that overflows fails the build, and still leaves a report. */
function overflowReport(folder: string): MemoryReport | undefined {
  const file = path.join(folder, REPORT_FILE);
  return fs.existsSync(file) ? parseMemoryReport(fs.readFileSync(file), file) : undefined;
}

async function checkAndRun(settings: Settings, firmware: BuiltFirmware, stages: Stages): Promise<RunStage> {
  const job = { elf: firmware.elf, models: firmware.models };
  const checks = await stages.attempt("Checks", () =>
    timed("Firmware checks", () => checkFirmware(settings, job)),
  );
  if (!checks || checks.failure) {
    stages.skip("Run", "Nothing ran. The checks did not pass.");
    return CUT_SHORT;
  }
  const stage = await runStage(settings, firmware, stages).catch((error: unknown) => {
    stages.record("Run", reportOfError(error));
    return CUT_SHORT;
  });
  if (settings.requireOutputs && !stage.run?.outputsChecked && !stages.hasFailed("Run"))
    stages.record("Outputs", reportOfError(missingOutputs(stage.run)));
  return stage;
}

/** A model that is still to be exported is judged once it exists. */
function canBeJudged(settings: Settings, stages: Stages): boolean {
  try {
    requireVenue(settings);
    if (settings.script.length > 0) return true;
    const models = settings.model.map((file) => loadModel(file));
    requireModelFigures(settings, models);
    if (settings.run) requireTestSets(settings, models);
    return true;
  } catch (error) {
    stages.record("Settings", reportOfError(error));
    return false;
  }
}

/** The order of the build: export, build, checks, run, and then the budgets, some of which limit what the run measured. */
async function runStages(
  settings: Settings,
  folder: string,
  invocation?: Invocation,
): Promise<PipelineResult> {
  const stages = new Stages();
  await withdrawFirmware(settings);
  new Outputs(folder).remove(...RESULT_FILES);
  const base = await openBase(settings, invocation);

  const firmware = canBeJudged(settings, stages) ? await exportAndBuild(settings, stages) : undefined;
  const stage = firmware ? await checkAndRun(settings, firmware, stages) : CUT_SHORT;
  const { run } = stage;
  const memory = firmware ? await judge(settings, firmware, stage, base, stages) : overflowReport(folder);

  const verdict = worstOf([...stages.outcomes.map((each) => each.verdict), run?.verdict ?? "pass"]);
  const deferred = [...(memory ? deferredIn(memory) : []), ...stage.deferred];
  const notChecked = [
    ...new Set([...namesOf(deferred), ...(run?.runs.flatMap((each) => each.notChecked ?? []) ?? [])]),
  ];
  if (firmware) {
    const record = {
      schemaVersion: 1,
      verdict,
      judged: subjectOf(readElf(firmware.elf), firmware.models),
      deferred,
    };
    new Outputs(folder).write(PIPELINE_FILE, `${JSON.stringify(record, null, 2)}\n`);
  }
  await storeBuildReport(
    settings,
    {
      verdict,
      run: run && { on: run.ranOn, emulated: run.emulated, outputsChecked: run.outputsChecked },
      notChecked,
      deferred,
      warnings: firmware?.models.flatMap(({ sidecar }) => sidecar?.warnings ?? []),
      memory,
      stages: stages.outcomes.map(({ name, verdict, detail }) => ({ name, verdict, detail })),
    },
    { ...firmware, board: settings.board },
  );
  return {
    verdict,
    board: settings.board,
    folder,
    stages: stages.outcomes,
    firmware,
    memory,
    run,
    notChecked,
    deferred,
  };
}

export async function runPipeline(given: AllSettings, invocation?: Invocation): Promise<PipelineResult> {
  const board = requireBoard(given.board);
  await requirePullRequestCheckout();
  // Unlike a step on its own, the pipeline never takes whichever compiler is on PATH.
  const settings = { ...given, board, toolchain: given.toolchain ?? board.toolchain };
  const folder = outputFolder(settings);
  // Another pipeline must not replace the firmware between this one's stages.
  return withLock(path.join(folder, ".pipeline"), displayPath(folder), () =>
    keepingBaseline(settings, (baseline) => runStages({ ...settings, baseline }, folder, invocation)),
  );
}
