import { escapeXml } from "../../formats/markup.ts";
import { redact } from "../../host/log.ts";
import type { Verdict } from "../verdict.ts";
import { type JournalEntry, logOf, type RunDocument } from "./document.ts";

const MAX_JUNIT_OUTPUT = 256 * 1024;

export function junitOf(document: RunDocument, entries: readonly JournalEntry[]): string {
  const { board = "firmware", runs, emulated, notChecked } = document;
  const count = (verdict: Verdict): number => runs.filter((run) => run.verdict === verdict).length;
  const text = (value: string): string => escapeXml(redact(value).replace(/[\ufffe\uffff]/g, "\ufffd"));
  const cases = runs.flatMap(({ name, verdict, message, seconds }) => {
    const element = { pass: undefined, flashed: "skipped", fail: "failure", error: "error" }[verdict];
    const output = logOf(entries.filter(({ run }) => run === name)).slice(-MAX_JUNIT_OUTPUT);
    return [
      `    <testcase classname="${text(board)}" name="${text(name)}" time="${seconds}">`,
      ...(element
        ? [
            `      <${element} message="${text(message.split("\n", 1).join(""))}">${text(message)}</${element}>`,
          ]
        : []),
      `      <system-out>${text(output)}</system-out>`,
      "    </testcase>",
    ];
  });
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    "<testsuites>",
    `  <testsuite name="et-cm33 ${text(board)}${emulated ? " (emulated)" : ""}" tests="${runs.length}" failures="${count("fail")}" errors="${count("error")}" skipped="${count("flashed")}">`,
    "    <properties>",
    `      <property name="emulated" value="${String(emulated)}"/>`,
    ...notChecked.map((name) => `      <property name="not-checked" value="${text(name)}"/>`),
    "    </properties>",
    ...cases,
    "  </testsuite>",
    "</testsuites>\n",
  ].join("\n");
}
