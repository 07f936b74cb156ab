import fs from "node:fs";
import path from "node:path";
import { requireBoard } from "../boards/boards.ts";
import { type ExecutorchSource, provideExecutorchSource } from "../executorch/source.ts";
import { UserError } from "../formats/errors.ts";
import type { JobReport } from "../formats/job-report.ts";
import { identifyForeignFile } from "../formats/pte/identify.ts";
import { readProgram } from "../formats/pte/read.ts";
import type { Entry } from "../host/cache/store.ts";
import { displayPath, readUserFileHead, withScratchFolder } from "../host/files.ts";
import { sha256, sha256OfFile, sha256OfFolder } from "../host/hash.ts";
import { log, redact } from "../host/log.ts";
import { Outputs } from "../host/outputs/outputs.ts";
import { productPath } from "../host/product.ts";
import { CIFARNET_SCRIPT } from "../settings/scripts.ts";
import type { LimitSettings } from "../settings/limits.ts";
import { outputFolder } from "../settings/output-folder.ts";
import { provideCifarnet } from "./cifarnet.ts";
import { chooseExporter, type ExportSettings } from "./environment.ts";
import { exportWarnings, reportExport } from "./export-report.ts";
import { runExport } from "./exporter.ts";
import { copyWarnings, sortInstructions } from "./fallbacks.ts";
import { exportLimits } from "./limits.ts";
import { loadModel, type Model } from "./load.ts";
import { chooseLowering } from "./lowering.ts";
import { NEUTRON_PACKAGE, provideNeutronPackage, requireNeutronPin } from "./neutron.ts";
import { installedPackages } from "./packages.ts";
import { publishModel } from "./publish.ts";
import { provideWatched } from "./script-inputs.ts";
import type { Sidecar } from "./sidecar.ts";

export interface Exported extends JobReport {
  /** In the output folder's `models/`, with its sidecar and reference data. */
  model: Model;
  /** Absent when nothing had to be exported. */
  origin?: Entry["origin"];
}

interface Script {
  file: string;
  /** The model's name, and the script's in messages. */
  name: string;
  shownAs: string;
  digest: unknown;
  /** Set for a built-in script: it runs in a scratch folder, and `digest` covers all that it reads. */
  env?: NodeJS.ProcessEnv;
}

const NOTHING_TO_EXPORT =
  'There is nothing to export. Set "script" to a .py or a .pt2, or "model" to a .pte.';
const MAX_INPUT_BYTES = 1024 ** 3;

function digestOfInput(file: string, what: string, maxBytes = MAX_INPUT_BYTES): string {
  const head = readUserFileHead(file, what, maxBytes);
  // A .pt2, .pt or .npz is rightly a zip archive.
  const foreign = head.toString("latin1", 0, 2) === "PK" ? undefined : identifyForeignFile(head);
  if (foreign !== undefined) throw new UserError(`The ${what} ${displayPath(file)} is ${foreign}`);
  return sha256OfFile(file);
}

async function findScript(settings: ExportSettings): Promise<Script> {
  const { script } = settings;
  if (script === undefined) throw new UserError(NOTHING_TO_EXPORT);
  if (script !== CIFARNET_SCRIPT) {
    const digest = [path.basename(script), digestOfInput(script, "script")];
    return { file: script, name: path.parse(script).name, shownAs: displayPath(script), digest };
  }
  const { folder, digests } = await provideCifarnet(settings);
  const file = productPath("python", "scripts", "cifarnet.py");
  const digest = [sha256OfFile(file), digests];
  return { file, name: "cifarnet", shownAs: script, digest, env: { ET_CM33_CIFARNET: folder } };
}

async function versionsOf(python: string, backend: string): Promise<Sidecar["versions"]> {
  const installed = await installedPackages(python);
  const names = ["executorch", "torch", "torchao", ...(backend === "ethos-u" ? ["ethos-u-vela"] : [])];
  return Object.fromEntries(
    names.flatMap((name) => (installed[name] ? [[name, installed[name].version]] : [])),
  );
}

/** Where the results go. None of them may replace one of these inputs. */
export function exportOutputs(settings: ExportSettings, models: string[] = []): Outputs {
  return new Outputs(outputFolder(settings), [
    settings.script,
    settings.calibration,
    settings.testSet,
    ...models,
  ]);
}

