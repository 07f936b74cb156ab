import path from "node:path";
import { DTYPES, type Dtype } from "../formats/pte/dtypes.ts";
import type { Kernel } from "./kernels.ts";
import type { OwnCode } from "./own-kernels.ts";
import type { SelectedOperator } from "./selection.ts";
import type { SourceTree } from "./source-tree.ts";

const PARAMETERS = "et_cm33::Context& context, et_cm33::Stack stack";

function boxedName({ name }: Kernel): string {
  return name.replace(/\W+/g, "_");
}

/** The name of the file that stands in for a kernel's source. It keeps the name that maps show. */
export function wrapperPath({ library, source }: Kernel): string {
  return `${library}/${path.posix.basename(source)}`;
}

function entryBody(kernel: Kernel & OwnCode): string {
  const upstream = `call(::${kernel.symbol}, context, stack);`;
  if (!kernel.conversion) return upstream;
  const { direction, needsUpstream } = kernel.conversion;
  const kind = `quantize::Direction::${direction}, ${dtypeMask([kernel])}`;
  return `if (!quantize::convert<${kind}>(stack)) ${needsUpstream ? upstream : "quantize::refuse(context);"}`;
}

/** A kernel's source, followed by an entry point for each of its selected operators. */
export function wrapperSource(source: string, all: readonly (Kernel & OwnCode)[]): string {
  const kernels = all.filter((kernel) => kernel.source === source);
  const includes = {
    "et_cm33/cmsis_layers.h": kernels.some(({ layers }) => layers),
    "et_cm33/saturation.h": kernels.some(({ saturates }) => saturates),
    [`executorch/${source}`]: kernels.some(({ conversion }) => conversion?.needsUpstream ?? true),
    "et_cm33/quantize_kernels.h": kernels.some(({ conversion }) => conversion),
    "et_cm33/boxing.h": true,
  };
  return [
    ...Object.entries(includes).flatMap(([file, isNeeded]) => (isNeeded ? `#include <${file}>` : [])),
    "namespace et_cm33::kernels {",
    ...kernels.map((kernel) => `void ${boxedName(kernel)}(${PARAMETERS}) { ${entryBody(kernel)} }`),
    "}\n",
  ].join("\n");
}

export function registrationSource(kernels: readonly Kernel[]): string {
  return [
    "#include <et_cm33/boxing.h>",
    "namespace et_cm33::kernels {",
    ...kernels.map((kernel) => `void ${boxedName(kernel)}(${PARAMETERS});`),
    "static const executorch::runtime::Kernel table[] = {",
    ...kernels.map((kernel) => `    executorch::runtime::Kernel("${kernel.name}", ${boxedName(kernel)}),`),
    "};",
    `static const auto registered = executorch::runtime::register_kernels({table, ${kernels.length}});`,
    "}\n",
  ].join("\n");
}

function dtypeMask(operators: readonly SelectedOperator[]): string {
  if (operators.some(({ dtypes }) => dtypes === undefined)) return "~0ull";
  const used = new Set<Dtype>(operators.flatMap(({ dtypes }) => dtypes ?? []));
  return `0x${[...used].reduce((mask, dtype) => mask + 2 ** DTYPES[dtype].code, 0).toString(16)}ull`;
}

/**
 * The header that ExecuTorch asks whether a dtype switch keeps a case. A switch gives a name of its
 * own choosing, usually its operator's. That name gets the dtypes of every kernel whose source
 * holds it; any other name, or one in shared code, gets those of `all` operators.
 */
export function dtypeSelectionHeader(
  tree: SourceTree,
  kernels: readonly Kernel[],
  shared: readonly string[],
  all: readonly SelectedOperator[],
): string {
  const cases = kernels.flatMap(({ name }) => {
    const literal = `"${name.replace(/.*::/, "")}"`;
    const users = kernels.filter(({ source }) => tree.read(source).includes(literal));
    if (users.length === 0 || shared.some((file) => tree.read(file).includes(literal))) return [];
    return [`      ET_CM33_NAMED(${literal}) ? ${dtypeMask(users)} :`];
  });
  return [
    "#pragma once",
    "#define ET_CM33_NAMED(text) (__builtin_constant_p(__builtin_strcmp(name, text)) && !__builtin_strcmp(name, text))",
    "[[gnu::always_inline]] constexpr bool should_include_kernel_dtype(const char* name, executorch::aten::ScalarType type) {",
    // One expression: GCC would fold a const local before it knows the name.
    "  return 1 & (",
    ...new Set(cases),
    `      ${dtypeMask(all)}) >> static_cast<int>(type);`,
    "}\n",
  ].join("\n");
}
