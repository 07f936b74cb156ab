// Pinned packages of conda-forge, with no conda. It suits those that run from any folder.
import path from "node:path";
import { unpack } from "./archive.ts";
import { download } from "./download.ts";
import { withScratchFolder } from "./files.ts";
import { requireTool } from "./system-tools.ts";

const CHANNEL = "https://conda.anaconda.org/conda-forge";

export interface CondaPackage {
  /** Within the channel, such as "linux-64/zlib-1.3.1-hb9d3cd8_2.conda". */
  file: string;
  sha256: string;
}

/** `mirror` is a URL or a folder, in place of the channel. */
export async function installCondaPackage(
  { file, sha256 }: CondaPackage,
  prefix: string,
  mirror = CHANNEL,
): Promise<void> {
  requireTool("zstd");
  const name = path.posix.basename(file, ".conda");
  await withScratchFolder(async (folder) => {
    const archive = path.join(folder, "package");
    await download({ label: name, urls: [`${mirror.replace(/\/+$/, "")}/${file}`], sha256, file: archive });
    await unpack(archive, folder);
    await unpack(path.join(folder, `pkg-${name}.tar.zst`), prefix);
  });
}
