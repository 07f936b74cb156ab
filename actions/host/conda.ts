// Pinned packages of conda-forge, with no conda. It suits those that run from any folder.
import path from "node:path";
import { unpack } from "./archive.ts";
import { download } from "./download.ts";
import { withScratchFolder } from "./files.ts";
import { run } from "./process.ts";
import { provideCondaInstaller, type PythonSettings } from "./python.ts";
import { requireTool } from "./system-tools.ts";

export interface CondaPackage {
  /** Within the channel, such as "linux-64/zlib-1.3.1-hb9d3cd8_2.conda". */
  file: string;
  sha256: string;
}

/** The mirror, or else the address that conda's own library has for the channel. */
export async function condaChannel(settings: PythonSettings): Promise<string> {
  if (settings.condaMirror !== undefined) return settings.condaMirror;
  const { python } = await provideCondaInstaller(settings);
  return (
    await run(python, ["-I", "-c", "import rattler; print(rattler.Channel('conda-forge').base_url)"])
  ).trim();
}

/** `channel` is a URL or a folder. */
export async function installCondaPackage(
  { file, sha256 }: CondaPackage,
  prefix: string,
  channel: string,
): Promise<void> {
  requireTool("zstd");
  const name = path.posix.basename(file, ".conda");
  await withScratchFolder(async (folder) => {
    const archive = path.join(folder, "package");
    await download({ label: name, urls: [`${channel.replace(/\/+$/, "")}/${file}`], sha256, file: archive });
    await unpack(archive, folder);
    await unpack(path.join(folder, `pkg-${name}.tar.zst`), prefix);
  });
}
