// Where code of ours, in firmware/executorch/project, does the work of an ExecuTorch kernel.
import fs from "node:fs";
import type { Dtype } from "../formats/pte/dtypes.ts";
import { productPath } from "../host/product.ts";
import { UPSTREAM_KERNELS_FLAG } from "../settings/executorch.ts";
import type { Kernel } from "./kernels.ts";
import { OWN_OPERATORS, PACKED_OPERATORS } from "./own-operators.ts";
import { dtypeMask } from "./selection.ts";
import type { SourceTree } from "./source-tree.ts";

/** The calls that et_cm33/cmsis_layers.h takes over. */
const LAYER_CALL =
  /\barm_(convolve_wrapper|depthwise_conv_wrapper|fully_connected|avgpool|elementwise_add|transpose)_s8\b/;
const CONVERSION = /^(?:quantized_decomposed|cortex_m)::((?:de)?quantize)_per_tensor\.out$/;
const CONVERTED_DTYPES: Dtype[] = ["float32", "int8", "uint8", "int16"];
/** Our kernels of ATen's operators are written against it. */
const TENSOR_API = "runtime/core/exec_aten/util/tensor_util.h";

export type SourceFolder = "layers" | "tensors";

export interface OwnCode {
  /** Headers that change what the kernel's source calls. */
  hooks: string[];
  /** Our kernel comes first. `call` is an expression that is false when it does not handle the arguments. */
  first?: { header: string; call: string };
  needsUpstream: boolean;
  folders: SourceFolder[];
}

export interface OwnCodeLimits {
  flags: readonly string[];
  /** A patched kernel is built as its user wants it. */
  patched: readonly string[];
  /** Operators whose every call is one that our kernel handles. */
  covered: readonly string[];
}

export function sourcesIn(folder: SourceFolder): string[] {
  return fs
    .readdirSync(productPath("firmware", "executorch", "project", folder))
    .filter((name) => name.endsWith(".cpp"))
    .sort()
    .map((name) => `${folder}/${name}`);
}

function hookedCode(kernel: Kernel, tree: SourceTree): OwnCode {
  if (LAYER_CALL.test(tree.code(kernel.source)))
    return { hooks: ["cmsis_layers.h"], needsUpstream: true, folders: ["layers", "tensors"] };
  return {
    hooks: kernel.name.includes("::quantize_") ? ["saturation.h"] : [],
    needsUpstream: true,
    folders: [],
  };
}

export function ownCodeOf(
  kernel: Kernel,
  tree: SourceTree,
  { flags, patched, covered }: OwnCodeLimits,
): OwnCode {
  const own = OWN_OPERATORS.get(kernel.name);
  const first = own && { header: own.header, call: `call_own(own::${own.entry}, stack)` };
  if (PACKED_OPERATORS.has(kernel.name))
    return { hooks: [], first, needsUpstream: false, folders: ["layers"] };
  if (flags.includes(UPSTREAM_KERNELS_FLAG) || patched.includes(kernel.source))
    return { hooks: [], needsUpstream: true, folders: [] };
  if (first && tree.files.includes(TENSOR_API))
    return { hooks: [], first, needsUpstream: !covered.includes(kernel.name), folders: ["tensors"] };

  const direction = CONVERSION.exec(kernel.name)?.[1];
  if (!direction) return hookedCode(kernel, tree);
  const call = `quantize::convert<quantize::Direction::${direction}, ${dtypeMask([kernel])}>(stack)`;
  return {
    ...hookedCode(kernel, tree),
    first: { header: "quantize_kernels.h", call },
    needsUpstream: !kernel.dtypes?.every((dtype) => CONVERTED_DTYPES.includes(dtype)),
  };
}
