import { printable } from "../formats/text.ts";

export type Severity = "error" | "warning" | "notice";

export interface Place {
  file?: string;
  line?: number;
  column?: number;
  title?: string;
}

/** Where messages go. Each front end installs its own. */
export interface LogSink {
  line(text: string): void;
  annotate(severity: Severity, message: string, place: Place): void;
  mask?(secret: string): void;
}

let sink: LogSink = {
  line: (text) => process.stderr.write(`${text}\n`),
  annotate(severity, message, { file, line }) {
    const where = file === undefined ? "" : `${[file, line].filter(Boolean).join(":")}: `;
    this.line(loggable(`${where}${severity}: ${message}`));
  },
};
const secrets = new Set<string>();

export function setLogSink(next: LogSink): void {
  sink = next;
}

/** Keeps a token or key out of everything that is logged from now on. */
export function maskSecret(secret: string): void {
  for (const line of secret.split(/\r?\n/).map((part) => part.trim())) {
    if (line.length < 4) continue;
    secrets.add(line);
    sink.mask?.(line);
  }
}

export function redact(text: string): string {
  let clean = text.replace(/(?<=:\/\/)[^\s/@]+@/g, "***@");
  for (const secret of secrets) clean = clean.replaceAll(secret, "***");
  return clean;
}

/** Text without secrets that a job log cannot take for a workflow command. */
export function loggable(text: string): string {
  return printable(redact(text))
    .replace(/^([^\S\n]*):(?=:)/gm, "$1: ")
    .replaceAll("##[", "## [");
}

function annotator(severity: Severity): (message: string, place?: Place) => void {
  return (message, place = {}) => {
    sink.annotate(severity, loggable(message), place);
  };
}

export const log = {
  info(text: string): void {
    sink.line(loggable(text));
  },
  debug(text: string): void {
    if (process.env.RUNNER_DEBUG === "1" || process.env.ET_CM33_DEBUG) sink.line(loggable(text));
  },
  notice: annotator("notice"),
  warning: annotator("warning"),
  error: annotator("error"),
};
