import path from "node:path";
import { boardDataFiles } from "../boards/boards.ts";
import type { Component } from "../firmware/build-record.ts";
import { FirmwareError, UserError } from "../formats/errors.ts";
import type { JobReport } from "../formats/job-report.ts";
import { formatRoundedBytes } from "../formats/units.ts";
import { writeZip } from "../formats/zip.ts";
import { displayPath, withScratchFolder } from "../host/files.ts";
import { headCommit } from "../host/github/checkout.ts";
import { runContext } from "../host/github/context.ts";
import { sha256 } from "../host/hash.ts";
import { log } from "../host/log.ts";
import { Outputs } from "../host/outputs/outputs.ts";
import { productVersion } from "../host/product.ts";
import { checkMemory } from "../report/check.ts";
import { PAGE_FILE } from "../report/publish.ts";
import { type MemoryReport, REPORT_FILE } from "../report/document.ts";
import { deferralsAfter, evidenceOf, runLeftTo } from "../report/deferrals.ts";
import { deferredIn } from "../report/queries.ts";
import { subjectOf } from "../report/subject.ts";
import { readElf } from "../host/elf-file.ts";
import type { LimitSettings } from "../settings/limits.ts";
import { loadModel, type Model } from "../model/load.ts";
import { buildName, shortCommit } from "../pull-request/names.ts";
import { limitsChange } from "../settings/budgets.ts";
import type { MemorySettings } from "../settings/memory.ts";
import { outputFolder } from "../settings/output-folder.ts";
import { BOARD_FOLDER, parseBundle, readBundle } from "./bundle.ts";
import { CHECKSUMS_FILE, checksumsOf } from "./checksums.ts";
import { Contents } from "./contents.ts";
import { deployFiles } from "./deploy.ts";
import { earlierFindings, type Findings } from "./evidence.ts";
import { findFirmware, type FirmwareFiles, type FirmwareSource } from "./firmware-files.ts";
import { type Manifest, MANIFEST_FILE, MANIFEST_VERSION } from "./manifest.ts";
import { bundleName, bundleNotes, describeTests } from "./notes.ts";
import { NOTICES_FILE, noticesOf } from "./notices.ts";
import { SBOM_FILE, sbomOf } from "./sbom.ts";

export interface PackageSettings
  extends
    FirmwareSource,
    Omit<MemorySettings, keyof FirmwareSource | "baseline">,
    Pick<LimitSettings, "typedLimits"> {
  name?: string;
  version?: string;
  reportName?: string[];
  executorchDir?: string;
  include: string[];
  previous?: string;
  bundleDir?: string;
}

export interface Packaged {
  bundle: string;
  sha256: string;
  notes: string;
  manifest: Manifest;
}

/** Measured afresh, since a report in the folder may be of another build or hold a pull request's growth. */
function addReport(
  contents: Contents,
  settings: PackageSettings,
  { board, elf, map }: FirmwareFiles,
  models: readonly Model[],
  { run, passedPipeline }: Findings,
): Promise<MemoryReport> {
  // Growth is for pull requests to decide.
  const budget = settings.budget.filter((each) => !limitsChange(each));
  const evidence = evidenceOf(run);
  const later = evidence ? {} : runLeftTo("run-firmware");
  const deferrals = { ...(passedPipeline && later), ...(run && evidence && deferralsAfter(run)) };
  return withScratchFolder(async (outputDir) => {
    const { document, failure, summary } = await checkMemory(
      { ...settings, board, budget, outputDir, baseline: undefined },
      { map, elf, models, run: evidence, deferrals, sharedDeferrals: later },
    );
    const refusal = `${failure?.message ?? ""}\nNo bundle was made.`;
    if (failure)
      throw failure.exitCode === 1 ? new FirmwareError(refusal, { summary }) : new UserError(refusal);
    for (const name of map ? [REPORT_FILE, PAGE_FILE] : []) contents.addFile(path.join(outputDir, name));
    return document;
  });
}

function testedBy({ run }: Findings, report: MemoryReport): Manifest["tested"] {
  const { via = "", emulated = false, outputsChecked = false } = run ?? {};
  const inRunner = run?.runs.find((each) => each.inRunner)?.inRunner;
  const ran =
    run?.verdict === "pass" ? { board: run.board ?? "", via, emulated, outputsChecked, inRunner } : undefined;
  return { run: ran, deferred: deferredIn(report) };
}

