import fs from "node:fs";
import path from "node:path";
import { requireBoard } from "../boards/boards.ts";
import { fitsStockLayout } from "../firmware/layout.ts";
import { starterApp } from "../firmware/model-api-starter.ts";
import type { JobReport } from "../formats/job-report.ts";
import { decodeText } from "../formats/text.ts";
import { displayPath } from "../host/files.ts";
import { log } from "../host/log.ts";
import { type PipelineResult, runPipeline } from "../pipeline/pipeline.ts";
import { reportPipeline } from "../pipeline/report.ts";
import { comparesOutputs } from "../pipeline/venue.ts";
import { type AllSettings, allSettings } from "../settings/all.ts";
import { parseInput } from "../settings/parse.ts";
import { scriptFiles } from "../settings/scripts.ts";
import { extendConfig } from "./edit-config.ts";
import { describeFlags, proposeBudget } from "./starter-config.ts";
import { PLACEHOLDER_USES, placedWorkflows, usesOfThisCopy } from "./workflows.ts";

type Settings = AllSettings & { uses?: string; build: boolean };

const IGNORE_FILE = ".gitignore";

function readIfThere(file: string): string | undefined {
  return fs.existsSync(file) ? decodeText(fs.readFileSync(file)) : undefined;
}

/** Builds must not be committed. Returns the new text of .gitignore, if it needs one. */
function ignoringBuilds(text = ""): string | undefined {
  if (/^(\/|\*\*\/)?build\/?\s*$/m.test(text)) return undefined;
  return `${text}${/(^|\n)$/.test(text) ? "" : "\n"}build/\n`;
}

/** Writes et-cm33.yml and the workflows, then builds once to propose budgets. Existing work is kept. */
export async function initProject(
  settings: Settings,
  typed: Parameters<typeof describeFlags>[0],
  configFile: string,
): Promise<JobReport> {
  const board = requireBoard(settings.board);
  const flags = describeFlags(typed, path.dirname(configFile));
  const isBuildable = [settings.model[0], scriptFiles(settings)[0], settings.project, settings.app].some(
    Boolean,
  );
  const written = new Set<string>();
  const write = (file: string, content: string): void => {
    // In place, so that a symbolic link, an owner and a mode all stay.
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, content);
    written.add(displayPath(file));
  };
  const addToConfig = (keys: Parameters<typeof extendConfig>[2]): void => {
    const before = readIfThere(configFile);
    const { text, conflicts } = extendConfig(before, board, keys, path.dirname(configFile));
    if (text !== before) write(configFile, text);
    for (const key of conflicts)
      log.warning(
        `${displayPath(configFile)} keeps its own "${key}", not the flag's. Edit the file to change it.`,
      );
  };

  addToConfig({ wanted: flags.keys });
  const ignored = ignoringBuilds(readIfThere(IGNORE_FILE));
  if (ignored !== undefined) write(IGNORE_FILE, ignored);
  const [model = scriptFiles(settings)[0]] = settings.model;
  if (settings.app !== undefined && model !== undefined && !fs.existsSync(settings.app))
    write(path.join(settings.app, "main.c"), starterApp(model));
  const kept: string[] = [];
  const uses = settings.uses ?? (await usesOfThisCopy()) ?? PLACEHOLDER_USES;
  const workflows = await placedWorkflows(uses, configFile);
  for (const [file, content] of workflows) {
    if (fs.existsSync(file)) kept.push(displayPath(file));
    else write(file, content);
  }
  if (uses === PLACEHOLDER_USES && kept.length < workflows.size)
    log.warning(
      `The workflows call ${uses}, and "org" is a placeholder. Before you push them, replace it with the owner of your copy of et-cm33, as --uses OWNER/et-cm33@v1 would have.`,
    );

  const build = (changes: Partial<AllSettings> = {}): Promise<PipelineResult> =>
    runPipeline({ ...settings, ...changes, run: false, requireOutputs: false });
  let first = isBuildable && settings.build ? await build() : undefined;
  // A project that is set up already may have a device tree for the default layout.
  const isNew = ["model", "script"].some((key) => key in flags.keys) && settings.project === undefined;
  const hasLayout = Object.keys(settings.layout).length > 0;
  if (isNew && !hasLayout && first?.firmware && fitsStockLayout(board, first.firmware.models)) {
    addToConfig({ proposed: { layout: "stock" } });
    first = await build({ layout: parseInput(allSettings.layout, "stock", ".", "layout") });
  }
  const banks = first?.firmware && settings.budget.length === 0 ? (first.memory?.banks ?? []) : [];
  const budgets = Object.fromEntries(banks.map((bank) => [bank.name, proposeBudget(bank)]));
  if (banks.length > 0) addToConfig({ proposed: { budgets } });

  if (first?.firmware && comparesOutputs({ ...settings, board }, first.firmware.models))
    addToConfig({ proposed: { "require-outputs": "true" } });

  const report = first && reportPipeline(first);
  const lines = [
    ...(report ? [report.text, ""] : []),
    ...[...written].map((name) => `Wrote ${name}`),
    ...kept.map((name) => `Kept ${name} as it was`),
    ...flags.leftOut.map((name) => `Did not save --${name}, which describes this machine`),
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
