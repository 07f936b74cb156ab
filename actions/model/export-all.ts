import type { ExecutorchSource } from "../executorch/source.ts";
import type { JobReport } from "../formats/job-report.ts";
import { eachScript, type ScriptEntry } from "../settings/scripts.ts";
import type { ExportSettings } from "./environment.ts";
import { type Exported, exportModel } from "./export.ts";

/** One after the other, as each export takes a gigabyte and every core. */
export async function exportAll(
  settings: Omit<ExportSettings, "script"> & { script: readonly ScriptEntry[] },
  source?: ExecutorchSource | Promise<ExecutorchSource>,
): Promise<Exported[]> {
  const exported: Exported[] = [];
  for (const each of eachScript(settings)) exported.push(await exportModel(each, source));
  return exported;
}

/** The first model's report as for a lone one, and with several all of them under `models`. */
export function reportAll(exported: readonly Exported[]): JobReport {
  const [first, second] = exported;
  if (first && !second) return first;
  return {
    document: { ...first?.document, models: exported.map(({ document }) => document) },
    text: exported.map(({ text }) => text).join("\n\n"),
    summary: exported.flatMap(({ summary }) => summary ?? []).join("\n\n"),
    failure: exported.find(({ failure }) => failure)?.failure,
  };
}