/** All that is known of a firmware that something else built. */
function linkedLibraries(memory: MemoryReport | undefined): Component[] {
  const names = new Set(memory?.items.map(({ library }) => library).filter(Boolean));
  return [...names].sort().map((name) => ({ name, licenseFiles: [] }));
}

/** The same firmware gives the same bytes: a bundle holds no time, and no path of its own making. */
export async function packageFirmware(settings: PackageSettings): Promise<JobReport<Packaged>> {
  const firmware = findFirmware(settings);
  const { board, elf, bin, hex, map, built } = firmware;
  const previous = settings.previous === undefined ? undefined : readBundle(settings.previous);
  const loaded = firmware.models.map((file) => loadModel(file));
  const folders = [path.dirname(elf), outputFolder({ ...settings, board })];
  const findings = earlierFindings(folders, subjectOf(readElf(elf), loaded), built?.record.buildId);
  if (!map)
    log.warning(
      `The bundle has no memory report, as ${displayPath(elf)} has no linker map beside it. Set "map".`,
    );

  const contents = new Contents();
  const report = await addReport(contents, settings, firmware, loaded, findings);
  const memory = map === undefined ? undefined : report;
  const models: string[] = [];
  for (const model of firmware.models) models.push(await contents.addModel(model));
  const context = runContext();
  const commit = (await headCommit()) ?? context?.sha;
  const manifest: Manifest = {
    schemaVersion: MANIFEST_VERSION,
    name: settings.name ?? path.parse(elf).name,
    version: settings.version ?? context?.tag ?? (commit ? shortCommit(commit) : "unversioned"),
    variant: buildName({ ...settings, board }),
    board: board?.id,
    source: { repository: context?.repositoryUrl, commit },
    packagedBy: `et-cm33 ${productVersion()}`,
    files: {
      elf: contents.addFile(elf),
      bin: bin && contents.addFile(bin),
      hex: hex && contents.addFile(hex),
      map: map && contents.addFile(map),
      memory: memory && REPORT_FILE,
      models,
    },
    tested: testedBy(findings, report),
    build: built?.record,
  };
  const components = built ? contents.addLicences(built) : linkedLibraries(memory);
  for (const [name, content] of board ? boardDataFiles(board) : [])
    contents.add(`${BOARD_FOLDER}/${board?.id ?? ""}/${name}`, content);
  for (const [name, text] of deployFiles(firmware, manifest.files)) contents.add(name, text);
  if (settings.executorchDir) contents.addFolder(settings.executorchDir, "executorch");
  for (const extra of settings.include) contents.include(extra);
  contents.add(NOTICES_FILE, noticesOf(components));
  contents.addJson(SBOM_FILE, sbomOf(manifest, components, contents.files));
  contents.addJson(MANIFEST_FILE, manifest);
  contents.add(CHECKSUMS_FILE, checksumsOf(contents.files));

  const name = bundleName(manifest);
  const zip = writeZip(new Map([...contents.files].map(([file, content]) => [`${name}/${file}`, content])));
  // Reading it back proves that it can be opened, within the limits, before anyone relies on it.
  const summary = bundleNotes(parseBundle(zip, `${name}.zip`), previous);
  const inputs = [settings.previous, ...settings.include];
  const [outputs, stem] =
    settings.bundleDir === undefined
      ? [new Outputs(outputFolder({ ...settings, board }), inputs), `bundle/${name}`]
      : [new Outputs(settings.bundleDir, inputs, "bundle-dir"), name];
  outputs.claim(`${stem}.zip`, `${stem}.md`);
  const notes = outputs.write(`${stem}.md`, `${summary}\n`);
  const document = { bundle: outputs.write(`${stem}.zip`, zip), sha256: sha256(zip), notes, manifest };
  return {
    document,
    text: `${displayPath(document.bundle)}: ${contents.files.size} files, ${formatRoundedBytes(zip.length)}\n${describeTests(manifest).join("\n")}\nSHA-256 ${document.sha256}`,
    summary,
  };
}
