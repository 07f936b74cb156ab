import fs from "node:fs";
import path from "node:path";
import { type Board, requireBoard } from "../boards/boards.ts";
import { checkFirmware } from "../checks/check.ts";
import type { BuiltFirmware } from "../firmware/build.ts";
import { withdrawFirmware } from "../firmware/output-files.ts";
import { UserError } from "../formats/errors.ts";
import { reportOfError } from "../host/failure.ts";
import { displayPath } from "../host/files.ts";
import { requirePullRequestCheckout } from "../host/github/checkout.ts";
import { withLock } from "../host/lock.ts";
import { Outputs } from "../host/outputs/outputs.ts";
import { timed } from "../host/progress.ts";
import { type MemoryReport, parseMemoryReport, REPORT_FILE } from "../report/document.ts";
import { checkMemoryAgainstBase } from "../pull-request/baseline.ts";
import type { StoredReport } from "../report/build-report.ts";
import { storeBuildReport } from "../pull-request/store.ts";
import { RESULT_FILES as RUN_FILES } from "../report/run/publish.ts";
import { uncheckedLimits } from "../run/limits.ts";
import type { AllSettings } from "../settings/all.ts";
import { outputFolder } from "../settings/output-folder.ts";
import { keepingBaseline } from "./baseline-file.ts";
import { exportAndBuild } from "./build.ts";
import { missingOutputs, type PipelineRun, runStage } from "./run.ts";
import { type StageOutcome, Stages } from "./stages.ts";

type Settings = AllSettings & { board: Board };

export interface PipelineResult {
  verdict: StoredReport["verdict"];
  board: Board;
  folder: string;
  stages: StageOutcome[];
  firmware?: BuiltFirmware;
  memory?: MemoryReport;
  /** Absent when nothing ran. */
  run?: PipelineRun;
  /** The inputs that asked for a check which nothing made. */
  notChecked: string[];
}

/** An earlier run's results must not be uploaded as this one's. */
const RESULT_FILES = [REPORT_FILE, "memory.html", "checks.json", ...Object.values(RUN_FILES)];

async function measure(
  settings: Settings,
  { map, elf, models }: BuiltFirmware,
  run: PipelineRun | undefined,
  stages: Stages,
): Promise<MemoryReport | undefined> {
  if (map === undefined && settings.budget.length === 0) {
    stages.skip("Memory", "The project's link leaves no map.");
    return undefined;
  }
  const report = await stages.attempt("Memory", () => {
    if (map === undefined)
      throw new UserError(
        "Budgets need a linker map, and the project leaves none. Link with -Wl,-Map=<file>.",
      );
    return timed("Memory check", () =>
      checkMemoryAgainstBase(settings, { map, elf, models, runs: run?.runs }),
    );
  });
  return report?.document;
}

/** A link that overflows fails the build, and still leaves a report. */
function overflowReport(folder: string): MemoryReport | undefined {
  const file = path.join(folder, REPORT_FILE);
  return fs.existsSync(file) ? parseMemoryReport(fs.readFileSync(file), file) : undefined;
}

async function checkAndRun(
  settings: Settings,
  firmware: BuiltFirmware,
  stages: Stages,
): Promise<PipelineRun | undefined> {
  const job = { elf: firmware.elf, models: firmware.models };
  const checks = await stages.attempt("Checks", () =>
    timed("Firmware checks", () => checkFirmware(settings, job)),
  );
  if (!checks || checks.failure) {
    stages.skip("Run", "Nothing ran. The checks did not pass.");
    return undefined;
  }
  const run = await runStage(settings, firmware, stages);
  if (settings.requireOutputs && !run?.outputsChecked && !stages.hasFailed("Run"))
    stages.record("Outputs", reportOfError(missingOutputs(run)));
  return run;
}

/** The order of the build: export, build, checks, run, and then the budgets, some of which limit what the run measured. */
async function runStages(settings: Settings, folder: string): Promise<PipelineResult> {
  const stages = new Stages();
  await withdrawFirmware(settings);
  new Outputs(folder).remove(...RESULT_FILES);

  const firmware = await exportAndBuild(settings, stages);
  const run = firmware && (await checkAndRun(settings, firmware, stages));
  const memory = firmware ? await measure(settings, firmware, run, stages) : overflowReport(folder);

  const failed = stages.outcomes
    .map(({ verdict }) => verdict)
    .find((verdict) => verdict === "fail" || verdict === "error");
  const verdict = failed ?? (run?.verdict === "flashed" ? "flashed" : "pass");
  const notChecked = run?.notChecked ?? uncheckedLimits(settings, false, false);
  await storeBuildReport(settings, {
    verdict,
    run: run && { on: run.ranOn, emulated: run.emulated, outputsChecked: run.outputsChecked },
    notChecked,
    warnings: firmware?.models.flatMap(({ sidecar }) => sidecar?.warnings ?? []),
    memory,
    stages: stages.outcomes.map(({ name, verdict, detail }) => ({ name, verdict, detail })),
  });
  return {
    verdict,
    board: settings.board,
    folder,
    stages: stages.outcomes,
    firmware,
    memory,
    run,
    notChecked,
  };
}

export async function runPipeline(given: AllSettings): Promise<PipelineResult> {
  const board = requireBoard(given.board);
  await requirePullRequestCheckout();
  // Unlike a step on its own, the pipeline never takes whichever compiler is on PATH.
  const settings = { ...given, board, toolchain: given.toolchain ?? board.toolchain };
  const folder = outputFolder(settings);
  // Another pipeline must not replace the firmware between this one's stages.
  return withLock(path.join(folder, ".pipeline"), displayPath(folder), () =>
    keepingBaseline(settings, (baseline) => runStages({ ...settings, baseline }, folder)),
  );
}
