import fs from "node:fs";
import path from "node:path";
import { provideBuildTools } from "../host/build-tools.ts";
import { isInside, listFiles, withScratchFolder } from "../host/files.ts";
import { productPath } from "../host/product.ts";
import { applyPatches } from "../patching/apply.ts";
import type { Patch } from "../patching/patch.ts";
import type { ExecutorchSettings } from "../settings/executorch.ts";
import type { Toolchain } from "../toolchain/toolchain.ts";
import { cmakeSet, compile, COMPILER_FLAGS } from "./compile.ts";
import { type Dependency, provideCmsisNn, provideFlatbuffers } from "./dependencies.ts";
import { provideFlatc } from "./flatc.ts";
import { findKernels } from "./kernels.ts";
import { buildInputs, PUBLIC_HEADERS } from "./layout.ts";
import { CMAKE_FOLDER, type Component, type ExecutorchManifest, MANIFEST_NAME } from "./manifest.ts";
import { type Library, planBuild } from "./plan.ts";
import type { Selection } from "./selection.ts";
import { SourceTree } from "./source-tree.ts";
import { EXECUTORCH_URL, type ExecutorchSource, provideExecutorchSource } from "./source.ts";

export interface Order {
  source: ExecutorchSource;
  patches: readonly Patch[];
  selection: Selection;
  toolchain: Toolchain;
  cpuFlags: readonly string[];
  settings: ExecutorchSettings;
}

function copyFolder(from: string, to: string): void {
  const tree = new SourceTree(from, listFiles(from));
  tree.copy(tree.files, to);
}

async function patchedFiles(patches: readonly Patch[]): Promise<string[]> {
  return (await Promise.all(patches.map((patch) => patch.files()))).flat();
}

/** A patch may also touch tests and build files, which the libraries need not but the patch does. */
async function copyPatchedFiles({ source, patches, settings }: Order, root: string): Promise<void> {
  const names = (await patchedFiles(patches)).filter(
    (name) => isInside(root, path.resolve(root, name)) && !fs.existsSync(path.join(root, name)),
  );
  if (names.length === 0) return;
  const paths = names.map((name) => `/${name.replace(/[\\*?[]/g, "\\$&")}`);
  const wider =
    source.commit === undefined
      ? source
      : await provideExecutorchSource({ ...settings, ref: source.commit }, { paths });
  const present = names.filter((name) =>
    fs.lstatSync(path.join(wider.path, name), { throwIfNoEntry: false })?.isFile(),
  );
  new SourceTree(wider.path, present).copy(present, root);
}

/** Builds in a copy: includes need a folder named "executorch", and patches must not reach the original. */
async function stage(order: Order, work: string): Promise<SourceTree> {
  const { source, patches, settings } = order;
  const root = path.join(work, "executorch");
  copyFolder(productPath("firmware", "executorch", "project"), work);
  if (settings.ethosUHeaders !== undefined) copyFolder(settings.ethosUHeaders, path.join(work, "ethos-u"));
  const original = new SourceTree(source.path, buildInputs(source.path));
  original.copy(original.files, root);
  await copyPatchedFiles(order, root);
  await applyPatches(root, patches);
  return new SourceTree(root, buildInputs(root));
}

function keepLicense({ name, url, license, commit, tree }: Dependency, folder: string): Component {
  const files = tree.matching(/^LICENSE[^/]*$/);
  tree.copy(files, path.join(folder, "licenses", name));
  return { name, commit, url, license, licenseFiles: files.map((file) => `licenses/${name}/${file}`) };
}

function writeCmakePackage(
  folder: string,
  libraries: readonly Library[],
  manifest: ExecutorchManifest,
): void {
  const named = (whole: boolean): string[] =>
    libraries.filter((library) => Boolean(library.whole) === whole).map(({ name }) => name);
  copyFolder(productPath("firmware", "executorch", "package"), path.join(folder, CMAKE_FOLDER));
  fs.writeFileSync(
    path.join(folder, CMAKE_FOLDER, "contents.cmake"),
    [
      cmakeSet("executorch_VERSION", [manifest.version]),
      cmakeSet("executorch_LOG", [manifest.log]),
      cmakeSet(
        "executorch_OPERATORS",
        manifest.operators.map(({ name }) => name),
      ),
      cmakeSet("executorch_DELEGATES", manifest.delegates),
      cmakeSet("_executorch_whole", named(true)),
      cmakeSet("_executorch_plain", named(false)),
    ].join(""),
  );
}

/** Fills `folder` with the libraries, their headers and licences, the CMake package and the manifest. */
export function assemblePackage(order: Order, folder: string): Promise<void> {
  const { source, selection, toolchain, cpuFlags, settings } = order;
  return withScratchFolder(async (scratch) => {
    // The compiler sees real paths, and only those are mapped out of its output.
    const work = fs.realpathSync.native(scratch);
    const tree = await stage(order, work);
    const found = findKernels(tree, selection.operators, source.version);

    const headers = provideFlatbuffers(source, settings);
    const [flatbuffers, flatc, buildTools, cmsisNn] = await Promise.all([
      headers,
      headers.then((dependency) => provideFlatc(dependency.tree, settings)),
      provideBuildTools(settings),
      found.kernels.some(({ library }) => library === "cortex_m_kernels")
        ? provideCmsisNn(tree, settings)
        : undefined,
    ]);
    flatbuffers.tree.copy(flatbuffers.tree.matching(/^include\//), work);
    cmsisNn?.tree.copy(cmsisNn.tree.files, path.join(work, "cmsis-nn"));

    const limits = {
      flags: settings.executorchFlags,
      patched: await patchedFiles(order.patches),
      covered: selection.covered,
    };
    const plan = planBuild(
      { tree, ...found, ...limits, cmsisNn: cmsisNn?.tree },
      selection,
      settings.executorchLog,
    );
    await compile(work, plan, { ...buildTools, toolchain, cpuFlags, flatc }, settings.executorchFlags);

    copyFolder(path.join(work, "out", "lib"), path.join(folder, "lib"));
    tree.copy(tree.matching(PUBLIC_HEADERS), path.join(folder, "include", "executorch"));
    const executorch = {
      name: "ExecuTorch",
      url: EXECUTORCH_URL,
      license: "BSD-3-Clause",
      commit: source.commit,
      tree,
    };
    const manifest: ExecutorchManifest = {
      version: source.version,
      commit: source.commit,
      operators: [
        ...selection.operators,
        ...found.primOperators
          .filter(({ name }) => !selection.operators.some((other) => other.name === name))
          .map(({ name }) => ({ name })),
      ],
      customOperators: selection.customOperators,
      registrySize: plan.registrySize,
      delegates: selection.delegates,
      constantBuffer: selection.constantBuffer,
      log: settings.executorchLog,
      flags: [...cpuFlags, ...COMPILER_FLAGS, ...settings.executorchFlags],
      lto: toolchain.id,
      libraries: plan.libraries.map(({ name }) => `lib${name}.a`),
      components: [
        { ...keepLicense(executorch, folder), version: source.version },
        ...[flatbuffers, cmsisNn].flatMap((dependency) =>
          dependency ? keepLicense(dependency, folder) : [],
        ),
      ],
    };
    writeCmakePackage(folder, plan.libraries, manifest);
    fs.writeFileSync(path.join(folder, MANIFEST_NAME), `${JSON.stringify(manifest, null, 2)}\n`);
  });
}
