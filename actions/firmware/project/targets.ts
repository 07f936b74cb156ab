// Reads what CMake's file API says about a configured project.
import fs from "node:fs";
import path from "node:path";
import { UserError } from "../../formats/errors.ts";
import { unknownName } from "../../formats/suggest.ts";

interface Fragment {
  fragment: string;
  role?: string;
}

interface TargetReply {
  name: string;
  type: string;
  paths: { source: string; build: string };
  artifacts?: { path: string }[];
  link?: { commandFragments?: Fragment[] };
  compileGroups?: { compileCommandFragments?: Fragment[]; defines?: { define: string }[] }[];
}

interface Codemodel {
  configurations: { name: string; targets: { jsonFile: string }[] }[];
}

export interface Executable {
  name: string;
  elf: string;
  map: string;
  /** Compiler and linker flags, as they stand on the command line. */
  flags: string[];
}

function words(fragments: readonly Fragment[] = []): string[] {
  const text = fragments.map(({ fragment }) => fragment).join(" ");
  return (text.match(/(?:"[^"]*"|[^\s"])+/g) ?? []).map((word) => word.replaceAll('"', ""));
}

/** The file of the last -Map, in any of the spellings that GCC passes on to ld. */
export function mapOption(linkWords: readonly string[]): string | undefined {
  const options = linkWords
    .filter((word) => word !== "-Xlinker")
    .flatMap((word) => (word.startsWith("-Wl,") ? word.split(",").slice(1) : [word]));
  const index = options.findLastIndex((option) => /^--?Map(=|$)/.test(option));
  return index < 0 ? undefined : (/=(.*)/.exec(options[index] ?? "")?.[1] ?? options[index + 1]);
}

function choose(executables: readonly TargetReply[], wanted: string | undefined): TargetReply {
  const names = executables.map(({ name }) => name);
  if (wanted !== undefined) {
    const found = [wanted, `${wanted}.elf`].flatMap(
      (name) => executables.find((target) => target.name === name) ?? [],
    );
    if (found[0]) return found[0];
    throw new UserError(unknownName("executable target", wanted, names));
  }
  // A library that the project includes may bring tools and tests of its own.
  const own = executables.filter(({ paths }) => !path.isAbsolute(paths.source));
  const [only] =
    [executables, own, own.filter(({ paths }) => paths.source === ".")].find((some) => some.length === 1) ??
    [];
  if (only) return only;
  throw new UserError(
    names.length === 0
      ? "The project defines no executable, so there is no firmware to build."
      : `The project has several executables. Set "cmake-target" to one of: ${names.join(", ")}.`,
  );
}

/** The project's firmware, and where the build will leave its ELF and map. */
export function findExecutable(
  buildFolder: string,
  options: { target?: string; configuration?: string },
): Executable & { configuration: string } {
  const replies = path.join(buildFolder, ".cmake", "api", "v1", "reply");
  const read = (name: string): unknown => JSON.parse(fs.readFileSync(path.join(replies, name), "utf8"));
  const index =
    fs
      .readdirSync(replies)
      .filter((name) => name.startsWith("index-"))
      .sort()
      .at(-1) ?? "";
  const { reply, cmake } = read(index) as {
    reply: { "codemodel-v2": { jsonFile: string } };
    cmake: { generator: { name: string } };
  };
  const { configurations } = read(reply["codemodel-v2"].jsonFile) as Codemodel;
  const configuration =
    configurations.find(({ name }) => name === (options.configuration ?? "Release")) ?? configurations[0];
  const targets = (configuration?.targets ?? []).map(({ jsonFile }) => read(jsonFile) as TargetReply);
  const target = choose(
    targets.filter(({ type }) => type === "EXECUTABLE"),
    options.target,
  );

  const elf = path.resolve(buildFolder, target.artifacts?.[0]?.path ?? target.name);
  const link = target.link?.commandFragments ?? [];
  const map = mapOption(words(link));
  // Ninja links in the top folder, and Make in the target's own.
  const linkFolder = cmake.generator.name.startsWith("Ninja") ? "." : target.paths.build;
  const compileFlags = (target.compileGroups ?? []).flatMap((group) => [
    ...words(group.compileCommandFragments),
    ...(group.defines ?? []).map(({ define }) => `-D${define}`),
  ]);
  return {
    name: target.name,
    elf,
    map: map === undefined ? `${elf}.map` : path.resolve(buildFolder, linkFolder, map),
    flags: [...new Set([...compileFlags, ...words(link.filter(({ role }) => role === "flags"))])],
    configuration: configuration?.name ?? "",
  };
}
