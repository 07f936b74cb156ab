// What we have written into one folder: a digest and a name a line, as sha256sum prints them.
import fs from "node:fs";
import path from "node:path";
import { writeFileAtomically } from "../files.ts";

export const LEDGER_NAME = ".et-cm33-outputs";
const COMPACT_ABOVE = 5000;

export type LedgerEntry = [name: string, sha256: string];

const lineOf = ([name, digest]: LedgerEntry): string => `${digest}  ${name}\n`;

/** Lines are appended, and before their files: steps may share a folder, and any of them may be killed. */
export class Ledger {
  private readonly file: string;
  private readonly entries: LedgerEntry[];

  constructor(folder: string) {
    this.file = path.join(folder, LEDGER_NAME);
    const text = fs.existsSync(this.file) ? fs.readFileSync(this.file, "utf8") : "";
    this.entries = [...text.matchAll(/^(\w{64}) {2}(.+)$/gm)].map(([, digest = "", name = ""]) => [
      name,
      digest,
    ]);
  }

  names(): string[] {
    return [...new Set(this.entries.map(([name]) => name))];
  }

  /** Of everything that we have written under this name. */
  digestsOf(name: string): string[] {
    return this.entries.filter(([other]) => other === name).map(([, digest]) => digest);
  }

  record(written: readonly LedgerEntry[]): void {
    const added = written.filter(([name, digest]) => this.digestsOf(name).at(-1) !== digest);
    if (this.entries.length > COMPACT_ABOVE)
      writeFileAtomically(this.file, [...new Map(this.entries)].map(lineOf).join(""));
    this.entries.push(...added);
    if (added.length === 0) return;
    fs.mkdirSync(path.dirname(this.file), { recursive: true });
    fs.appendFileSync(this.file, added.map(lineOf).join(""));
  }
}
