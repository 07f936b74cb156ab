// Builds our runner, or an app, on the board's port.
import fs from "node:fs";
import path from "node:path";
import { isBuiltIn } from "../boards/boards.ts";
import { FirmwareError, UserError } from "../formats/errors.ts";
import type { BuildTools } from "../host/build-tools.ts";
import { forwardSlashes } from "../host/files.ts";
import { sha256 } from "../host/hash.ts";
import { productPath, productVersion } from "../host/product.ts";
import type { BuildFirmwareSettings } from "../settings/build-firmware.ts";
import { cpuFlagsOf, type Toolchain, toolPath } from "../toolchain/toolchain.ts";
import { freeRtosConfigOf } from "./app-sources.ts";
import { configure } from "./cmake.ts";
import {
  BUILD_ID_PLACEHOLDER,
  cmakeVariables,
  describeFirmware,
  imageFiles,
  writeGenerated,
} from "./generated-files.ts";
import type { Ingredients } from "./ingredients.ts";
import { compileAndLink } from "./link.ts";
import { explainMissingHeader } from "./model-api.ts";
import type { FirmwarePlan } from "./plan.ts";
import { portVariables } from "./port-options.ts";
import { provideCcache } from "./ccache.ts";
import type { LinkedFirmware } from "./publish.ts";
import { type NamedFolders, prefixMapFlags } from "./stable-paths.ts";

const OPTIMISATION = { release: ["-Os", "-DNDEBUG"], debug: ["-Og"] };
const COMPILE_FLAGS = ["-g", "-ffunction-sections", "-fdata-sections", "-fno-common", "-Wall"];
export const CXX_FLAGS = ["-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics"];
const LINK_FLAGS = ["-nostartfiles", "-Wl,--gc-sections", "-Wl,-Map=firmware.map"];

function targetFlags({ board }: FirmwarePlan): string[] {
  return [...cpuFlagsOf(board), "--specs=nano.specs"];
}

export function compileFlagsFor(plan: FirmwarePlan): string[] {
  return [...targetFlags(plan), ...OPTIMISATION[plan.preset.type], ...COMPILE_FLAGS];
}

function withBuildId(linked: Buffer): { elf: Buffer; buildId: string } {
  const buildId = sha256(linked).slice(0, BUILD_ID_PLACEHOLDER.length);
  const elf = Buffer.from(linked);
  for (let at; (at = elf.indexOf(BUILD_ID_PLACEHOLDER)) >= 0;) elf.write(buildId, at);
  return { elf, buildId };
}

function refuseListSeparators(folders: NamedFolders): void {
  const folder = Object.values(folders).find((each) => each?.includes(";"));
  if (folder !== undefined)
    throw new UserError(`CMake cannot build with a ";" in a path. Rename or move ${folder}.`);
}

function compilerArguments(toolchain: Toolchain, tools: BuildTools): string[] {
  const programs = {
    C_COMPILER: toolPath(toolchain, "gcc"),
    CXX_COMPILER: toolPath(toolchain, "g++"),
    ASM_COMPILER: toolPath(toolchain, "gcc"),
    MAKE_PROGRAM: tools.ninja,
  };
  return Object.entries(programs).map(([name, program]) => `-DCMAKE_${name}=${forwardSlashes(program)}`);
}

/** The machine's own flags are for its own programs, and would make the firmware differ. */
const WITHOUT_HOST_FLAGS = Object.fromEntries(
  [
    "CFLAGS",
    "CXXFLAGS",
    "ASMFLAGS",
    "LDFLAGS",
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "CMAKE_BUILD_TYPE",
    "CMAKE_TOOLCHAIN_FILE",
  ].map((name) => [name, undefined]),
);

