import fs from "node:fs";
import path from "node:path";
import { provideExecutorchSource } from "../executorch/source.ts";
import { UserError } from "../formats/errors.ts";
import { sha256OfFile } from "../host/hash.ts";
import type { ExportSettings } from "./environment.ts";

const FOLDER = "examples/nxp/experimental/cifar_net";

/** Upstream's CifarNet. The wheel lacks its weights, so it comes from the checkout. */
export async function provideCifarnet(
  settings: ExportSettings,
): Promise<{ folder: string; digests: string[] }> {
  const source = await provideExecutorchSource(settings, { paths: [`/${FOLDER}/`] });
  const folder = path.join(source.path, FOLDER);
  const digests = ["cifar_net.py", "cifar_net.pth"].map((name) => {
    // Without its weights, upstream's code would go on with random ones.
    if (fs.existsSync(path.join(folder, name))) return sha256OfFile(path.join(folder, name));
    throw new UserError(`ExecuTorch ${source.version} has no ${FOLDER}/${name}. Choose a "ref" that has it.`);
  });
  return { folder, digests };
}
