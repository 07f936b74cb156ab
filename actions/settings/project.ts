import { UserError } from "../formats/errors.ts";
import { listOf, parsePath, settings, single, text, toggle, type Values } from "./input.ts";

/** A folder of the user's, or one in ExecuTorch's source. */
export type ProjectPlace = { folder: string } | { inExecutorch: string };

function parseProject(value: string, base: string): ProjectPlace {
  const inExecutorch = /^executorch:\s*\/?(.*?)\/?$/i.exec(value)?.[1];
  if (inExecutorch === undefined)
    return { folder: parsePath(value.replace(/(^|[\\/])CMake(Lists\.txt|Presets\.json)$/, "$1."), base) };
  if (!/^[\w-][\w.-]*(\/[\w-][\w.-]*)*$/.test(inExecutorch))
    throw new UserError(`"${inExecutorch}" is not a folder of ExecuTorch, such as examples/nxp.`);
  return { inExecutorch };
}

function parseDefinition(item: string): string {
  const definition = /^(?:-D\s*)?([\w.+-]+(?::[A-Z]+)?)\s*=\s*(.*)$/.exec(item);
  if (!definition) throw new UserError(`"${item}" is not a CMake variable. Write NAME=value.`);
  const [, name = "", value = ""] = definition;
  return `${name}=${value.replace(/^"(.*)"$/, "$1")}`;
}

export const projectSettings = settings({
  project: single(
    "Your own CMake project, built in place of our runner. `executorch:<folder>` is one of ExecuTorch's examples.",
    parseProject,
  ),
  preset: text(
    "A configure preset of the project, or its build type when it has no presets. For our runner, one of the board's, such as `debug`. Default: the release one.",
  ),
  cmakeTarget: text("The project's executable target, when it has several."),
  cmakeVariables: listOf("CMake variables for the project, as `NAME=value`.", parseDefinition),
  ccache: toggle("Compile the firmware through ccache, when it is installed.", true),
});

export type ProjectSettings = Values<typeof projectSettings>;
