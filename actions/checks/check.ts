import path from "node:path";
import { type Board, knownBoard } from "../boards/boards.ts";
import { DESCRIPTOR_SECTION, parseDescriptor } from "../formats/descriptor.ts";
import type { JobReport } from "../formats/job-report.ts";
import { readElf } from "../host/elf-file.ts";
import { log } from "../host/log.ts";
import { Outputs } from "../host/outputs/outputs.ts";
import { loadModel, type Model } from "../model/load.ts";
import { CHECKS_FILE, subjectOf } from "../report/subject.ts";
import { verdictOfFailure } from "../report/verdict.ts";
import type { ChecksSettings } from "../settings/checks.ts";
import { outputFolder } from "../settings/output-folder.ts";
import { readBoardRules } from "../boards/board-rules.ts";
import { checkFlashConfig, checkLoadedIntoRam, checkVectorTable } from "./boot.ts";
import { checkDimOrders } from "./dim-order.ts";
import { checkEmbeddedModels, findEmbeddedPrograms } from "./embedded-models.ts";
import { checkInitialisedData } from "./initialised-data.ts";
import { checkInterfaces } from "./interfaces.ts";
import { checkLayout } from "./layout.ts";
import { checkConstantLayout, checkExporter, checkExternalWeights } from "./model-format.ts";
import { checkNeutronVersion, checkNpu } from "./npu.ts";
import { notChecked, type CheckResult } from "./result.ts";
import { checkPools } from "./pools.ts";
import { checkCpu, checkFloatAbi } from "./processor.ts";
import { checkDelegates, checkOperators } from "./registration.ts";
import { type ChecksDocument, reportChecks, sortResults } from "./report.ts";
import { checkResourceTable } from "./resource-table.ts";
import { checkSegments } from "./segments.ts";
import type { Subject } from "./subject.ts";

const CHECKS: ((subject: Subject) => CheckResult[])[] = [
  checkCpu,
  checkFloatAbi,
  checkSegments,
  checkVectorTable,
  checkInitialisedData,
  checkResourceTable,
  checkFlashConfig,
  checkLoadedIntoRam,
  checkOperators,
  checkDelegates,
  checkNpu,
  checkNeutronVersion,
  checkExporter,
  checkPools,
  checkLayout,
  checkEmbeddedModels,
  checkInterfaces,
  checkExternalWeights,
  checkConstantLayout,
  checkDimOrders,
];

/** Says whether an ELF will load on the board and can run the models, and writes checks.json. */
export function checkFirmware(
  settings: ChecksSettings & { board?: Board; outputDir?: string },
  files: { elf: string; models: readonly (string | Model)[] },
): JobReport<ChecksDocument> {
  const elf = readElf(files.elf);
  const models = files.models.map((model) => (typeof model === "string" ? loadModel(model) : model));
  const section = elf.section(DESCRIPTOR_SECTION);
  const descriptor = section && parseDescriptor(elf.sectionBytes(section));
  const board = settings.board ?? (descriptor && knownBoard(descriptor.board));
  if (!board) log.warning('No "board" was given, so nothing shows that this firmware will load.');
  const subject: Subject = {
    elf,
    runner: descriptor?.program === "runner" || descriptor?.models ? descriptor : undefined,
    layout: descriptor?.layout,
    target: board && { board, rules: readBoardRules(board) },
    models,
    embedded: findEmbeddedPrograms(elf, models),
  };
  const results = CHECKS.flatMap((check) => check(subject));
  if (models.length === 0 && (subject.runner || descriptor?.program !== "app"))
    results.push(
      notChecked("operator-missing", 'No "model" was given, so nothing that depends on one was checked.'),
    );

  const document = { board: board?.id, ...sortResults(results, settings.waive) };
  for (const id of settings.waive.filter((waived) => document.passed.includes(waived)))
    log.notice(`The check ${id} passes, so its waiver can go.`);
  const inputs = [files.elf, ...models.map((model) => model.path)];
  const report = reportChecks(document, `${path.basename(files.elf)}${board ? ` for ${board.id}` : ""}`);
  const ruling = { verdict: verdictOfFailure(report.failure), judged: subjectOf(elf, models) };
  new Outputs(outputFolder({ ...settings, board }), inputs).write(
    CHECKS_FILE,
    `${JSON.stringify({ schemaVersion: 1, ...document, ...ruling }, null, 2)}\n`,
  );
  return report;
}
