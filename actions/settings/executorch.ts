import { UserError } from "../formats/errors.ts";
import { unknownName } from "../formats/suggest.ts";
import { cacheSettings, gitSettings, pythonSettings } from "./common.ts";
import { choice, file, location, settings, single, texts, type Values, withDefault } from "./input.ts";
import { nameList } from "./name-list.ts";
import { executorchPatchSettings } from "./patching.ts";

/** Among `executorch-flags`, it builds ExecuTorch's and CMSIS-NN's own code for every operator that they have. */
export const UPSTREAM_KERNELS_FLAG = "-DET_CM33_UPSTREAM_KERNELS";
export const DEFAULT_EXECUTORCH_REF = "v1.4.1";

/** The delegates that run on these boards: their id in a .pte, and their short name. */
export const DELEGATE_NAMES = { EthosUBackend: "ethos-u", NeutronBackend: "neutron" } as const;
export type DelegateId = keyof typeof DELEGATE_NAMES;

function parseRef(ref: string): string {
  if (!/^\w[\w./+-]*$/.test(ref))
    throw new UserError(`"${ref}" is not a git ref. Give a tag such as v1.4.1, or a full commit.`);
  return /^[\da-f]{40}$/i.test(ref) ? ref.toLowerCase() : ref.replace(/^v?(?=\d+\.\d+\.\d+)/i, "v");
}

function parseOperator(text: string): string {
  const name = text.replace(/^torch\.ops\.(\w+)\./, "$1::").replace(/^aten\./, "aten::");
  if (!/^(\w+::)?\w+(\.\w+)?$/.test(name))
    throw new UserError(`"${text}" is not an operator's name. Write it as aten::add.out.`);
  return name.includes("::") ? name : `aten::${name}`;
}

function parseDelegate(name: string): DelegateId {
  const match = Object.entries(DELEGATE_NAMES).find((names) =>
    names.some((known) => known.toLowerCase() === name.toLowerCase()),
  );
  if (!match) throw new UserError(unknownName("delegate", name, Object.values(DELEGATE_NAMES)));
  return match[0] as DelegateId;
}

export const executorchSourceSettings = {
  ...settings({
    ref: single(`ExecuTorch's tag, branch or full commit. Default: \`${DEFAULT_EXECUTORCH_REF}\`.`, parseRef),
    source: location(
      "A local ExecuTorch checkout to build as it is, or the URL of a fork to fetch `ref` from.",
    ),
  }),
  ...gitSettings,
  ...cacheSettings,
};

export const executorchSettings = {
  ...executorchSourceSettings,
  ...settings({
    operators: nameList(
      "Operators to build besides the models' own, with all their dtypes, such as `aten::add.out`.",
      parseOperator,
    ),
    customOperators: nameList(
      "Operators whose kernels your own code registers. Each gets a place in the registry.",
      parseOperator,
    ),
    delegates: nameList("Delegates to build besides the models' own: `ethos-u`, `neutron`.", parseDelegate),
    dtypes: withDefault(
      choice("The dtypes that kernels handle: those that the models use, or all.", ["model", "all"]),
      "model",
    ),
    executorchLog: withDefault(
      choice("What ExecuTorch logs. `minimal` gives each error's file and line, without its text.", [
        "off",
        "minimal",
        "full",
      ]),
      "minimal",
    ),
    executorchFlags: texts("More compiler flags for ExecuTorch, one a line, such as `-O2`."),
    ethosUHeaders: file(
      "The folder with the `ethosu_driver.h` to compile the delegate against. Default: built-in declarations.",
    ),
  }),
  ...executorchPatchSettings,
  ...pythonSettings,
};

export type ExecutorchSourceSettings = Values<typeof executorchSourceSettings>;
export type ExecutorchSettings = Values<typeof executorchSettings>;
