import fs from "node:fs";
import path from "node:path";
import { requireBoard } from "../boards/boards.ts";
import type { JobReport } from "../formats/job-report.ts";
import { decodeText } from "../formats/text.ts";
import { displayPath, writeFileAtomically } from "../host/files.ts";
import { runPipeline } from "../pipeline/pipeline.ts";
import { reportPipeline } from "../pipeline/report.ts";
import type { AllSettings } from "../settings/all.ts";
import { describeBuild, extendConfig, proposeBudget } from "./starter-config.ts";
import { starterWorkflows } from "./workflows.ts";

type Settings = AllSettings & { uses: string; build: boolean };

/** Writes et-cm33.yml and the workflows, then builds once to propose budgets. Existing work is kept. */
export async function initProject(settings: Settings, configFile: string): Promise<JobReport> {
  const board = requireBoard(settings.board);
  const build = describeBuild(settings, path.dirname(configFile));
  const isBuildable = ["model", "script", "project", "app"].some((key) => key in build);
  const written = new Set<string>();
  const write = (file: string, content: string): void => {
    writeFileAtomically(file, content);
    written.add(displayPath(file));
  };
  const addToConfig = (wanted: Record<string, unknown>): void => {
    const before = fs.existsSync(configFile) ? decodeText(fs.readFileSync(configFile)) : undefined;
    const after = extendConfig(before, board, wanted);
    if (after !== before) write(configFile, after);
  };

  addToConfig(build);
  const kept: string[] = [];
  for (const [name, content] of starterWorkflows(settings.uses)) {
    if (fs.existsSync(name)) kept.push(name);
    else write(path.resolve(name), content);
  }

  const first =
    isBuildable && settings.build && settings.budget.length === 0
      ? await runPipeline({ ...settings, run: false })
      : undefined;
  const banks = first?.firmware ? (first.memory?.banks ?? []) : [];
  const budgets = Object.fromEntries(banks.map((bank) => [bank.name, proposeBudget(bank)]));
  if (banks.length > 0) addToConfig({ budgets });

  const report = first && reportPipeline(first);
  const lines = [
    ...(report ? [report.text, ""] : []),
    ...[...written].map((name) => `Wrote ${name}`),
    ...kept.map((name) => `Kept ${name} as it was`),
    ...Object.entries(budgets).map(([name, { max }]) => `Proposed a budget of ${max} for ${name}`),
    ...(isBuildable ? [] : ['Next, run "et-cm33 init" again with --model, --script, --project or --app.']),
    ...(first && !first.firmware ? ['No budgets yet: mend the build, then run "et-cm33 init" again.'] : []),
  ];
  return {
    document: { written: [...written], kept, budgets, error: report?.failure?.message },
    text: lines.join("\n"),
    failure: report?.failure,
  };
}
