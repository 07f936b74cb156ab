import path from "node:path";
import { PAGE_FILE } from "../memory/publish.ts";
import { REPORT_FILE } from "../memory/report.ts";
import { tuneForShortRun } from "../memory/short-run.ts";
import { type BankOrRegion, growthOf } from "../memory/wording.ts";
import { reviewMemory } from "../review/baseline.ts";
import { file, required } from "../settings/input.ts";
import { memorySettings } from "../settings/memory.ts";
import { outputFolder } from "../settings/output-folder.ts";
import { reviewSettings } from "../settings/review.ts";
import { defineStep } from "./step.ts";

export default defineStep({
  description: "Check memory budgets and growth from a linker map, and show what each byte went to.",
  inputs: {
    map: required(
      file("The map that GNU ld or LLVM lld wrote with `-Wl,-Map=FILE`. That of a failed link works too."),
    ),
    elf: file("The ELF of the same link. It settles what a map cannot, and names static symbols."),
    ...memorySettings,
    ...reviewSettings,
  },
  outputs: {
    verdict: "`pass`, `fail` or `error`.",
    report: "The path of memory.json, which can serve as a later `baseline`.",
    page: "The path of memory.html.",
    used: 'Bytes used in each bank and region, as JSON: `{"ITCM":51200}`.',
    free: "Bytes free, in the same form. Negative for an overflow.",
    growth: "Bytes grown since the baseline, in the same form. `{}` without one.",
  },
  hasVerdict: true,
  async run(values) {
    tuneForShortRun(values.map);
    const result = await reviewMemory(values, { map: values.map, elf: values.elf });
    const { verdict, regions, banks } = result.document;
    const figures = (figureOf: (area: BankOrRegion) => number | undefined): string =>
      JSON.stringify(Object.fromEntries([...regions, ...banks].map((area) => [area.name, figureOf(area)])));
    return {
      ...result,
      outputs: {
        verdict,
        report: path.join(outputFolder(values), REPORT_FILE),
        page: path.join(outputFolder(values), PAGE_FILE),
        used: figures(({ used }) => used),
        free: figures(({ length, used }) => length - used),
        growth: figures(growthOf),
      },
    };
  },
});
