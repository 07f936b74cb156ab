// Adds a release to data/toolchains.json, or checks the listed ones against Arm's checksum files.
//   npm run refresh-toolchains -- [--base-url URL] [--table FILE] [RELEASE...]
import fs from "node:fs";
import { parseArgs } from "node:util";
import { messageOf } from "../../actions/formats/errors.ts";
import { compareVersions } from "../../actions/formats/units.ts";
import { writeFileAtomically } from "../../actions/host/files.ts";
import { log } from "../../actions/host/log.ts";
import { productPath } from "../../actions/host/product.ts";
import type { ReleaseTable } from "../../actions/toolchain/releases.ts";

const ARM_PACKAGES =
  "https://gitlab.arm.com/api/v4/projects/tooling%2Fgnu-toolchains-for-arm/packages/generic/gnu-toolchain";
const ARCHIVES = {
  "linux-x64": "x86_64-arm-none-eabi.tar.xz",
  "linux-arm64": "aarch64-arm-none-eabi.tar.xz",
  "darwin-arm64": "darwin-arm64-arm-none-eabi.tar.xz",
  "darwin-x64": "darwin-x86_64-arm-none-eabi.tar.xz",
  "win32-x64": "mingw-w64-x86_64-arm-none-eabi.zip",
  "win32-ia32": "mingw-w64-i686-arm-none-eabi.zip",
};

async function publishedDigest(url: string): Promise<string | undefined> {
  const response = await fetch(`${url}.sha256asc`, { signal: AbortSignal.timeout(60_000) });
  if (response.status === 404) return undefined;
  const digest = /^[\da-f]{64}\b/i.exec(await response.text())?.[0];
  if (!response.ok || digest === undefined)
    throw new Error(`${url}.sha256asc is not a checksum file (${response.status}).`);
  return digest.toLowerCase();
}

/** A digest that is already pinned is never replaced: a change needs a person's review. */
async function refreshRelease(
  release: string,
  known: ReleaseTable[string],
  baseUrl: string,
): Promise<ReleaseTable[string]> {
  const hosts = { ...known };
  for (const [host, ending] of Object.entries(ARCHIVES)) {
    const url = known[host]?.urls[0] ?? `${baseUrl}/${release}/arm-gnu-toolchain-${release}-${ending}`;
    const sha256 = await publishedDigest(url);
    if (known[host] && known[host].sha256 !== sha256) {
      throw new Error(
        `${url} is now published with ${sha256 ?? "no digest"}, but ${known[host].sha256} is pinned. Find out why, then edit the table.`,
      );
    }
    if (sha256 !== undefined) hosts[host] ??= { sha256, urls: [url] };
  }
  if (Object.keys(hosts).length === 0)
    throw new Error(`${baseUrl} has no release ${release}. Name it as Arm does, such as 15.2.rel1.`);
  log.info(`${release}: ${Object.keys(hosts).join(", ")}`);
  return hosts;
}

try {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      "base-url": { type: "string", default: ARM_PACKAGES },
      table: { type: "string", default: productPath("data", "toolchains.json") },
    },
  });
  const table = JSON.parse(fs.readFileSync(values.table, "utf8")) as ReleaseTable;
  for (const release of positionals.length > 0
    ? positionals.map((name) => name.toLowerCase())
    : Object.keys(table)) {
    table[release] = await refreshRelease(release, table[release] ?? {}, values["base-url"]);
  }
  const sorted = Object.entries(table).sort(([a], [b]) => compareVersions(a, b));
  writeFileAtomically(values.table, `${JSON.stringify(Object.fromEntries(sorted), null, 2)}\n`);
} catch (error) {
  log.error(messageOf(error));
  process.exitCode = 1;
}
