// The operators that have a whole kernel of ours, in firmware/executorch/project/include/et_cm33.
import type { Dtype } from "../formats/pte/dtypes.ts";

export interface OwnOperator {
  header: string;
  /** In the namespace et_cm33::own. */
  entry: string;
  /** Whether it handles every call whose tensors have these dtypes, in order. */
  takes: (dtypes: readonly Dtype[]) => boolean;
}

type Takes = OwnOperator["takes"];

function among(...taken: Dtype[]): Takes {
  return (dtypes) => dtypes.every((dtype) => taken.includes(dtype));
}

const anyOneDtype: Takes = (dtypes) => new Set(dtypes).size === 1;

function from(header: string, takes: Takes, entries: Record<string, string>): [string, OwnOperator][] {
  return Object.entries(entries).map(([name, entry]) => [name, { header, entry, takes }]);
}

/** Only our exporter writes these, and ExecuTorch has no kernel for them. */
export const PACKED_OPERATORS = new Map(
  from("packed_kernels.h", () => true, {
    "et_cm33::packed_batched_linear.out": "run_packed<layers::convolve_packed>",
    "et_cm33::packed_conv2d.out": "run_packed<layers::convolve_packed>",
    "et_cm33::packed_depthwise_conv2d.out": "run_packed<layers::convolve_depthwise_packed>",
    "et_cm33::packed_global_conv2d.out": "run_packed<layers::connect_packed>",
    "et_cm33::packed_linear.out": "run_packed<layers::connect_packed>",
    "et_cm33::packed_three_tap_conv2d.out": "run_packed<layers::convolve_three_taps_packed>",
  }),
);

export const OWN_OPERATORS = new Map([
  ...PACKED_OPERATORS,
  ...from("copy_kernels.h", anyOneDtype, {
    "aten::cat.out": "concatenate",
    "aten::expand_copy.out": "expand",
    "aten::permute_copy.out": "permute",
    "aten::select_copy.int_out": "select",
    "aten::slice_copy.Tensor_out": "slice",
    "dim_order_ops::_clone_dim_order.out": "reorder",
    "dim_order_ops::_to_dim_order_copy.out": "reorder",
  }),
  ...from("copy_kernels.h", among("float32", "int8", "uint8"), { "aten::constant_pad_nd.out": "pad" }),
  ...from("copy_kernels.h", among("int8", "uint8"), { "aten::bitwise_xor.Scalar_out": "flip_bits" }),
  ...from("float_kernels.h", among("float32"), {
    "aten::_softmax.out": "softmax",
    "aten::add.out": "add",
    "aten::addmm.out": "add_product",
    "aten::bmm.out": "multiply_matrices",
    "aten::clamp.out": "clamp",
    "aten::div.out": "divide",
    "aten::hardtanh.out": "hardtanh",
    "aten::mean.out": "mean",
    "aten::mm.out": "multiply_matrices",
    "aten::mul.Scalar_out": "multiply_by_number",
    "aten::mul.out": "multiply",
    "aten::native_layer_norm.out": "layer_norm",
    "aten::sigmoid.out": "sigmoid",
    "aten::sub.out": "subtract",
    "aten::sum.IntList_out": "sum",
    "aten::tanh.out": "tanh",
  }),
  ...from("float_kernels.h", () => false, { "aten::pow.Tensor_Scalar_out": "power" }),
  ...from("image_kernels.h", among("float32"), {
    "aten::avg_pool2d.out": "pool_averages",
    "aten::convolution.out": "convolve",
  }),
  ...from("image_kernels.h", ([input]) => input === "float32", {
    "aten::max_pool2d_with_indices.out": "pool_maxima",
  }),
]);
