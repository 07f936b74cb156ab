import fs from "node:fs";
import path from "node:path";
import { UserError } from "../formats/errors.ts";
import type { PatchRecord } from "../patching/load.ts";
import { isLicenceFile } from "./path-filter.ts";
import { namesOwnSdk, type SdkProfile } from "./profile.ts";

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
  /** NXP's SDK as west lays it out, as its SDK Builder packs it, or any other folder. */
  kind: keyof typeof TOOLCHAIN_FILES | "plain";
  /** mcuxsdk/ itself. */
  root: string;
  /** The folder that holds mcuxsdk/. */
  parent: string;
  version: string;
  projects: SdkProject[];
  patches: PatchRecord[];
}

export const RECORD_NAME = "et-cm33-sdk.json";
/** They also tell the two layouts apart. */
const TOOLCHAIN_FILES = {
  mcuxsdk: "cmake/toolchain/armgcc.cmake",
  packaged: "tools/cmake_toolchain_files/armgcc.cmake",
};

export function kindOf(root: string): Sdk["kind"] {
  const kinds = ["mcuxsdk", "packaged"] as const;
  return kinds.find((kind) => fs.existsSync(path.join(root, TOOLCHAIN_FILES[kind]))) ?? "plain";
}

/** The SDK's own CMake toolchain file, if it is NXP's. */
export function toolchainFileOf({ kind, root }: Sdk): string | undefined {
  return kind === "plain" ? undefined : path.join(root, TOOLCHAIN_FILES[kind]);
}

/** The packaged SDK that holds `folder`, whose projects find it by relative paths. */
export function packagedSdkAround(folder: string): string | undefined {
  if (kindOf(folder) === "packaged") return folder;
  return path.dirname(folder) === folder ? undefined : packagedSdkAround(path.dirname(folder));
}

function packagedVersionIn(root: string): string | undefined {
  const manifest = fs.readdirSync(root).find((name) => /_manifest.*\.xml$/.test(name));
  return (
    manifest &&
    /<ksdk\s[^>]*\bversion="([^"]+)"/.exec(fs.readFileSync(path.join(root, manifest), "utf8"))?.[1]
  );
}

function versionIn(root: string): string {
  const file = path.join(root, "MCUX_VERSION");
  const text = fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "";
  const parts = ["YEAR", "MAJOR", "MINOR"].map(
    (part) => new RegExp(`${part}\\s*=\\s*(\\d+)`).exec(text)?.[1],
  );
  return parts.every(Boolean)
    ? `v${parts.map((part = "") => part.slice(-2).padStart(2, "0")).join(".")}`
    : (packagedVersionIn(root) ?? "unknown");
}

/** Whether setup-sdk made the SDK at `copy` from the one at `original`. */
function isCopyOf(copy: string, original: string): boolean {
  const record = readRecord(copy) ?? readRecord(path.dirname(copy));
  return [path.resolve(original, "mcuxsdk"), path.resolve(original)].some(
    (root) => root === record?.copiedFrom,
  );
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
export function openSdk(folder: string, profile?: SdkProfile): Sdk {
  const isOurCopy = (root: string): boolean =>
    path.basename(root) === "mcuxsdk" && fs.existsSync(root) && readRecord(path.dirname(root)) !== undefined;
  const found = [path.resolve(folder, "mcuxsdk"), path.resolve(folder)].find(
    (candidate) => kindOf(candidate) !== "plain" || isOurCopy(candidate),
  );
  const root = found ?? (namesOwnSdk(profile) ? path.resolve(folder) : undefined);
  if (root !== undefined && !fs.statSync(root, { throwIfNoEntry: false })?.isDirectory())
    throw new UserError(
      `The SDK ${folder} is not a folder. Check "sdk", or "folder" in the board's sdk.json.`,
    );
  if (root === undefined) {
    const cause = fs.existsSync(folder)
      ? `has no ${TOOLCHAIN_FILES.mcuxsdk}, in itself or in mcuxsdk/, and no ${TOOLCHAIN_FILES.packaged}`
      : "does not exist";
    throw new UserError(
      `${folder} is not an MCUXpresso SDK: it ${cause}. Set "sdk" or SdkRootDirPath to mcuxsdk/, or to the folder that holds it.`,
    );
  }
  const parent = path.dirname(root);
  const record = isOurCopy(root) ? readRecord(parent) : undefined;
  return { version: versionIn(root), projects: [], patches: [], ...record, kind: kindOf(root), root, parent };
}

export function checkSdk(sdk: Pick<Sdk, "root" | "version">, profile: SdkProfile): void {
  // The profile's paths are those of the other layout.
  if (kindOf(sdk.root) === "packaged" && !namesOwnSdk(profile)) return;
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
  return sdk.kind === "mcuxsdk" && profile.rootVariable === "parent" ? sdk.parent : sdk.root;
}

/** The full paths of a project's licence texts. */
export function licenceFilesOf(sdk: Sdk, project: SdkProject): string[] {
  const folder = path.join(sdk.root, project.path);
  return fs
    .readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && isLicenceFile(entry.name) && !entry.name.endsWith(".htm"))
    .map((entry) => path.join(folder, entry.name));
}
