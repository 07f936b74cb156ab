// What ExecuTorch's kernels do with a tensor that is not contiguous, as read from their source.
// A kernel that is not named here either follows any order, or has not been read.

export const RELEASE_READ = "1.4.1";

function aten(names: string): string[] {
  return names
    .trim()
    .split(/\s+/)
    .map((name) => `aten::${name}`);
}

/** They fail unless all their tensors are contiguous, or all are channels-last. */
export const WANT_ONE_ORDER = aten(`
  abs acos acosh add alias_copy amax amin any argmax argmin asin asinh atan atan2 atanh bitwise_and bitwise_not
  bitwise_or bitwise_xor cat ceil clamp clone constant_pad_nd cos cosh cumsum detach_copy div elu eq erf exp expm1
  flip floor floor_divide fmod ge gelu glu gt hardtanh isinf isnan le leaky_relu lift_fresh_copy log log10 log1p log2
  _log_softmax logical_and logical_not logical_or logical_xor logit lt masked_fill maximum minimum mul ne neg
  permute_copy pow reciprocal relu remainder roll round rsqrt rsub select_copy select_scatter sigmoid sign sin sinh
  slice_copy _softmax split_copy split_with_sizes_copy sqrt sub tan tanh transpose_copy trunc where
`);

/** The same, of their input and their output alone. */
export const WANT_ONE_ORDER_AT_ENDS = aten(
  "convolution scatter_add slice_scatter upsample_bilinear2d upsample_nearest2d max.unary_out min.unary_out",
);

/** They fail unless their input and their output are contiguous. */
export const WANT_CONTIGUOUS = aten(`
  _adaptive_avg_pool2d addmm as_strided_copy avg_pool2d bmm diagonal_copy embedding expand_copy full_like index
  index_put index_select max.dim_max mean.out min.dim_min mm _native_batch_norm_legit _native_batch_norm_legit_no_training
  native_group_norm native_layer_norm pixel_shuffle reflection_pad1d reflection_pad2d reflection_pad3d repeat
  squeeze_copy stack sum.IntList_out t_copy _to_copy tril unbind_copy var.out view_copy
`);

/** CMSIS-NN's images. The kernels test the input, and write the output as channels-last regardless. */
export const WANT_CHANNELS_LAST = [
  "conv2d",
  "depthwise_conv2d",
  "transpose_conv2d",
  "avg_pool2d",
  "max_pool2d",
].map((name) => `cortex_m::quantized_${name}`);

/** They index memory as if it were contiguous. That does no harm when they only cut or join along the batch. */
export const CUT_OR_JOIN = aten(
  "cat constant_pad_nd narrow_copy slice_copy split_copy split_with_sizes_copy",
);

/** They index memory as if it were contiguous. */
export const ASSUME_CONTIGUOUS = [
  ...aten(`
    cumsum flip gather glu _log_softmax nonzero permute_copy pixel_unshuffle replication_pad1d replication_pad2d
    replication_pad3d roll scatter scatter_add select_scatter slice_scatter _softmax topk unfold_copy
  `),
  "cortex_m::softmax",
  "cortex_m::transpose",
  "cortex_m::quantized_linear",
  "cortex_m::quantized_batch_matmul",
];

/** They go through memory from end to end, so the tensors of the output's size must all lie alike. */
export const GO_THROUGH_MEMORY = [
  "aten::unsqueeze_copy",
  ...["quantized_add", "quantized_mul", "quantized_activation", "minimum", "maximum"].map(
    (name) => `cortex_m::${name}`,
  ),
  ...["cortex_m", "quantized_decomposed"].flatMap((space) => [
    `${space}::quantize_per_tensor`,
    `${space}::dequantize_per_tensor`,
  ]),
];

/** They take an operand with one value for each channel to repeat along memory, as channels-last has it. */
export const BROADCAST_OVER_CHANNELS = ["cortex_m::quantized_add", "cortex_m::quantized_mul"];
