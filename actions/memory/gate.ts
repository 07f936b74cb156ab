import { formatBytes } from "../formats/units.ts";
import type { Budget } from "../settings/budgets.ts";
import { findNamed } from "./banks.ts";
import { type Bank, type BudgetCheck, clip, type MemoryReport, type Region } from "./report.ts";
import { areasOf, formatPercent, regionsOf } from "./wording.ts";

const NEARLY_FULL = 0.95;
/** Regions this small hold one fixed thing, such as a vector table or a boot header. */
const LARGEST_FIXED = 4096;

function judge({ rule, severity, limit }: Budget, area: Bank | Region, acceptGrowth: boolean): BudgetCheck {
  const { name, used, length, baselineUsed } = area;
  const whole = rule === "max-growth" ? (baselineUsed ?? used) : length;
  const round = rule === "min-free" ? Math.ceil : Math.floor;
  const bytes = "bytes" in limit ? limit.bytes : round((whole * Math.round(limit.percent * 1e4)) / 1e6);
  const actual = {
    max: used,
    "min-free": length - used,
    "max-growth": baselineUsed === undefined ? undefined : used - baselineUsed,
  }[rule];
  if (actual === undefined) return { name, rule, limit: bytes, status: "unchecked" };
  const isMet = rule === "min-free" ? actual >= bytes : actual <= bytes;
  const status = isMet ? "ok" : rule === "max-growth" && acceptGrowth ? "accepted" : severity;
  return { name, rule, limit: bytes, actual, status };
}

/** Space that is full by design: a table of fixed size, or a stack or heap that takes what is left. */
function isFullByDesign(area: Bank | Region, { sections }: MemoryReport): boolean {
  const regions = regionsOf(area);
  const last = sections.findLast(({ region }) => regions.includes(region));
  return area.length <= LARGEST_FIXED || /vector|interrupts|config|stack|heap/i.test(last?.name ?? "");
}

function cautions(report: MemoryReport, checks: BudgetCheck[]): string[] {
  const nearlyFull = areasOf(report)
    .filter(({ used, length }) => used <= length && used >= NEARLY_FULL * length && used > 0)
    .filter((area) => !isFullByDesign(area, report))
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
  const idle = report.regions
    .filter(({ name, used }) => used === 0 && checks.some((check) => check.name === name))
    .flatMap(({ name, origin, length }) => {
      const twin = report.regions.find(
        (other) => other.used > 0 && other.origin < origin + length && origin < other.origin + other.used,
      );
      return twin ? `The budget for ${name} checks nothing: what lies there is counted in ${twin.name}.` : [];
    });
  return [...pastLoader, ...nearlyFull, ...idle].map((caution) => clip(caution));
}

/** Adds the checks and the verdict. Accepting growth lifts no other limit. */
export function applyBudgets(report: MemoryReport, budgets: Budget[], acceptGrowth: boolean): MemoryReport {
  const areas = [...report.banks, ...report.regions];
  const checks = [
    ...report.regions
      .filter(({ used, length }) => used > length)
      .map(({ name, used, length }): BudgetCheck => ({
        name,
        rule: "length",
        limit: length,
        actual: used,
        status: "error",
      })),
    ...budgets.map((budget) => judge(budget, findNamed(areas, budget.name, "bank or region"), acceptGrowth)),
  ];
  return {
    ...report,
    verdict: checks.some(({ status }) => status === "error") ? "fail" : "pass",
    checks,
    warnings: [...report.warnings, ...cautions(report, checks)],
  };
}
