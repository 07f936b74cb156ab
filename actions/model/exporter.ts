import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { FirmwareError, UserError } from "../formats/errors.ts";
import { lastLines } from "../formats/text.ts";
import { displayPath, withScratchFolder } from "../host/files.ts";
import { log } from "../host/log.ts";
import { pathWith, tryRun } from "../host/process.ts";
import { productPath } from "../host/product.ts";
import { withProgress } from "../host/progress.ts";
import type { Precision } from "../settings/precision.ts";
import type { ExportLimits } from "./limits.ts";
import { scriptInputSchema } from "./script-inputs.ts";
import { operatorSchema, sidecarSchema } from "./sidecar.ts";
import { useTestSet } from "./test-set.ts";

/** How to lower a model. With the paths below it makes the Request of python/et_cm33_export/request.py. */
export interface Lowering {
  backend: string;
  channelsLast: boolean;
  quantizedIo: boolean;
  packedWeights?: boolean;
  target?: string;
  systemConfig?: string;
  memoryMode?: string;
  velaFlags?: string[];
  precision?: Precision;
}

export interface ExportRequest extends Lowering, ExportLimits {
  script: string;
  workingFolder: string;
  calibration: string | undefined;
  testSet: string | undefined;
  /** Receives model.pte and the reference data. */
  output: string;
  packageFolders: string[];
}

const resultSchema = sidecarSchema
  .omit({ schemaVersion: true, sha256: true, backend: true, versions: true, error: true })
  .extend({
    /** The sidecar's `error`. In a result, that name is a failure's. */
    measured: sidecarSchema.shape.error,
    warnings: z.array(z.string()),
    instructions: z.array(operatorSchema.extend({ reason: z.string().optional() })).optional(),
    inputs: z.array(scriptInputSchema),
  });

export type ExportResult = z.output<typeof resultSchema>;

const endSchema = z.object({ shape: z.array(z.int()), dtype: z.string() });
const endingSchema = z.object({
  error: z.string().optional(),
  /** Whether the error is that the model is too far from the float model. */
  pastLimit: z.boolean().optional(),
  /** The model's own, when it has a test set. */
  tensors: z.object({ inputs: z.array(endSchema), outputs: z.array(endSchema) }).optional(),
});

const STAGE = "et-cm33: ";

/** Runs python/export_model.py. `name` stands for the script in messages. */
export function runExport(
  python: string,
  request: ExportRequest,
  name: string,
  env: NodeJS.ProcessEnv = {},
): Promise<ExportResult> {
  return withScratchFolder((scratch) =>
    withProgress(`Exporting ${name} for ${request.target ?? request.backend}`, async (setStatus) => {
      const requestFile = path.join(scratch, "request.json");
      fs.writeFileSync(requestFile, JSON.stringify(request));
      let stage = "starting";
      const { exitCode, output } = await tryRun(
        python,
        [productPath("python", "export_model.py"), requestFile],
        {
          env: {
            ...env,
            // ExecuTorch looks for its flatc on PATH.
            ...(path.isAbsolute(python) && { PATH: pathWith(path.dirname(python)) }),
            // Sets of names decide the order of some passes.
            PYTHONHASHSEED: "0",
            PYTHONUTF8: "1",
          },
          onLine(line) {
            log.debug(line);
            if (line.startsWith(STAGE)) setStatus((stage = line.slice(STAGE.length)));
          },
        },
      );
      const resultFile = path.join(scratch, "result.json");
      const result: unknown = fs.existsSync(resultFile)
        ? JSON.parse(fs.readFileSync(resultFile, "utf8"))
        : {};
      const { error, pastLimit, tensors } = endingSchema.parse(result);
      // Whatever became of the export: a test set that does not fit is the cause to name.
      const file = request.testSet ?? path.join(request.output, "test-set.npz");
      if (tensors && fs.existsSync(file)) {
        const shownAs = request.testSet === undefined ? `\`test_set\` in ${name}` : displayPath(file);
        await useTestSet({ file, name: shownAs }, tensors, () => Promise.resolve());
      }
      if (pastLimit)
        throw new FirmwareError(`${name} does not compute what PyTorch computes.\n${error ?? ""}`);
      const { data } = resultSchema.safeParse(result);
      if (data) return data;
      const ending = exitCode === -1 ? "was killed, perhaps for lack of memory" : `exited with ${exitCode}`;
      // Vela and the Neutron converter print their reasons, and raise an error without them.
      const printed = output.split(/\r?\n/).filter((line) => /^(error|vela: error)\b/i.test(line));
      const cause =
        error === undefined ? [`Python ${ending}:`, lastLines(output, 15)] : [...printed.slice(0, 5), error];
      throw new UserError(`Cannot export ${name}, while ${stage}.\n${cause.join("\n")}`);
    }),
  );
}
