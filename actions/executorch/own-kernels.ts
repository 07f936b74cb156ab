// Where code of ours, in firmware/executorch/project, does the work of an ExecuTorch kernel.
import type { Dtype } from "../formats/pte/dtypes.ts";
import type { Kernel } from "./kernels.ts";
import type { SourceTree } from "./source-tree.ts";

/** Among `executorch-flags`, it builds ExecuTorch's and CMSIS-NN's own code for everything. */
const UPSTREAM_ONLY = "-DET_CM33_UPSTREAM_KERNELS";

export const LAYER_SOURCES = ["arithmetic", "convolution", "depthwise", "fully_connected"].map(
  (name) => `layers/${name}.cpp`,
);

/** The calls that et_cm33/cmsis_layers.h takes over. */
const LAYER_CALL = /\barm_(convolve_wrapper|depthwise_conv_wrapper|fully_connected)_s8\b/;
const CONVERSION = /^(?:quantized_decomposed|cortex_m)::((?:de)?quantize)_per_tensor\.out$/;
const CONVERTED_DTYPES: Dtype[] = ["float32", "int8", "uint8", "int16"];

export interface OwnCode {
  /** The kernel's source calls our layers in place of CMSIS-NN's. */
  layers?: boolean;
  /** The kernel's source rounds through et_cm33/saturation.h. */
  saturates?: boolean;
  /** Our function comes first. ExecuTorch's is still needed for dtypes that ours lacks. */
  conversion?: { direction: string; needsUpstream: boolean };
}

export interface OwnCodeLimits {
  flags: readonly string[];
  /** A patched kernel is built as its user wants it. */
  patched: readonly string[];
}

export function ownCodeOf(kernel: Kernel, tree: SourceTree, { flags, patched }: OwnCodeLimits): OwnCode {
  if (flags.includes(UPSTREAM_ONLY) || patched.includes(kernel.source)) return {};
  const [, direction] = CONVERSION.exec(kernel.name) ?? [];
  const saturates = kernel.name.includes("::quantize_");
  if (!direction) return { saturates, layers: LAYER_CALL.test(tree.code(kernel.source)) };
  const needsUpstream = !kernel.dtypes?.every((dtype) => CONVERTED_DTYPES.includes(dtype));
  return { saturates: saturates && needsUpstream, conversion: { direction, needsUpstream } };
}
