import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { Ledger } from "../host/outputs/ledger.ts";
import { sha256 } from "../host/hash.ts";
import type { MeasuredRun } from "../report/figures/measure.ts";
import type { Model } from "../model/load.ts";
import type { FirmwareFiles } from "./firmware-files.ts";

const RUN_FILE = "run.json";

const recordSchema = z.object({
  buildId: z.string(),
  verdict: z.literal("pass"),
  runs: z.array(z.looseObject({ name: z.string(), modelSha256: z.string().optional() })),
});

/** What a passing run of this very ELF and these very models measured, if its report is still beside them. */
export function recordedRuns({ built }: FirmwareFiles, models: readonly Model[]): MeasuredRun[] {
  const file = built && path.join(built.folder, RUN_FILE);
  if (file === undefined || !built || !fs.existsSync(file)) return [];
  const text = fs.readFileSync(file, "utf8");
  if (!new Ledger(built.folder).digestsOf(RUN_FILE).includes(sha256(text))) return [];
  const record = recordSchema.safeParse(JSON.parse(text)).data;
  if (!record || record.buildId !== built.record.buildId) return [];
  const ran = record.runs.flatMap(({ modelSha256 }) => modelSha256 ?? []);
  return built.record.program !== "runner" || ran.join() === models.map((model) => model.sha256).join()
    ? record.runs
    : [];
}
