import path from "node:path";
import { readDepfile } from "../formats/depfile.ts";
import { pathsNamedBy } from "../host/flag-paths.ts";
import { sha256, sha256OfFile } from "../host/hash.ts";
import { tryRun } from "../host/process.ts";
import { sourceFiles } from "../host/source-files.ts";
import { type Toolchain, toolPath } from "../toolchain/toolchain.ts";

/** A digest of the user's files that these flags bring into a compilation, and of the headers that those include. */
export async function digestOfFlagFiles(
  flags: readonly string[],
  toolchain: Toolchain,
): Promise<string | undefined> {
  const named = pathsNamedBy(flags, process.cwd());
  if (named.length === 0) return undefined;
  // ExecuTorch's own headers are not here yet, and -MG passes over them.
  const args = [...flags, "-MM", "-MG", "-xc++", "-"];
  const { stdout } = await tryRun(toolPath(toolchain, "g++"), args, { input: "" });
  const files = [...named, ...readDepfile(stdout).filter((file) => path.isAbsolute(file))];
  const digests = files.flatMap((each) => sourceFiles(each)).map((file) => [file, sha256OfFile(file)]);
  return sha256(JSON.stringify(digests));
}
