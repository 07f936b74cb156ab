// The one rule for results: a file is replaced or removed only if we wrote it, and an input is never an output.
import fs from "node:fs";
import path from "node:path";
import { UserError } from "../../formats/errors.ts";
import {
  buildFolderAtomically,
  type Content,
  displayPath,
  isInside,
  listFiles,
  remove,
  writeFileAtomically,
} from "../files.ts";
import { fileHolds, sha256OfContent, sha256OfFile } from "../hash.ts";
import { Ledger } from "./ledger.ts";

const WORK_MARKER = ".et-cm33-work";

function statsOf(file: string): fs.Stats | undefined {
  return fs.lstatSync(file, { throwIfNoEntry: false });
}

/** A step's view of an output folder. Names are relative to it, with "/". A refusal is a UserError. */
export class Outputs {
  readonly folder: string;
  private readonly inputs: string[];
  private readonly setting: string;

  /** `inputs` are the files and folders that the step was given. `setting` chooses the folder. */
  constructor(folder: string, inputs: readonly (string | undefined)[] = [], setting = "output-dir") {
    this.folder = folder;
    this.inputs = inputs.flatMap((input) => (input && fs.existsSync(input) ? fs.realpathSync(input) : []));
    this.setting = setting;
  }

  /** Refuses now, before long work, what `write` would refuse afterwards. */
  claim(...names: string[]): void {
    const ledger = new Ledger(this.folder);
    for (const name of names) this.refuse(name, this.objection(name, ledger));
  }

  /** Returns the file's path. A file that already holds these bytes is left alone, whoever made it. */
  write(name: string, content: Content): string {
    const file = path.join(this.folder, name);
    if (fileHolds(file, content)) return file;
    const ledger = new Ledger(this.folder);
    this.refuse(name, this.objection(name, ledger));
    ledger.record([[name, sha256OfContent(content)]]);
    writeFileAtomically(file, content);
    return file;
  }

  /** Removes those that are ours, and then refuses any other, which would be taken for a result. */
  remove(...names: string[]): void {
    this.withdraw((name) => names.includes(name));
    this.claim(...names);
  }

  /** Removes our files whose names match, and leaves inputs and the user's files. */
  withdraw(matches: (name: string) => boolean): void {
    const ledger = new Ledger(this.folder);
    for (const name of ledger.names().filter(matches)) {
      const file = path.join(this.folder, name);
      if (isInside(this.folder, file) && this.objection(name, ledger) === undefined) remove(file);
    }
  }

  /** Refuses a folder that holds an input, or any file that is not ours. */
  claimFolder(name: string): void {
    const folder = path.join(this.folder, name);
    this.refuse(name, this.objectionAsInput(folder));
    this.claim(
      ...(statsOf(folder)?.isDirectory() ? listFiles(folder).map((file) => `${name}/${file}`) : [name]),
    );
  }

  /** Fills a temporary folder and puts it in place. Returns its path. */
  async replaceFolder(name: string, fill: (folder: string) => Promise<void>): Promise<string> {
    const folder = path.join(this.folder, name);
    this.claimFolder(name);
    await buildFolderAtomically(folder, async (temporary) => {
      await fill(temporary);
      new Ledger(this.folder).record(
        listFiles(temporary).map((file) => [`${name}/${file}`, sha256OfFile(path.join(temporary, file))]),
      );
    });
    return folder;
  }

  /** A folder for a build's intermediate files, all of which count as ours. Returns its real path. */
  workFolder(name: string, { empty }: { empty: boolean }): string {
    const folder = path.join(this.folder, name);
    const marker = path.join(folder, WORK_MARKER);
    this.refuse(name, this.objectionAsInput(folder));
    if (!fs.existsSync(marker)) this.claimFolder(name);
    writeFileAtomically(marker, "et-cm33 may delete anything in this folder.\n");
    for (const entry of empty ? fs.readdirSync(folder) : [])
      if (entry !== WORK_MARKER) remove(path.join(folder, entry));
    return fs.realpathSync(folder);
  }

  private objectionAsInput(target: string): string | undefined {
    if (!fs.existsSync(target)) return undefined;
    const input = this.inputs.find((each) => isInside(fs.realpathSync(target), each));
    if (input === undefined) return undefined;
    const what = input === fs.realpathSync(target) ? "is" : `holds ${displayPath(input)}, which is`;
    return `${what} an input of this step, and would be replaced. Move it`;
  }

  private objection(name: string, ledger: Ledger): string | undefined {
    const file = path.join(this.folder, name);
    const stats = fs.existsSync(path.dirname(file)) ? statsOf(file) : undefined;
    if (!stats) return undefined;
    const digests = ledger.digestsOf(name);
    const cause = digests.length > 0 ? "has changed since et-cm33 wrote it" : "was not written by et-cm33";
    const isOurs = stats.isFile() && digests.length > 0 && digests.includes(sha256OfFile(file));
    return (
      this.objectionAsInput(file) ?? (isOurs ? undefined : `${cause}, and would be lost. Move or delete it`)
    );
  }

  private refuse(name: string, objection: string | undefined): void {
    if (objection === undefined) return;
    throw new UserError(
      `${displayPath(path.join(this.folder, name))} ${objection}, or choose another "${this.setting}".`,
    );
  }
}