export async function buildOwnFirmware(
  settings: BuildFirmwareSettings,
  plan: FirmwarePlan,
  ingredients: Ingredients,
  { tools, workFolder }: { tools: BuildTools; workFolder: string },
): Promise<LinkedFirmware> {
  const { toolchain, sdk, executorch, neutron, freeRtos } = ingredients;
  // Without an SDK's headers the whole build is about as quick as restoring a cache.
  const ccache =
    sdk &&
    (await provideCcache(settings, { toolchain, identity: [plan.board.id, plan.preset.name], workFolder }));
  const generated = path.join(workFolder, "generated");
  const tree = {
    tools,
    buildFolder: path.join(workFolder, "cmake"),
    env: { ...WITHOUT_HOST_FLAGS, ...ccache?.env },
  };
  const folders = {
    toolchain: toolchain.root,
    "et-cm33": productPath("firmware"),
    board: isBuiltIn(plan.board) ? undefined : plan.board.folder,
    mcuxsdk: sdk?.root,
    freertos: freeRtos?.kernel,
    executorch: executorch?.path,
    neutron: neutron?.folder,
    app: plan.app?.folder,
    generated,
    ".": tree.buildFolder,
  };
  refuseListSeparators(folders);

  const compileFlags = [...compileFlagsFor(plan), ...settings.firmwareFlags];
  const linkFlags = [
    ...targetFlags(plan),
    ...LINK_FLAGS,
    `-Wl,--defsym=__stack_size__=${plan.layout.stack.size}`,
    ...settings.firmwareFlags,
  ];
  // Only the GCC that wrote the libraries can read their intermediate code. An app that calls
  // ExecuTorch itself may replace any of its weak functions, so it gets the plain ones.
  const optimisesAtLink =
    plan.preset.type === "release" &&
    executorch?.manifest.lto === toolchain.id &&
    (plan.program === "runner" || plan.apiModels.length > 0);
  const cmakePath = (folder: string | undefined): string | undefined => folder && forwardSlashes(folder);
  const descriptor = describeFirmware(plan, ingredients);
  writeGenerated(generated, {
    ...imageFiles(plan, descriptor),
    "settings.cmake": cmakeVariables({
      CMAKE_C_COMPILER_LAUNCHER: cmakePath(ccache?.program),
      CMAKE_CXX_COMPILER_LAUNCHER: cmakePath(ccache?.program),
      ...portVariables(plan, sdk),
      ET_CM33_SDK: cmakePath(sdk?.root),
      ET_CM33_FREERTOS: cmakePath(freeRtos?.kernel),
      ET_CM33_FREERTOS_ADDITIONS: cmakePath(freeRtos?.additions),
      ET_CM33_FREERTOS_CONFIG: freeRtos && plan.app && freeRtosConfigOf(plan.app),
      ET_CM33_NPU: plan.usesNpu ? "1" : "0",
      ET_CM33_APP: cmakePath(plan.app?.folder),
      ET_CM33_APP_SOURCES: plan.app?.sources,
      ET_CM33_MODEL_API: plan.apiModels.length > 0 ? "1" : "0",
      ET_CM33_COMPILE_FLAGS: compileFlags,
      ET_CM33_CXX_FLAGS: CXX_FLAGS,
      ET_CM33_PATH_FLAGS: prefixMapFlags(folders),
      ET_CM33_LINK_FLAGS: linkFlags,
      NEUTRON_LIB_DIR: cmakePath(neutron?.folder),
      executorch_LTO: optimisesAtLink ? "1" : "0",
      executorch_DIR: cmakePath(executorch?.cmakeDir),
    }),
  });

  await configure({
    ...tree,
    source: productPath("firmware", "runner"),
    args: [
      "-GNinja",
      ...compilerArguments(toolchain, tools),
      `-DET_CM33_GENERATED=${forwardSlashes(generated)}`,
    ],
    // Another SDK may lie at the same path, and on macOS and Windows a copy keeps its files' old times.
    key: [toolchain.id, productVersion(), plan.board.id, sdk?.id],
  });
  const elf = path.join(tree.buildFolder, "firmware.elf");
  const map = await compileAndLink(settings, tree, {
    elf,
    map: path.join(tree.buildFolder, "firmware.map"),
    folders,
  })
    .catch((error: unknown) => {
      if (error instanceof FirmwareError) error.message += explainMissingHeader(error.message, plan.models);
      throw error;
    })
    .finally(() => ccache?.finish());
  const flags = [
    ...new Set([...compileFlags, ...CXX_FLAGS, ...linkFlags, ...(optimisesAtLink ? ["-flto"] : [])]),
  ];
  const { program, layout } = descriptor;
  return {
    name: "firmware",
    program,
    preset: plan.preset.name,
    ...withBuildId(fs.readFileSync(elf)),
    map,
    flags,
    layout,
  };
}
