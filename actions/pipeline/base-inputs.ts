// What the base's pipeline is given: this run's inputs, with the base's own files and configuration.
import fs from "node:fs";
import path from "node:path";
import { type Board, boardReference, isBuiltIn } from "../boards/boards.ts";
import { isInside } from "../host/files.ts";
import { askGit } from "../host/github/checkout.ts";
import { type AllSettings, allSettings } from "../settings/all.ts";
import { type Inputs, publicName } from "../settings/input.ts";
import { isUnset } from "../settings/parse.ts";
import { limitSettings } from "../settings/limits.ts";
import { reviewSettings } from "../settings/review.ts";
import { scriptFiles } from "../settings/scripts.ts";

export type TypedInputs = (name: string) => string | string[] | undefined;
type Settings = AllSettings & { board: Board };

/** Stands for the repository's root, which differs between the two builds and between machines. */
const ROOT = "\0root";
/** The base must have its own of these, or their growth would be hidden. */
const OF_THE_COMMIT = ["script", "app", "linkerScript"];
/** These change nothing that is measured. */
const OF_THIS_RUN = [
  ...Object.keys({ ...limitSettings, ...reviewSettings }),
  ...["baseline", "board", "outputDir", "cache", "fresh", "comment", "requireOutputs"],
];
const ALIASES = ["config", "version", "url", "sha256"];

const inputs = Object.entries(allSettings as Inputs).filter(
  ([key, { secret }]) => !secret && !OF_THIS_RUN.includes(key),
);

function portable(text: string, root: string): string {
  return text.split(root).reduce((whole, rest) => whole + (/^[\w.-]/.test(rest) ? root : ROOT) + rest);
}

/** What the user typed, by name, in a form that is the same in any folder. */
export function portableInputs(settings: Settings, typed: TypedInputs, root: string): Record<string, string> {
  const { board } = settings;
  const given = [...ALIASES, ...inputs.map(([key]) => publicName(key))].flatMap((name) =>
    isUnset(typed(name)) ? [] : [[name, portable([typed(name)].flat().join("\n"), root)] as const],
  );
  return {
    ...Object.fromEntries(given),
    board: isBuiltIn(board) ? boardReference(board) : portable(board.folder, root),
  };
}

export function inputsAt(root: string, given: Record<string, string>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(given).map(([name, text]) => [name, text.replaceAll(ROOT, () => root)]),
  );
}

export function secretInputs(settings: Settings): Record<string, string> {
  const secrets = Object.entries(settings).filter(
    ([key, value]) => (allSettings as Inputs)[key]?.secret && value,
  );
  return Object.fromEntries(secrets.map(([key, value]) => [publicName(key), value as string]));
}

export function projectFolder({ project }: Settings): string | undefined {
  return project && "folder" in project ? project.folder : undefined;
}

/** The files and folders that make this firmware what it is. */
export function sourcesOf(settings: Settings): string[] {
  const named = [settings.model, scriptFiles(settings), settings.app ?? [], projectFolder(settings) ?? []]
    .flat()
    .filter((file) => path.isAbsolute(file));
  return [...named, ...(isBuiltIn(settings.board) ? [] : [settings.board.folder])];
}

export async function isTracked(root: string, file: string): Promise<boolean> {
  const args = ["--literal-pathspecs", "ls-files", "--recurse-submodules", "--", file];
  return isInside(root, file) && Boolean(await askGit(args, root));
}

/** An SDK, a mirror or a test set that is in no commit belongs to the machine, and serves both builds. */
export async function inputsOfMachine(settings: Settings, root: string): Promise<Record<string, string>> {
  const found: Record<string, string> = {};
  for (const [key] of inputs.filter(([key]) => !OF_THE_COMMIT.includes(key))) {
    const value = settings[key as keyof Settings];
    if (
      typeof value === "string" &&
      path.isAbsolute(value) &&
      fs.existsSync(value) &&
      !(await isTracked(root, value))
    )
      found[publicName(key)] = value;
  }
  return found;
}
