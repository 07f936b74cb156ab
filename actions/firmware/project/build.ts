// Builds a CMake project that is not ours, as it is.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { boardPath, requireBoard } from "../../boards/boards.ts";
import { Elf } from "../../formats/elf.ts";
import { FirmwareError, UserError } from "../../formats/errors.ts";
import { compareVersions } from "../../formats/units.ts";
import { provideBuildTools } from "../../host/build-tools.ts";
import { displayPath, forwardSlashes, writeFileAtomically } from "../../host/files.ts";
import { log } from "../../host/log.ts";
import { writeHeader } from "../../model/header.ts";
import type { Model } from "../../model/load.ts";
import { provideSdkPython } from "../../sdk/python.ts";
import type { BuildFirmwareSettings } from "../../settings/build-firmware.ts";
import { configure } from "../cmake.ts";
import type { Ingredients } from "../ingredients.ts";
import { compileAndLink } from "../link.ts";
import { linksModelApi, provideModelApi } from "../model-api-project.ts";
import { choosePreset, readPort } from "../port.ts";
import { type NamedFolders, prefixMapFlags, withStablePaths } from "../stable-paths.ts";
import { minimumCmakeOf, runsPrograms, variablesReadBy } from "./build-files.ts";
import { provideCcache } from "../ccache.ts";
import { configureArguments, type ProjectBuild, projectEnvironment } from "./invocation.ts";
import { presetEnvironment, readPreset } from "./presets.ts";
import { openProject, type ProjectSource } from "./source.ts";
import { findExecutable } from "./targets.ts";

type Context = Ingredients & { models: readonly Model[]; workFolder: string };

export interface BuiltProject {
  elf: string;
  map?: string;
  preset?: string;
  flags: string[];
}

const OLDEST_CMAKE = "3.24";
/** What the SDK's own build system asks for. */
const SDK_CMAKE = "3.30";

function usesSdkBuildSystem({ buildFiles }: ProjectSource): boolean {
  return /mcux\.cmake|McuxSDK\b|MCUX_VENV_PATH/.test(buildFiles);
}

async function findSource(settings: BuildFirmwareSettings, context: Context): Promise<ProjectSource> {
  const { project } = settings;
  if (project === undefined) throw new UserError('Name a CMake project with "project".');
  if ("folder" in project) return openProject(project.folder);
  return (await import("./executorch-example.ts")).prepareExample(settings, project.inExecutorch, context);
}

async function findVenv(
  settings: BuildFirmwareSettings,
  source: ProjectSource,
  context: Context,
): Promise<string | undefined> {
  if (!context.sdk || !usesSdkBuildSystem(source)) return undefined;
  return process.env.MCUX_VENV_PATH || (await provideSdkPython(settings)).bin;
}

/** The SDK has a model_pte.h of its own, which a wrong include path would pick without a word. */
function requireEmbedded(model: Model, file: string): void {
  const elf = new Elf(fs.readFileSync(file), path.basename(file));
  if (elf.segments.some((segment) => segment.loadable && elf.segmentBytes(segment).includes(model.bytes)))
    return;
  throw new FirmwareError(
    `${path.basename(file)} does not hold the bytes of ${displayPath(model.path)}. The project took another model_pte.h: check MODEL_DIR and its include paths.`,
  );
}

export async function buildProject(settings: BuildFirmwareSettings, context: Context): Promise<BuiltProject> {
  const { toolchain, sdk, executorch, neutron, models, workFolder } = context;
  const board = requireBoard(settings.board);
  const source = await findSource(settings, context);
  const preset = readPreset(source.folder, settings.preset);
  const hasBoardPresets = sdk && sdk.kind !== "plain" && boardPath(board, "firmware.json") !== undefined;
  const buildType = preset
    ? undefined
    : (settings.preset ?? (hasBoardPresets ? choosePreset(readPort(board), undefined).name : "Release"));
  const cmakeVersions = [
    usesSdkBuildSystem(source) ? SDK_CMAKE : OLDEST_CMAKE,
    ...minimumCmakeOf(source.folder),
    ...(preset?.cmakeVersions ?? []),
  ];
  const identity = [board.id, path.relative(source.root, source.folder), preset?.name ?? buildType];
  const [tools, venv, ccache] = await Promise.all([
    provideBuildTools(settings, cmakeVersions.sort(compareVersions).at(-1)),
    findVenv(settings, source, context),
    provideCcache(settings, { toolchain, identity, workFolder }),
  ]);

  const folders: NamedFolders = {
    toolchain: toolchain.root,
    [forwardSlashes(path.relative(source.folder, source.root)) || "."]: source.root,
    ".": source.folder,
    mcuxsdk: sdk?.root,
    executorch: executorch?.path,
    neutron: neutron?.folder,
    build: workFolder,
  };
  const [model] = models.length === 1 ? models : [];
  const build: ProjectBuild = {
    ...context,
    board,
    source,
    preset,
    buildType,
    tools,
    venv,
    ccache: ccache?.program,
    buildFolder: path.join(workFolder, "project"),
    pathFlags: prefixMapFlags(folders),
    modelApi: linksModelApi(source.buildFiles)
      ? provideModelApi(settings, context, source.buildFiles)
      : undefined,
    modelFolder: model && path.dirname(writeHeader(model, board, path.join(workFolder, "model"))),
  };
  const offered = projectEnvironment(build);
  const env = { ...offered, ...ccache?.env };
  const args = configureArguments(build, settings.cmakeVariables);
  // An edit of a CMake file or a preset may change the target and the cached variables.
  const key = [
    toolchain.id,
    sdk?.id,
    sdk?.patches,
    source.key,
    source.buildFiles,
    preset,
    { ...offered, PATH: "" },
    variablesReadBy(source.buildFiles).map((name) => ({ ...process.env, ...offered })[name]),
  ];
  await configure({
    ...build,
    env,
    source: source.folder,
    args,
    key,
    isVolatile: runsPrograms(source.buildFiles),
  });

  const target = findExecutable(build.buildFolder, {
    target: settings.cmakeTarget,
    configuration: preset?.configuration,
  });
  const jobs = process.env.CMAKE_BUILD_PARALLEL_LEVEL || String(os.availableParallelism() + 1);
  const tree = {
    ...build,
    env: { ...env, ...(preset && presetEnvironment(preset, source.folder, { ...process.env, ...env })) },
    args: [
      "--target",
      target.name,
      "--parallel",
      jobs,
      ...(target.configuration ? ["--config", target.configuration] : []),
    ],
  };
  const map = await compileAndLink(settings, tree, {
    ...target,
    folders,
    buildFiles: source.buildFiles,
  }).finally(() => ccache?.finish());

  if (source.embeds) requireEmbedded(source.embeds, target.elf);
  const mapFile = path.join(workFolder, "project.map");
  if (map === undefined)
    log.warning(`The link left no map at ${target.map}. Add -Wl,-Map=<file> for a memory report.`);
  else writeFileAtomically(mapFile, map);
  return {
    elf: target.elf,
    map: map && mapFile,
    preset: preset?.name ?? buildType,
    flags: target.flags
      .filter((flag) => !build.pathFlags.includes(flag))
      .map((flag) => withStablePaths(flag, folders)),
  };
}
