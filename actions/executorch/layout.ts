import fs from "node:fs";
import path from "node:path";
import { listFiles } from "../host/files.ts";
import type { DelegateId } from "../settings/executorch.ts";

/** Where things are in ExecuTorch's repository. Folders and patterns, not file lists, so that any ref builds. */

export const FLATBUFFERS_SUBMODULE = "third-party/flatbuffers";
export const CORTEX_M_BUILD_FILE = "backends/cortex_m/CMakeLists.txt";
export const PRIM_OPS_FOLDER = "kernels/prim_ops";
export const PRIM_OPS_TABLE = `${PRIM_OPS_FOLDER}/register_prim_ops.cpp`;

/** Each has YAML files that name its operators' kernels, and op_*.cpp files that define them. */
export const KERNEL_LIBRARIES = [
  { name: "portable_kernels", folder: "kernels/portable" },
  { name: "quantized_kernels", folder: "kernels/quantized" },
  { name: "cortex_m_kernels", folder: "backends/cortex_m/ops" },
] as const;

/** The library of the operators that only we have. */
export const PACKED_LIBRARY = "packed_kernels";

/** Linux's driver and other backends share these folders, so each source is named. No release has them all. */
export const DELEGATE_LIBRARIES: Record<DelegateId, { name: string; sources: RegExp }> = {
  EthosUBackend: {
    name: "executorch_delegate_ethos_u",
    sources:
      /^backends\/arm\/runtime\/(EthosUBackend(_Cortex_M|_CoreDriver|_IoMemcpy)?|EthosUIOPlan|VelaBinStream)\.cpp$/,
  },
  NeutronBackend: {
    name: "executorch_delegate_neutron",
    sources: /^backends\/nxp\/runtime\/NeutronBackend\.cpp$/,
  },
};

/** Files that end in _aten are for PyTorch's tensors; _exec_aten ones serve both kinds. */
export const CORE_SOURCES =
  /^(schema|runtime\/(backend|core(\/exec_aten\/util|\/portable_type)?|executor|kernel|platform))\/\w+(?<!(?<!exec)_aten)\.cpp$|^runtime\/platform\/default\/minimal\.cpp$/;

/** What a project that links the libraries may include. */
export const PUBLIC_HEADERS = /^(runtime|extension|schema|backends\/(arm|nxp))\/.*\.h$/;

const FOLDERS = [
  "runtime",
  "schema",
  PRIM_OPS_FOLDER,
  ...KERNEL_LIBRARIES.map(({ folder }) => folder),
  "backends/arm/runtime",
  "backends/nxp/runtime",
  "extension/data_loader",
  "extension/memory_allocator",
  "extension/runner_util",
];
const FILES = ["LICENSE", "version.txt", CORTEX_M_BUILD_FILE];
const FILES_OF_OTHER_JOBS = [".gitmodules", "torch_pin.py", "backends/nxp/requirements-eiq.txt"];
const EXTENSIONS = ["h", "cpp", "fbs", "yaml"];
const TEST_FOLDERS = ["test", "testing_util"];

export const SPARSE_PATTERNS = [
  ...FOLDERS.flatMap((folder) => EXTENSIONS.map((extension) => `/${folder}/**/*.${extension}`)),
  ...TEST_FOLDERS.map((folder) => `!**/${folder}/**`),
  ...[...FILES, ...FILES_OF_OTHER_JOBS].map((name) => `/${name}`),
];

/** The files of a source tree that a build can read: relative, with "/", sorted. */
export function buildInputs(root: string): string[] {
  const exists = (name: string): boolean => fs.existsSync(path.join(root, name));
  const inFolders = FOLDERS.filter(exists)
    .flatMap((folder) => listFiles(path.join(root, folder)).map((name) => `${folder}/${name}`))
    .filter((name) => EXTENSIONS.includes(path.extname(name).slice(1)))
    .filter((name) => !name.split("/").some((part) => TEST_FOLDERS.includes(part)));
  return [...inFolders, ...FILES.filter(exists)].sort();
}
