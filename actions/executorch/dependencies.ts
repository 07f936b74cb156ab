import fs from "node:fs";
import path from "node:path";
import { UserError } from "../formats/errors.ts";
import { provide } from "../host/cache/store.ts";
import { listFiles } from "../host/files.ts";
import { pinRevision } from "../host/git-revision.ts";
import { remoteFor, ShallowClone } from "../host/git.ts";
import { withProgress } from "../host/progress.ts";
import { gitSettingsFor } from "../sdk/git-token.ts";
import type { ExecutorchSourceSettings } from "../settings/executorch.ts";
import { CORTEX_M_BUILD_FILE, FLATBUFFERS_SUBMODULE } from "./layout.ts";
import { SourceTree } from "./source-tree.ts";
import type { ExecutorchSource } from "./source.ts";

/** Third-party code that ends up in the libraries. */
export interface Dependency {
  name: string;
  url: string;
  license: string;
  /** Absent when it came with the user's checkout. */
  commit?: string;
  tree: SourceTree;
}

const FLATBUFFERS = {
  name: "FlatBuffers",
  url: "https://github.com/google/flatbuffers",
  license: "Apache-2.0",
};
const CMSIS_NN = { name: "CMSIS-NN", url: "https://github.com/ARM-software/CMSIS-NN", license: "Apache-2.0" };

/** What ExecuTorch 1.x pins, for a checkout whose submodule is empty. */
const USUAL_FLATBUFFERS_COMMIT = "595bf0007ab1929570c7671f091313c8fc20644e";

async function fetchDependency(
  project: Pick<Dependency, "name" | "url" | "license">,
  revision: string,
  paths: readonly string[],
  settings: ExecutorchSourceSettings,
): Promise<Dependency> {
  const access = gitSettingsFor(project.url, settings);
  const commit = await pinRevision(project.url, revision, access);
  const entry = await provide(
    {
      kind: project.name.toLowerCase(),
      label: `The source of ${project.name}`,
      key: { commit, paths },
      build: (folder) =>
        withProgress(`Fetching ${project.name}`, async () => {
          const clone = await ShallowClone.fetch(remoteFor(project.url, access), commit, folder);
          await clone.checkout([...paths, "/LICENSE*"]);
          clone.dropHistory();
        }),
    },
    settings,
  );
  return { ...project, commit, tree: new SourceTree(entry.path, listFiles(entry.path)) };
}

/** The FlatBuffers headers and licence of a local checkout, if it has that submodule. */
export function checkedOutFlatbuffers(source: ExecutorchSource): SourceTree | undefined {
  const root = path.join(source.path, FLATBUFFERS_SUBMODULE);
  if (source.commit !== undefined || !fs.existsSync(path.join(root, "include"))) return undefined;
  const headers = listFiles(path.join(root, "include")).map((name) => `include/${name}`);
  return new SourceTree(root, [
    ...headers,
    ...fs.readdirSync(root).filter((name) => name.startsWith("LICENSE")),
  ]);
}

export async function provideFlatbuffers(
  source: ExecutorchSource,
  settings: ExecutorchSourceSettings,
): Promise<Dependency> {
  const tree = checkedOutFlatbuffers(source);
  const commit = source.submodules[FLATBUFFERS_SUBMODULE] ?? USUAL_FLATBUFFERS_COMMIT;
  return tree ? { ...FLATBUFFERS, tree } : fetchDependency(FLATBUFFERS, commit, ["/include/"], settings);
}

/** CMSIS-NN at the revision that this ExecuTorch's own build would fetch. */
export function provideCmsisNn(
  executorch: SourceTree,
  settings: ExecutorchSourceSettings,
): Promise<Dependency> {
  const revision = /set\(\s*CMSIS_NN_VERSION\s+"([\w.-]+)"/.exec(executorch.read(CORTEX_M_BUILD_FILE))?.[1];
  if (revision === undefined) {
    throw new UserError(
      `ExecuTorch's ${CORTEX_M_BUILD_FILE} sets no CMSIS_NN_VERSION, so its cortex_m kernels cannot be built. Use another "ref".`,
    );
  }
  return fetchDependency(CMSIS_NN, revision, ["/Include/", "/Source/**/*.c", "/Source/**/*.h"], settings);
}
