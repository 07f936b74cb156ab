import { UserError } from "../formats/errors.ts";
import type { ExecutorchSettings } from "../settings/executorch.ts";
import { dtypeSelectionHeader, registrationSource, wrapperPath, wrapperSource } from "./generate.ts";
import type { Kernels } from "./kernels.ts";
import {
  CORE_SOURCES,
  DELEGATE_LIBRARIES,
  KERNEL_LIBRARIES,
  PACKED_LIBRARY,
  PRIM_OPS_FOLDER,
} from "./layout.ts";
import { cmsisNnClosure, kernelClosure } from "./needed-sources.ts";
import { type OwnCodeLimits, ownCodeOf, type SourceFolder, sourcesIn } from "./own-kernels.ts";
import type { Selection } from "./selection.ts";
import type { SourceTree } from "./source-tree.ts";

export interface Library {
  name: string;
  /** Relative to the build's folder. */
  sources: string[];
  /** It registers itself from a constructor that nothing refers to, so it must be linked whole. */
  whole?: boolean;
}

export interface Plan {
  /** In link order. */
  libraries: Library[];
  /** Files to write into the build's folder. */
  generated: Record<string, string>;
  definitions: string[];
  registrySize: number;
}

export interface Sources extends Kernels, OwnCodeLimits {
  tree: SourceTree;
  cmsisNn?: SourceTree;
}

const LOG_DEFINITIONS: Record<ExecutorchSettings["executorchLog"], string[]> = {
  off: ["ET_LOG_ENABLED=0"],
  minimal: ["ET_LOG_ENABLED=0", "ET_CM33_LOG_PLACES"],
  full: ["ET_LOG_ENABLED=1", "ET_MIN_LOG_LEVEL=Info"],
};

function inExecutorch(files: readonly string[]): string[] {
  return files.map((file) => `executorch/${file}`);
}

function delegateLibraries(tree: SourceTree, { delegates }: Selection): Library[] {
  return delegates.map((id) => {
    const { name, sources } = DELEGATE_LIBRARIES[id];
    const files = tree.matching(sources);
    if (files.length === 0)
      throw new UserError(`This ExecuTorch has no source for the delegate ${id}. Use a later "ref".`);
    return { name, sources: inExecutorch(files), whole: true };
  });
}

/** Decides what to compile, and writes the code that upstream's build gets from torchgen. */
export function planBuild(
  { tree, kernels: declared, primOperators, cmsisNn, ...limits }: Sources,
  selection: Selection,
  logging: ExecutorchSettings["executorchLog"],
): Plan {
  const kernels = declared.map((kernel) => ({ ...kernel, ...ownCodeOf(kernel, tree, limits) }));
  const kernelSources = kernels.filter(({ needsUpstream }) => needsUpstream).map(({ source }) => source);
  const used = kernelClosure(tree, kernelSources);
  const shared = used.filter((file) => !kernelSources.includes(file));
  const primSources =
    primOperators.length > 0 ? tree.matching(new RegExp(`^${PRIM_OPS_FOLDER}/\\w+\\.cpp$`)) : [];
  const registrySize = kernels.length + primOperators.length + selection.customOperators.length;
  const ownSources = (folder: SourceFolder): string[] =>
    kernels.some(({ folders }) => folders.includes(folder)) ? sourcesIn(folder) : [];

  const libraries: Library[] = [
    ...delegateLibraries(tree, selection),
    {
      name: "executorch_selected_ops",
      sources: kernels.length > 0 ? ["register_kernels.cpp"] : [],
      whole: true,
    },
    { name: "executorch_prim_ops", sources: inExecutorch(primSources), whole: true },
    ...[...KERNEL_LIBRARIES.map(({ name }) => name), PACKED_LIBRARY].map((name) => ({
      name,
      sources: [...new Set(kernels.filter(({ library }) => library === name).map(wrapperPath))],
    })),
    { name: "et_cm33_layers", sources: ownSources("layers") },
    { name: "et_cm33_tensors", sources: ownSources("tensors") },
    { name: "kernels_util_all_deps", sources: inExecutorch(shared.filter((file) => file.endsWith(".cpp"))) },
    {
      name: "cmsis-nn",
      sources: cmsisNn
        ? cmsisNnClosure(cmsisNn, used.map((file) => tree.code(file)).join("\n")).map(
            (file) => `cmsis-nn/${file}`,
          )
        : [],
    },
    { name: "executorch_core", sources: [...inExecutorch(tree.matching(CORE_SOURCES)), "log_place.cpp"] },
  ];
  return {
    libraries: libraries.filter(({ sources }) => sources.length > 0),
    generated: {
      ...Object.fromEntries(
        kernels.map((kernel) => [wrapperPath(kernel), wrapperSource(kernel.source, kernels)]),
      ),
      "register_kernels.cpp": registrationSource(kernels),
      "include/selected_op_variants.h": dtypeSelectionHeader(tree, kernels, shared, selection.operators),
    },
    definitions: [
      ...LOG_DEFINITIONS[logging],
      `MAX_KERNEL_NUM=${Math.max(1, registrySize)}`,
      `ET_ENABLE_DEPRECATED_CONSTANT_BUFFER=${Number(selection.constantBuffer)}`,
      ...primOperators.flatMap(({ macro }) => macro ?? []),
    ],
    registrySize,
  };
}
