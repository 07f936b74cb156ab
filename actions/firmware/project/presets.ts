import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { messageOf, UserError } from "../../formats/errors.ts";
import { unknownName } from "../../formats/suggest.ts";
import { decodeText } from "../../formats/text.ts";
import { displayPath, readUserFile } from "../../host/files.ts";

/** The first CMake to read each version of the presets format, from version 1. */
const CMAKE_FOR_FORMAT = [
  "3.19",
  "3.20",
  "3.21",
  "3.23",
  "3.24",
  "3.25",
  "3.27",
  "3.28",
  "3.30",
  "3.31",
  "4.2",
];
const MAX_BYTES = 4 * 1024 * 1024;

const list = z.union([z.string(), z.array(z.string())]).transform((value) => [value].flat());
const presetSchema = z.object({
  name: z.string(),
  hidden: z.boolean().optional(),
  inherits: list.optional(),
  generator: z.string().optional(),
  toolchainFile: z.string().optional(),
  cacheVariables: z.record(z.string(), z.unknown()).optional(),
  environment: z.record(z.string(), z.string().nullable()).optional(),
  configurePreset: z.string().optional(),
  configuration: z.string().optional(),
});
const fileSchema = z.object({
  version: z.int().positive(),
  cmakeMinimumRequired: z.object({ major: z.int().default(0), minor: z.int().default(0) }).optional(),
  include: z.array(z.string()).default([]),
  configurePresets: z.array(presetSchema).default([]),
  buildPresets: z.array(presetSchema).default([]),
});

type PresetFile = z.output<typeof fileSchema>;
type RawPreset = z.output<typeof presetSchema>;

/** What we need to know of a preset. CMake itself reads the rest. */
export interface ProjectPreset {
  /** Of the configure preset. */
  name: string;
  generator?: string;
  /** For a multi-config generator. */
  configuration?: string;
  /** The CMake variables that it sets. */
  variables: Record<string, unknown>;
  environment: Record<string, string | null>;
  /** The CMake versions that its files ask for. */
  cmakeVersions: string[];
}

function readPresetFile(file: string): PresetFile {
  const text = decodeText(readUserFile(file, "presets file", MAX_BYTES));
  try {
    return fileSchema.parse(JSON.parse(text));
  } catch (error) {
    const cause = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
    throw new UserError(`${displayPath(file)} is not a valid CMake presets file: ${cause}`);
  }
}

function readPresetFiles(folder: string): PresetFile[] {
  const tops = ["CMakePresets.json", "CMakeUserPresets.json"].map((name) => path.join(folder, name));
  const names = new Set(tops.filter((file) => fs.existsSync(file)));
  const files: PresetFile[] = [];
  // A Set's iterator also visits what is added on the way.
  for (const name of names) {
    const file = readPresetFile(name);
    files.push(file);
    const context = { sourceDir: folder, fileDir: path.dirname(name) };
    for (const included of file.include)
      names.add(path.resolve(context.fileDir, expandMacros(included, context, process.env)));
  }
  return files;
}

/** A preset with what it inherits. The earlier parent wins. */
function flatten(preset: RawPreset, all: readonly RawPreset[], lineage: readonly string[] = []): RawPreset {
  const parents = (preset.inherits ?? [])
    .filter((name) => !lineage.includes(name))
    .flatMap((name) => all.find((other) => other.name === name) ?? [])
    .map((parent) => flatten(parent, all, [...lineage, preset.name]));
  return [preset, ...parents].reduce((nearer, further) => ({
    ...further,
    ...nearer,
    cacheVariables: { ...further.cacheVariables, ...nearer.cacheVariables },
    environment: { ...further.environment, ...nearer.environment },
  }));
}

function defaultName(names: readonly string[]): string {
  const releases = names.filter((name) => /release/i.test(name));
  const [only, ...others] = names.includes("release") ? ["release"] : releases.length > 0 ? releases : names;
  if (only !== undefined && others.length === 0) return only;
  throw new UserError(`The project has several presets. Set "preset" to one of: ${names.join(", ")}.`);
}

/** The configure or build preset that `wanted` names. Undefined for a project without presets. */
export function readPreset(folder: string, wanted: string | undefined): ProjectPreset | undefined {
  const files = readPresetFiles(folder);
  const usable = (presets: RawPreset[]): RawPreset[] =>
    presets.filter(({ hidden }) => !hidden).map((preset) => flatten(preset, presets));
  const configures = usable(files.flatMap((file) => file.configurePresets));
  const builds = usable(files.flatMap((file) => file.buildPresets));
  if (configures.length === 0) return undefined;

  const names = [...new Set([...configures, ...builds].map(({ name }) => name))];
  const typed = wanted ?? defaultName(configures.map(({ name }) => name));
  const name = names.includes(typed)
    ? typed
    : names.find((each) => each.toLowerCase() === typed.toLowerCase());
  const build = builds.find((preset) => preset.name === name);
  const configure = configures.find((preset) => preset.name === (build?.configurePreset ?? name));
  if (!configure) throw new UserError(unknownName("preset", typed, names));
  return {
    name: configure.name,
    generator: configure.generator,
    configuration: build?.configuration,
    variables: {
      ...configure.cacheVariables,
      ...(configure.toolchainFile && { CMAKE_TOOLCHAIN_FILE: configure.toolchainFile }),
    },
    environment: { ...configure.environment, ...build?.environment },
    cmakeVersions: files.flatMap(({ version, cmakeMinimumRequired: least }) => [
      ...CMAKE_FOR_FORMAT.slice(0, version).slice(-1),
      ...(least ? [`${least.major}.${least.minor}`] : []),
    ]),
  };
}

function expandMacros(
  text: string,
  context: Record<string, string>,
  parent: NodeJS.ProcessEnv,
  own: (name: string) => string | undefined = (name) => parent[name],
): string {
  const macros: Record<string, string> = { dollar: "$", pathListSep: path.delimiter, ...context };
  return text.replace(/\$(p?env)?\{(\w+)\}/g, (macro, kind: string | undefined, name: string) =>
    kind === undefined ? (macros[name] ?? macro) : ((kind === "env" ? own(name) : parent[name]) ?? ""),
  );
}

/** The variables that `cmake --build --preset` would add, which cannot be told another build folder. */
export function presetEnvironment(
  preset: ProjectPreset,
  folder: string,
  parent: NodeJS.ProcessEnv,
): NodeJS.ProcessEnv {
  const context = {
    sourceDir: folder,
    fileDir: folder,
    sourceParentDir: path.dirname(folder),
    sourceDirName: path.basename(folder),
    presetName: preset.name,
  };
  const valueOf = (name: string, lineage: readonly string[]): string | undefined => {
    const text = preset.environment[name];
    if (typeof text !== "string" || lineage.includes(name)) return parent[name];
    return expandMacros(text, context, parent, (other) => valueOf(other, [...lineage, name]));
  };
  return Object.fromEntries(Object.keys(preset.environment).map((name) => [name, valueOf(name, [])]));
}
