import path from "node:path";
import type { Kernel } from "./kernels.ts";
import type { OwnCode } from "./own-kernels.ts";
import { dtypeMask, type SelectedOperator } from "./selection.ts";
import type { SourceTree } from "./source-tree.ts";

const PARAMETERS = "et_cm33::Context& context, et_cm33::Stack stack";

function boxedName({ name }: Kernel): string {
  return name.replace(/\W+/g, "_");
}

/** The name of the file that stands in for a kernel's source. It keeps the name that maps show. */
export function wrapperPath({ library, source }: Kernel): string {
  return `${library}/${path.posix.basename(source)}`;
}

function entryBody({ symbol, first, needsUpstream }: Kernel & OwnCode): string {
  const otherwise = needsUpstream ? `call(::${symbol}, context, stack);` : "refuse(context);";
  return first ? `if (!${first.call}) ${otherwise}` : otherwise;
}

/** A kernel's source, followed by an entry point for each of its selected operators. */
export function wrapperSource(source: string, all: readonly (Kernel & OwnCode)[]): string {
  const kernels = all.filter((kernel) => kernel.source === source);
  const upstream = kernels.filter(({ needsUpstream }) => needsUpstream);
  const includes = new Set([
    ...upstream.flatMap(({ hooks }) => hooks.map((name) => `et_cm33/${name}`)),
    ...upstream.map(() => `executorch/${source}`),
    ...kernels.flatMap(({ first }) => (first ? `et_cm33/${first.header}` : [])),
    "et_cm33/boxing.h",
  ]);
  return [
    ...[...includes].map((file) => `#include <${file}>`),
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
