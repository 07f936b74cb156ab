// Measures the built CLI, and prints a table. See docs/reference/performance.md.
//   npm run bench -- [NAME | SCRIPT.py]... [--settings FILE]
//   npm run bench -- --config FILE [--board ID] [--edit SOURCE] [--other-model PTE] [--map FILE [--elf FILE]] [--runs N]
import path from "node:path";
import { parseArgs } from "node:util";
import { messageOf } from "../../actions/formats/errors.ts";
import { markdownTable } from "../../actions/formats/markup.ts";
import { withScratchFolder } from "../../actions/host/files.ts";
import { log } from "../../actions/host/log.ts";
import { benchModels } from "./bench/models.ts";
import { benchSteps } from "./bench/steps.ts";

async function bench(scratch: string): Promise<string> {
  const { values: options, positionals: names } = parseArgs({
    allowPositionals: true,
    options: {
      settings: { type: "string" },
      config: { type: "string" },
      board: { type: "string", default: "" },
      edit: { type: "string" },
      "other-model": { type: "string" },
      map: { type: "string" },
      elf: { type: "string" },
      runs: { type: "string", default: "5" },
    },
  });
  if ((options.config ?? options.map) !== undefined)
    return markdownTable(
      ["Work", "Median s:", "Best s:", "Worst s:", "Cache"],
      await benchSteps(options, scratch),
    );
  const settings = options.settings && path.resolve(options.settings);
  return markdownTable(["Benchmark", "Measure", "Figure:"], await benchModels(names, { settings, scratch }));
}

try {
  process.stdout.write(`${await withScratchFolder(bench)}\n`);
} catch (error) {
  log.error(messageOf(error));
  process.exitCode = 2;
}
