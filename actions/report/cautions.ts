import { formatBytes } from "../formats/units.ts";
import { areasOf, isFullByDesignIn, isNearlyFull, regionsOf } from "./queries.ts";
import { clip } from "../memory/usage.ts";
import type { BudgetCheck, MemoryReport } from "./document.ts";
import { formatPercent } from "./render/wording.ts";

/** What breaks no budget and still deserves a warning. */
export function cautions(report: MemoryReport, checks: BudgetCheck[]): string[] {
  const nearlyFull = areasOf(report)
    .filter((area) => isNearlyFull(area) && !isFullByDesignIn(area, report))
    .filter(
      (area) =>
        !checks.some(
          ({ name, rule }) => rule !== "max-growth" && [area.name, ...regionsOf(area)].includes(name),
        ),
    )
    .map(
      ({ name, used, length }) =>
        `${name} is ${formatPercent(used, length)} full, with ${formatBytes(length - used)} free.`,
    );
  const pastLoader = report.banks
    .filter(({ loaderReach = 0, length, used }) => loaderReach > length && used <= length)
    .map(
      ({ name, loaderReach = 0, length }) =>
        `A segment's p_memsz reaches ${formatBytes(loaderReach - length)} past the end of ${name}, so remoteproc will refuse the ELF. Keep .bss, heap and stack out of the segment that holds .data.`,
    );
  return [...pastLoader, ...nearlyFull].map((caution) => clip(caution));
}
