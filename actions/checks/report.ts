import type { JobReport } from "../formats/job-report.ts";
import { escapeMarkdown, markdownTable } from "../formats/markup.ts";
import { FINDING_IDS, type FindingId } from "../settings/checks.ts";
import type { Finding, NotChecked, CheckResult } from "./result.ts";

/** A finding, with its page in et-cm33's repository. */
type DocumentedFinding = Finding & { docs: string };

export interface ChecksDocument {
  board?: string;
  findings: DocumentedFinding[];
  waived: DocumentedFinding[];
  notChecked: NotChecked[];
  passed: FindingId[];
}

/** The JSON document has them all. */
const MOST_SHOWN = 50;

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function sortResults(results: readonly CheckResult[], waive: readonly FindingId[]): ChecksDocument {
  const distinct = [...new Map(results.map((result) => [JSON.stringify(result), result])).values()].sort(
    (a, b) => FINDING_IDS.indexOf(a.id) - FINDING_IDS.indexOf(b.id),
  );
  const findings = distinct
    .filter((result) => "severity" in result)
    .map((finding) => ({ ...finding, docs: `docs/reference/findings/${finding.id}.md` }))
    .sort((a, b) => Number(a.severity === "warning") - Number(b.severity === "warning"));
  const notChecked = distinct.filter((result) => "reason" in result);
  const inDoubt = new Set([...findings, ...notChecked].map(({ id }) => id));
  return {
    findings: findings.filter(({ id }) => !waive.includes(id)),
    waived: findings.filter(({ id }) => waive.includes(id)),
    notChecked,
    passed: distinct.map(({ id }) => id).filter((id) => !inDoubt.has(id)),
  };
}

function headline({ findings, waived, notChecked, passed }: ChecksDocument): string {
  const errors = findings.filter(({ severity }) => severity === "error").length;
  return [
    counted(errors, "error"),
    counted(findings.length - errors, "warning"),
    ...(waived.length > 0 ? [`${waived.length} waived`] : []),
    `${passed.length} passed`,
    `${new Set(notChecked.map(({ id }) => id)).size} not checked`,
  ].join(", ");
}

/** `name` stands for the firmware in headings. */
export function reportChecks(document: ChecksDocument, name: string): JobReport<ChecksDocument> {
  const { findings, waived, notChecked, passed } = document;
  const rows = [
    ...findings.map(({ severity, id, message, cure, docs }) => ({
      result: severity,
      id,
      lines: [message, `Cure: ${cure}`, `See et-cm33's ${docs}.`],
    })),
    ...waived.map(({ id, message }) => ({ result: "waived", id, lines: [message] })),
    ...notChecked.map(({ id, reason }) => ({ result: "not checked", id, lines: [reason] })),
  ];
  const shown = rows.slice(0, MOST_SHOWN);
  const closing = [
    ...(rows.length > shown.length ? [`${rows.length - shown.length} more are in checks.json.`] : []),
    ...(passed.length > 0 ? [`Passed: ${passed.join(", ")}.`] : []),
  ];
  const errors = findings.filter(({ severity }) => severity === "error");
  const table = markdownTable(
    ["Result", "Check", "Evidence and cure"],
    shown.map(({ result, id, lines }) => [
      result === "error" ? "**error**" : result,
      `\`${id}\``,
      lines.map(escapeMarkdown).join("<br>"),
    ]),
  );
  return {
    document,
    text: [
      `Checks of ${name}: ${headline(document)}`,
      ...shown.flatMap(({ result, id, lines }) => [
        `${result}: ${id}`,
        ...lines.map((line) => `  ${line.replaceAll("\n", " ")}`),
      ]),
      ...closing,
    ].join("\n"),
    summary: [
      `### Checks of ${escapeMarkdown(name)}: ${headline(document)}`,
      ...(shown.length > 0 ? [table] : []),
      ...closing,
    ].join("\n\n"),
    ...(errors.length > 0 && {
      failure: {
        exitCode: 1,
        message: [
          `check-firmware found ${counted(errors.length, "error")} in ${name}. "waive" accepts one by its id.`,
          ...errors.slice(0, MOST_SHOWN).map(({ id, message }) => `${id}: ${message}`),
        ].join("\n"),
      },
    }),
  };
}
