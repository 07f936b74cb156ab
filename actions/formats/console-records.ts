// The lines that our firmware prints for the host. docs/internals/runner.md lists them.
import { checksum } from "./mailbox.ts";

export const CONSOLE_VERSION = 1;
const PREFIX = "et-cm33 ";

export interface ConsoleRecord {
  /** Such as "boot" or "verdict". */
  kind: string;
  fields: Partial<Record<string, string>>;
  /** Words for a person, after the fields. */
  text: string;
}

/** The records of one start of the firmware. */
export interface Boot {
  records: ConsoleRecord[];
  verdict?: ConsoleRecord;
  /** Whether there is a verdict, and no record up to it was lost or changed on its way. */
  intact: boolean;
}

/** The firmware doubles the space after our name in what an app prints, so that it makes no record. */
export function isRecord(line: string): boolean {
  return line.startsWith(PREFIX) && line[PREFIX.length] !== " ";
}

/** The console as the app printed it. */
export function asPrinted(output: string): string {
  return output.replaceAll(`${PREFIX} `, PREFIX);
}

function parseRecord(line: string): ConsoleRecord {
  const colon = line.indexOf(": ");
  const [kind = "", ...pairs] = line.slice(PREFIX.length, colon < 0 ? undefined : colon).split(" ");
  const fields = pairs.map((pair) => pair.split("=", 2) as [string, string | undefined]);
  return { kind, fields: Object.fromEntries(fields), text: colon < 0 ? "" : line.slice(colon + 2) };
}

/** Splits console output into starts, oldest first. Other lines, and a last unfinished one, are ignored. */
export function parseBoots(output: string): Boot[] {
  const boots: Boot[] = [];
  let summed = "";
  for (const raw of output.split("\n").slice(0, -1)) {
    // A UART gives noise at reset, or the stump of a line, in front of the first record.
    const start = Math.max(raw.lastIndexOf(`${PREFIX}boot `), isRecord(raw) ? 0 : -1);
    if (start < 0) continue;
    const line = raw.slice(start).trimEnd();
    const record = parseRecord(line);
    let boot = boots.at(-1);
    if (record.kind === "boot" || !boot || boot.verdict) {
      boots.push((boot = { records: [], intact: false }));
      summed = "";
    }
    boot.records.push(record);
    if (record.kind === "verdict") {
      boot.verdict = record;
      boot.intact = record.fields.sum === checksum(summed + line.slice(0, line.lastIndexOf("=") + 1));
    }
    summed += `${line}\n`;
  }
  return boots;
}

/** The reply that a start printed as `data` records, for `decodeReply`. */
export function replyBytes({ records }: Pick<Boot, "records">): Buffer {
  return Buffer.concat(
    records.filter(({ kind }) => kind === "data").map(({ text }) => Buffer.from(text, "hex")),
  );
}
