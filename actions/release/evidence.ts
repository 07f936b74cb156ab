// What earlier steps found out about this very firmware, from the reports beside it.
import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { FirmwareError, UserError } from "../formats/errors.ts";
import { displayPath } from "../host/files.ts";
import { sha256 } from "../host/hash.ts";
import { Ledger } from "../host/outputs/ledger.ts";
import { REPORT_FILE } from "../report/document.ts";
import { RUN_FILES, type RunDocument, runDocumentSchema } from "../report/run/document.ts";
import { CHECKS_FILE, PIPELINE_FILE, type Subject, subjectSchema } from "../report/subject.ts";
import { hasFailed } from "../report/verdict.ts";

const STEPS = {
  [RUN_FILES.report]: "run-firmware",
  [CHECKS_FILE]: "check-firmware",
  [REPORT_FILE]: "check-memory",
  [PIPELINE_FILE]: "pipeline",
};

const recordSchema = z.looseObject({
  verdict: z.string(),
  judged: subjectSchema.optional(),
  buildId: z.string().optional(),
});

export interface Findings {
  /** A run with all of the bundle's models. */
  run?: RunDocument;
  /** A pipeline has held the firmware to its limits. */
  passedPipeline: boolean;
}

/** Only a file that is as we wrote it counts. */
function readRecord(folder: string, name: string): z.output<typeof recordSchema> | undefined {
  const file = path.join(folder, name);
  const text = fs.existsSync(file) ? fs.readFileSync(file, "utf8") : undefined;
  if (text === undefined || !new Ledger(folder).digestsOf(name).includes(sha256(text))) return undefined;
  return recordSchema.safeParse(JSON.parse(text)).data;
}

/** A run.json from before 1.1 names its firmware by the build id. */
function subjectIn(
  record: z.output<typeof recordSchema>,
  own: Subject,
  buildId?: string,
): Subject | undefined {
  if (record.judged ?? (buildId === undefined || record.buildId !== buildId)) return record.judged;
  const models = runDocumentSchema.safeParse(record).data?.runs.flatMap((run) => run.modelSha256 ?? []);
  return { elf: own.elf, models: models ?? [] };
}

/** Refuses a firmware that any of them failed. */
export function earlierFindings(folders: readonly string[], own: Subject, buildId?: string): Findings {
  const findings: Findings = { passedPipeline: false };
  for (const folder of new Set(folders)) {
    for (const [name, step] of Object.entries(STEPS)) {
      const record = readRecord(folder, name);
      const { elf, models = [] } = (record && subjectIn(record, own, buildId)) ?? {};
      const shared = own.models.filter((model) => models.includes(model));
      const isOfOtherModels = shared.length === 0 && models.length > 0 && own.models.length > 0;
      if (!record || elf !== own.elf || isOfOtherModels) continue;
      if (hasFailed(record.verdict)) {
        const ending = record.verdict === "fail" ? "failed" : "could not be judged by";
        const message = `This firmware ${ending} ${step}, as ${displayPath(path.join(folder, name))} says. No bundle was made. Mend that, and run ${step} again.`;
        throw record.verdict === "fail" ? new FirmwareError(message) : new UserError(message);
      }
      if (shared.length < own.models.length) continue;
      if (name === PIPELINE_FILE) findings.passedPipeline = true;
      if (name === RUN_FILES.report) findings.run ??= runDocumentSchema.safeParse(record).data;
    }
  }
  return findings;
}
