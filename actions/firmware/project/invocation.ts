// From a project and its ingredients to CMake's arguments and environment.
import fs from "node:fs";
import path from "node:path";
import type { Board } from "../../boards/boards.ts";
import type { BuildTools } from "../../host/build-tools.ts";
import { forwardSlashes } from "../../host/files.ts";
import { pathWith } from "../../host/process.ts";
import { productPath } from "../../host/product.ts";
import { sdkProfile } from "../../sdk/profile.ts";
import { rootVariable, type Sdk, toolchainFileOf } from "../../sdk/sdk.ts";
import { toolPath } from "../../toolchain/toolchain.ts";
import type { Ingredients } from "../ingredients.ts";
import type { ProjectPreset } from "./presets.ts";
import type { ProjectSource } from "./source.ts";

export interface ProjectBuild extends Ingredients {
  board: Board;
  source: ProjectSource;
  preset?: ProjectPreset;
  /** For a project without presets. */
  buildType?: string;
  tools: BuildTools;
  buildFolder: string;
  pathFlags: string[];
  /** The folder of model_pte.h. */
  modelFolder?: string;
  /** The variables by which the project finds the model API. */
  modelApi?: Variables;
  /** MCUX_VENV_PATH. */
  venv?: string;
  ccache?: string;
}

type Variables = Record<string, string | undefined>;

function paths(variables: Variables): Variables {
  return Object.fromEntries(
    Object.entries(variables).map(([name, file]) => [name, file && forwardSlashes(file)]),
  );
}

/** For a project that brings no toolchain file. */
function crossCompiling({ toolchain, sdk }: ProjectBuild): Variables {
  return {
    CMAKE_SYSTEM_NAME: "Generic",
    CMAKE_SYSTEM_PROCESSOR: "arm",
    CMAKE_TRY_COMPILE_TARGET_TYPE: "STATIC_LIBRARY",
    ...paths({
      CMAKE_TOOLCHAIN_FILE: sdk && toolchainFileOf(sdk),
      CMAKE_C_COMPILER: toolPath(toolchain, "gcc"),
      CMAKE_CXX_COMPILER: toolPath(toolchain, "g++"),
      CMAKE_ASM_COMPILER: toolPath(toolchain, "gcc"),
    }),
  };
}

/** Later releases count the i.MX 93 as multicore, and refuse a project that names no core. */
function releaseVariables({ board, sdk }: ProjectBuild): Variables {
  return Object.fromEntries(
    Object.entries(sdkProfile(board)?.variablesIfPresent ?? {})
      .filter(([file]) => sdk && fs.existsSync(path.join(sdk.root, file)))
      .flatMap(([, variables]) => Object.entries(variables)),
  );
}

/** What we offer. A variable that the preset or the user sets is theirs. */
export function configureArguments(build: ProjectBuild, userVariables: readonly string[]): string[] {
  const { preset, sdk, source } = build;
  const theirs = [
    ...Object.keys(preset?.variables ?? {}),
    ...userVariables.map((item) => item.replace(/[:=].*/, "")),
  ];
  const generator = preset?.generator ?? "Ninja";
  const offered: Variables = {
    ...(!theirs.includes("CMAKE_TOOLCHAIN_FILE") && crossCompiling(build)),
    ...(!preset && { CMAKE_BUILD_TYPE: build.buildType, ...sdkProfile(build.board)?.variables }),
    ...releaseVariables(build),
    ...source.variables,
    ...build.modelApi,
    ...paths({
      CMAKE_MAKE_PROGRAM: generator.startsWith("Ninja") ? build.tools.ninja : undefined,
      CMAKE_C_COMPILER_LAUNCHER: build.ccache,
      CMAKE_CXX_COMPILER_LAUNCHER: build.ccache,
      CMAKE_PROJECT_INCLUDE: productPath("firmware", "project", "after-project.cmake"),
      ET_CM33_BUILD_FOLDER: build.buildFolder,
      SdkRootDirPath: sdk?.root,
      executorch_DIR: build.executorch?.cmakeDir,
      NEUTRON_LIB_DIR: build.neutron?.folder,
      MODEL_DIR: build.modelFolder,
    }),
    ET_CM33_PATH_FLAGS: build.pathFlags.join(";"),
  };
  const definitions = Object.entries(offered)
    .filter(([name, value]) => value !== undefined && !theirs.includes(name))
    .map(([name, value = ""]) => `${name}=${value}`);
  return [
    "--no-warn-unused-cli",
    ...(preset ? ["--preset", preset.name] : []),
    ...(preset?.generator === undefined ? [`-G${generator}`] : []),
    ...[...definitions, ...userVariables].map((definition) => `-D${definition}`),
    "-C",
    productPath("firmware", "project", "initial-cache.cmake"),
  ];
}

/** SdkRootDirPath has two meanings. A project's files show which it has in mind. */
function sdkRootFor({ board, source }: ProjectBuild, sdk: Sdk): string {
  const next = /\$p?env\{SdkRootDirPath\}[\\/]+(\w+)/i.exec(source.buildFiles)?.[1];
  if (next !== undefined) return next === "mcuxsdk" ? sdk.parent : sdk.root;
  const profile = sdkProfile(board);
  return profile ? rootVariable(sdk, profile) : sdk.root;
}

/** The variables that NXP's projects read, with our tools first on PATH. */
export function projectEnvironment(build: ProjectBuild): NodeJS.ProcessEnv {
  const { toolchain, sdk, neutron, tools, venv } = build;
  const folders = [venv ?? [], toolchain.bin, path.dirname(tools.ninja), path.dirname(tools.cmake)].flat();
  const onPath = (process.env.PATH ?? "").split(path.delimiter);
  return {
    ARMGCC_DIR: toolchain.root,
    ...(sdk && { SdkRootDirPath: forwardSlashes(sdkRootFor(build, sdk)) }),
    ...(venv !== undefined && { MCUX_VENV_PATH: venv }),
    ...(neutron && { NEUTRON_LIB_DIR: neutron.folder }),
    // Moving /usr/bin to the front for Ninja's sake would hide the job's own tools.
    PATH: pathWith(
      ...folders.filter((folder) => [venv, toolchain.bin].includes(folder) || !onPath.includes(folder)),
    ),
    // The SDK may be a cache entry.
    PYTHONPYCACHEPREFIX: path.join(build.buildFolder, "..", "pycache"),
    // CMake 4 refuses a project that declares a minimum below 3.5, as parts of the SDK do.
    CMAKE_POLICY_VERSION_MINIMUM: "3.5",
  };
}
