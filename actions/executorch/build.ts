import fs from "node:fs";
import path from "node:path";
import type { Board } from "../boards/boards.ts";
import { UserError } from "../formats/errors.ts";
import { type Entry, provide } from "../host/cache/store.ts";
import { displayPath } from "../host/files.ts";
import { sha256, sha256OfFile, sha256OfFolder } from "../host/hash.ts";
import { productPath } from "../host/product.ts";
import { recipeDigest } from "../host/recipe-digest.ts";
import { describePatches, loadPatches, type PatchRecord } from "../patching/load.ts";
import type { ExecutorchSettings } from "../settings/executorch.ts";
import { cpuFlagsOf, type Toolchain } from "../toolchain/toolchain.ts";
import { checkedOutFlatbuffers } from "./dependencies.ts";
import { digestOfFlagFiles } from "./flag-files.ts";
import { buildInputs } from "./layout.ts";
import { CMAKE_FOLDER, type ExecutorchManifest, MANIFEST_NAME } from "./manifest.ts";
import { checkPackedOperators } from "./packed-operators.ts";
import { type NamedProgram, select } from "./selection.ts";
import { SourceTree } from "./source-tree.ts";
import { type ExecutorchSource, provideExecutorchSource } from "./source.ts";

export interface ExecutorchPackage extends Entry {
  /** The value for CMake's `executorch_DIR`. */
  cmakeDir: string;
  manifest: ExecutorchManifest & { ref: string; patches: PatchRecord[] };
}

export interface ExecutorchInputs {
  toolchain: Toolchain | Promise<Toolchain>;
  models: readonly NamedProgram[];
  source?: ExecutorchSource | Promise<ExecutorchSource>;
}

function digestOfCheckout(source: ExecutorchSource): string {
  const digests = [new SourceTree(source.path, buildInputs(source.path)), checkedOutFlatbuffers(source)].map(
    (tree) => tree?.files.map((name) => [name, sha256OfFile(path.join(tree.root, name))]),
  );
  return sha256(JSON.stringify(digests));
}

function digestOfDriverHeaders(folder: string | undefined): string | undefined {
  if (folder === undefined) return undefined;
  if (fs.existsSync(path.join(folder, "ethosu_driver.h"))) return sha256OfFolder(folder);
  throw new UserError(
    `${displayPath(folder)} holds no ethosu_driver.h. "ethos-u-headers" must name the core driver's include folder.`,
  );
}

/** Static libraries cut down to the models, with their headers and a CMake package. */
export async function buildExecutorch(
  settings: ExecutorchSettings & { board?: Board },
  inputs: ExecutorchInputs,
): Promise<ExecutorchPackage> {
  const selection = select(settings, inputs.models);
  const patches = await loadPatches(settings.executorchPatches);
  const [toolchain, source] = await Promise.all([
    inputs.toolchain,
    inputs.source ?? provideExecutorchSource(settings),
  ]);
  const cpuFlags = cpuFlagsOf(settings.board);
  await checkPackedOperators(selection, { cpuFlags, patches, flags: settings.executorchFlags });
  const entry = await provide(
    {
      kind: "executorch",
      label: `ExecuTorch ${source.version} libraries`,
      key: {
        source: source.commit ?? digestOfCheckout(source),
        patches: patches.map((patch) => patch.sha256),
        toolchain: toolchain.id,
        "CPU flags": cpuFlags,
        operators: [selection.operators.map(({ name }) => name), selection.customOperators],
        dtypes: [selection.operators.map(({ dtypes }) => dtypes), selection.covered],
        delegates: selection.delegates,
        "constant layout": selection.constantBuffer,
        "executorch-log": settings.executorchLog,
        "executorch-flags": settings.executorchFlags,
        "what executorch-flags name": await digestOfFlagFiles(settings.executorchFlags, toolchain),
        "ethos-u-headers": digestOfDriverHeaders(settings.ethosUHeaders),
        "et-cm33": [recipeDigest("executorch"), sha256OfFolder(productPath("firmware", "executorch"))],
      },
      async build(folder) {
        const { assemblePackage } = await import("./assemble.ts");
        await assemblePackage({ source, patches, selection, toolchain, cpuFlags, settings }, folder);
      },
    },
    settings,
  );
  const manifest = JSON.parse(
    fs.readFileSync(path.join(entry.path, MANIFEST_NAME), "utf8"),
  ) as ExecutorchManifest;
  return {
    ...entry,
    cmakeDir: path.join(entry.path, CMAKE_FOLDER),
    manifest: { ref: source.ref, patches: describePatches(patches), ...manifest },
  };
}
