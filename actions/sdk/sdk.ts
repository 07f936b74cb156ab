import fs from "node:fs";
import path from "node:path";
import { UserError } from "../formats/errors.ts";
import type { PatchRecord } from "../patching/load.ts";
import { isLicenceFile } from "./path-filter.ts";
import type { SdkProfile } from "./profile.ts";

export interface SdkProject {
  name: string;
  url: string;
  commit: string;
  /** Relative to mcuxsdk/. */
  path: string;
}

/** What an SDK that we laid out says about itself, in a file beside mcuxsdk/. */
export interface SdkRecord {
  /** Changes when the files that were laid out do. */
  id: string;
  board: string;
  version: string;
  manifestCommit?: string;
  /** The mcuxsdk/ that this is a copy of. */
  copiedFrom: string;
  projects: SdkProject[];
  patches: PatchRecord[];
}

export interface Sdk extends Partial<SdkRecord> {
  /** mcuxsdk/ itself. */
  root: string;
  /** The folder that holds mcuxsdk/. */
  parent: string;
  version: string;
  projects: SdkProject[];
  patches: PatchRecord[];
}

export const RECORD_NAME = "et-cm33-sdk.json";
const LANDMARK = "cmake/toolchain/armgcc.cmake";

function versionIn(root: string): string {
  const file = path.join(root, "MCUX_VERSION");
  const text = fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "";
  const parts = ["YEAR", "MAJOR", "MINOR"].map(
    (part) => new RegExp(`${part}\\s*=\\s*(\\d+)`).exec(text)?.[1],
  );
  return parts.every(Boolean)
    ? `v${parts.map((part = "") => part.slice(-2).padStart(2, "0")).join(".")}`
    : "unknown";
}

/** Whether setup-sdk made the SDK at `copy` from the one at `original`. */
function isCopyOf(copy: string, original: string): boolean {
  const record = readRecord(copy) ?? readRecord(path.dirname(copy));
  return record?.copiedFrom === openSdk(original).root;
}

/** The SDK that the user named, or else the one that an earlier step exported. */
export function namedOrExported(named: string | undefined): string | undefined {
  const exported = process.env.SdkRootDirPath || undefined;
  // et-cm33.yml names the same SDK for every step, and setup-sdk has copied it for this job.
  return named === undefined || (exported !== undefined && isCopyOf(exported, named)) ? exported : named;
}

export function readRecord(parent: string): SdkRecord | undefined {
  try {
    return JSON.parse(fs.readFileSync(path.join(parent, RECORD_NAME), "utf8")) as SdkRecord;
  } catch {
    return undefined;
  }
}

/** The SDK at `folder`, which is mcuxsdk/ or the folder that holds it. */
export function openSdk(folder: string): Sdk {
  const root = [path.resolve(folder, "mcuxsdk"), path.resolve(folder)].find((candidate) =>
    fs.existsSync(path.join(candidate, LANDMARK)),
  );
  if (root === undefined) {
    const cause = fs.existsSync(folder) ? `has no ${LANDMARK}, in itself or in mcuxsdk/` : "does not exist";
    throw new UserError(
      `${folder} is not an MCUXpresso SDK: it ${cause}. Set "sdk" or SdkRootDirPath to mcuxsdk/, or to the folder that holds it.`,
    );
  }
  const parent = path.dirname(root);
  return { version: versionIn(root), projects: [], patches: [], ...readRecord(parent), root, parent };
}

export function checkSdk(sdk: Pick<Sdk, "root" | "version">, profile: SdkProfile): void {
  const lacking = Object.entries(profile.requires).find(
    ([name]) => !fs.existsSync(path.join(sdk.root, name)),
  );
  if (!lacking) return;
  throw new UserError(
    `SDK ${sdk.version} has no ${lacking[1]} (${lacking[0]}). Use one that was set up for ${profile.board}, such as ${profile.version}.`,
  );
}

/** SdkRootDirPath as the board's published guide means it. */
export function rootVariable(sdk: Sdk, profile: SdkProfile): string {
  return profile.rootVariable === "parent" ? sdk.parent : sdk.root;
}

/** The full paths of a project's licence texts. */
export function licenceFilesOf(sdk: Sdk, project: SdkProject): string[] {
  const folder = path.join(sdk.root, project.path);
  return fs
    .readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && isLicenceFile(entry.name) && !entry.name.endsWith(".htm"))
    .map((entry) => path.join(folder, entry.name));
}
