import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import type { ExecutorchPackage } from "../executorch/build.ts";
import { CMAKE_FOLDER, type ExecutorchManifest, MANIFEST_NAME } from "../executorch/manifest.ts";
import { UserError } from "../formats/errors.ts";
import { displayPath } from "../host/files.ts";

export type LinkablePackage = Pick<ExecutorchPackage, "path" | "cmakeDir"> & {
  /** A package in a folder does not know the names of its patches. */
  manifest: ExecutorchManifest & Partial<ExecutorchPackage["manifest"]>;
};

const list = z.array(z.unknown());
const manifestSchema = z.looseObject({
  version: z.string(),
  operators: list,
  delegates: list,
  flags: list,
  components: list,
});

/** Opens a package that build-executorch wrote earlier. */
export function openExecutorchPackage(folder: string): LinkablePackage {
  try {
    const manifest = manifestSchema.parse(
      JSON.parse(fs.readFileSync(path.join(folder, MANIFEST_NAME), "utf8")),
    );
    return {
      path: folder,
      cmakeDir: path.join(folder, CMAKE_FOLDER),
      manifest: manifest as unknown as ExecutorchManifest,
    };
  } catch {
    throw new UserError(
      `${displayPath(folder)} has no usable ${MANIFEST_NAME}. "executorch-package" must name the "path" that build-executorch gives.`,
    );
  }
}
