import fs from "node:fs";
import type { Board } from "../boards/boards.ts";
import { UserError } from "../formats/errors.ts";
import { unknownName } from "../formats/suggest.ts";
import { productPath } from "../host/product.ts";
import type { ToolchainSettings } from "../settings/toolchain.ts";

export interface Archive {
  release: string;
  sha256: string;
  /** In order of preference. */
  urls: string[];
}

/** By release, oldest first, then by host such as "linux-x64". */
export type ReleaseTable = Record<string, Record<string, Omit<Archive, "release">>>;

const DEFAULT_RELEASE = "14.2.rel1";

/** Hosts that can run another host's programs. */
const EMULATED: Record<string, string[]> = {
  "win32-x64": ["win32-ia32"],
  "win32-arm64": ["win32-x64", "win32-ia32"],
};

export function releaseTable(): ReleaseTable {
  return JSON.parse(fs.readFileSync(productPath("data", "toolchains.json"), "utf8")) as ReleaseTable;
}

/** "14.2" is always rel1, so that a later respin does not change what a workflow gets. */
function canonicalRelease(version: string): string {
  const [, number, respin = "1"] = /^v?(\d+\.\d+)(?:[.\- ]?rel(\d+))?$/i.exec(version) ?? [];
  return number === undefined ? version : `${number}.rel${respin}`;
}

export function listedArchive(version: string, host = `${process.platform}-${process.arch}`): Archive {
  const table = new Map(Object.entries(releaseTable()));
  const release = canonicalRelease(version);
  const hosts = table.get(release);
  if (!hosts) {
    const known = unknownName("toolchain version", version, [...table.keys(), "system"]);
    throw new UserError(`${known} For any other release, give its "url" and "sha256".`);
  }
  const forHost = (archives: ReleaseTable[string]): Omit<Archive, "release"> | undefined =>
    [host, ...(EMULATED[host] ?? [])].map((name) => archives[name]).find(Boolean);
  const archive = forHost(hosts);
  if (!archive) {
    const others = [...table].filter(([, archives]) => forHost(archives)).map(([name]) => name);
    throw new UserError(
      `Arm publishes no ${release} toolchain for ${host}. Use one of: ${[...others, "system"].join(", ")}.`,
    );
  }
  return { release, ...archive };
}

export function chooseArchive(request: ToolchainSettings & { board?: Board }): Archive {
  const { toolchain, toolchainUrl, toolchainSha256, toolchainMirror } = request;
  if (toolchainUrl !== undefined) {
    if (toolchainSha256 === undefined) {
      throw new UserError(
        `The toolchain at ${toolchainUrl} needs its "sha256": nothing is installed unverified. "sha256sum <archive>" prints it.`,
      );
    }
    return { release: "custom", sha256: toolchainSha256, urls: [toolchainUrl] };
  }
  const archive = listedArchive(toolchain ?? request.board?.toolchain ?? DEFAULT_RELEASE);
  const fileNames = new Set(archive.urls.map((url) => url.slice(url.lastIndexOf("/"))));
  return {
    release: archive.release,
    sha256: toolchainSha256 ?? archive.sha256,
    urls:
      toolchainMirror === undefined
        ? archive.urls
        : [...fileNames].map((name) => toolchainMirror.replace(/[\\/]+$/, "") + name),
  };
}
