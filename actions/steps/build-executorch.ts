import fs from "node:fs";
import path from "node:path";
import { buildExecutorch } from "../executorch/build.ts";
import { CMAKE_FOLDER } from "../executorch/manifest.ts";
import { RECEIPT_NAME } from "../host/cache/receipt.ts";
import { Outputs } from "../host/outputs/outputs.ts";
import { loadModel } from "../model/load.ts";
import { boardSettings, outputSettings } from "../settings/common.ts";
import { executorchSettings } from "../settings/executorch.ts";
import { modelSettings } from "../settings/model.ts";
import { toolchainSettings } from "../settings/toolchain.ts";
import { findToolchain } from "../toolchain/setup.ts";
import { defineStep } from "./step.ts";

const COPY = "executorch";

export default defineStep({
  description: "Build ExecuTorch's static libraries, cut down to the model, as a CMake package.",
  inputs: {
    ...modelSettings,
    ...executorchSettings,
    ...boardSettings,
    ...toolchainSettings,
    outputDir: {
      ...outputSettings.outputDir,
      description: "A folder to copy the package into, as `executorch/`. Default: it stays in the cache.",
    },
  },
  names: { executorchPatches: "patches" },
  outputs: {
    path: "The package's folder, with `lib/` and `include/`.",
    "cmake-dir": "The folder to give CMake as `executorch_DIR`, also exported under that name.",
    version: "ExecuTorch's release, such as `1.4.1`.",
    commit: "ExecuTorch's commit. Empty for a local checkout.",
    "cache-hit": "`true` when a cache supplied the libraries.",
  },
  async run(values) {
    const { outputDir, model, source, ethosUHeaders } = values;
    const outputs =
      outputDir === undefined ? undefined : new Outputs(outputDir, [...model, source, ethosUHeaders]);
    outputs?.claimFolder(COPY);
    const models = model.map((file) => loadModel(file));
    const {
      manifest,
      origin,
      path: cached,
    } = await buildExecutorch(values, { models, toolchain: await findToolchain(values) });
    const filter = (file: string): boolean => !file.endsWith(RECEIPT_NAME);
    const folder =
      (await outputs?.replaceFolder(COPY, (copy) =>
        fs.promises.cp(cached, copy, { recursive: true, filter }),
      )) ?? cached;
    const cmakeDir = path.join(folder, CMAKE_FOLDER);
    return {
      document: { path: folder, cmakeDir, origin, ...manifest },
      text: [
        `ExecuTorch ${manifest.version} (${manifest.ref})`,
        ...manifest.operators.map(
          ({ name, dtypes }) => `  ${name}${dtypes ? ` (${dtypes.join(", ")})` : ""}`,
        ),
        ...manifest.delegates.map((id) => `  delegate ${id}`),
        `executorch_DIR=${cmakeDir}`,
      ].join("\n"),
      outputs: {
        path: folder,
        "cmake-dir": cmakeDir,
        version: manifest.version,
        commit: manifest.commit ?? "",
        "cache-hit": origin !== "built",
      },
      environment: { executorch_DIR: cmakeDir },
    };
  },
});