/** Puts a .pte or a header where an export would have put it, as a .pte. */
export function convertModel([file, ...others]: string[], settings: ExportSettings): Exported {
  if (file === undefined) throw new UserError(NOTHING_TO_EXPORT);
  if (others.length > 0) throw new UserError('A model_pte.h holds one model. Name just one with "model".');
  const model = loadModel(publishModel(loadModel(file), exportOutputs(settings, [file])));
  return { ...reportExport(model, []), model };
}

/** Exports `script` for the board, or takes the export from a cache when nothing that it read has changed. */
export async function exportModel(
  settings: ExportSettings & LimitSettings,
  provided?: ExecutorchSource | Promise<ExecutorchSource>,
): Promise<Exported> {
  const board = requireBoard(settings.board);
  const lowering = chooseLowering(settings, board);
  const script = await findScript(settings);
  const outputs = exportOutputs(settings);
  outputs.claim(`models/${script.name}.pte`, `models/${script.name}.json`);
  const { calibration, testSet } = settings;
  const calibrationDigest = calibration && digestOfInput(calibration, "calibration data");
  const testSetDigest = testSet && digestOfInput(testSet, "test set", Infinity);
  const source = async (): Promise<ExecutorchSource> => (provided ??= provideExecutorchSource(settings));
  const exporterPackages = [...settings.exporterPackages, ...(script.env ? ["torchvision"] : [])];
  const exporter = await chooseExporter({ ...settings, exporterPackages }, source);
  const neutronPin = lowering.backend === "neutron" ? requireNeutronPin(await source()) : undefined;
  const limits = exportLimits(settings, script.name);
  const base = path.dirname(script.file);

  const entry = await provideWatched(
    {
      kind: "model",
      label: `the export of ${script.shownAs}`,
      base,
      key: {
        script: script.digest,
        calibration: calibrationDigest,
        testSet: testSetDigest,
        lowering,
        limits,
        exporter: exporter.identity,
        converter: neutronPin,
        PYTHONPATH: process.env.PYTHONPATH?.split(path.delimiter).map((folder) =>
          path.relative(base, folder),
        ),
        "et-cm33": sha256OfFolder(productPath("python", "et_cm33_export")),
      },
      async build(output) {
        const [python, packageFolders] = await Promise.all([
          exporter.python(),
          Promise.all(neutronPin === undefined ? [] : [provideNeutronPackage(settings, neutronPin)]),
        ]);
        const result = await withScratchFolder((scratch) => {
          const paths = {
            script: script.file,
            workingFolder: script.env ? scratch : base,
            calibration,
            testSet,
          };
          return runExport(
            python,
            { ...lowering, ...limits, ...paths, output, packageFolders },
            script.shownAs,
            {
              ...script.env,
              ...(settings.hubToken !== undefined && { HF_TOKEN: settings.hubToken }),
            },
          );
        });
        const bytes = fs.readFileSync(path.join(output, "model.pte"));
        const { instructions, fallbacks } = sortInstructions(
          result.instructions,
          lowering,
          result.measured?.raised,
        );
        const sidecar: Sidecar = {
          schemaVersion: 1,
          sha256: sha256(bytes),
          backend: lowering.backend,
          versions: {
            ...(await versionsOf(python, lowering.backend)),
            ...(neutronPin !== undefined && { [NEUTRON_PACKAGE]: neutronPin }),
          },
          reference: result.reference,
          quantizationError: result.quantizationError,
          error: result.measured,
          quantization: result.quantization,
          testSet: result.testSet && { ...result.testSet, madeFrom: testSetDigest },
          instructions,
          fallbacks,
          npuEstimate: result.npuEstimate,
          warnings: [
            ...result.warnings.map(redact),
            ...exportWarnings(readProgram(bytes, script.shownAs), lowering, fallbacks),
            ...copyWarnings(result.instructions, lowering),
          ],
        };
        fs.writeFileSync(path.join(output, "model.json"), JSON.stringify(sidecar));
        loadModel(path.join(output, "model.pte"));
        return script.env ? [] : result.inputs;
      },
    },
    settings,
  );

  const model = loadModel(publishModel(loadModel(path.join(entry.path, "model.pte")), outputs, script.name));
  const warnings = [...(model.sidecar?.warnings ?? [])];
  if (exporter.version !== exporter.runtimeVersion) {
    warnings.push(
      `The exporter is ExecuTorch ${exporter.version}, but the runtime is ${exporter.runtimeVersion}. Kernels and delegates change between releases: set "ref" to v${exporter.version}, or export with ${exporter.runtimeVersion}.`,
    );
  }
  for (const warning of warnings) log.warning(warning);
  return { ...reportExport(model, warnings), model, origin: entry.origin };
}
