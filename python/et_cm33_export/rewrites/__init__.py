"""Rewrites that put a graph into the forms that a backend takes. Each computes the same values."""

from . import (
    arithmetic,
    attention,
    convolution,
    frames,
    normalization,
    pooling,
    products,
    ranks,
    recurrent,
    shapes,
    strides,
)
from .recorder import Rewrite

# A graph that is already quantised must keep its patterns, so it gets only these.
ESSENTIAL: list[Rewrite] = [shapes.view_as_reshape, pooling.fill_pool_defaults]

COMMON: list[Rewrite] = [
    *ESSENTIAL,
    shapes.drop_identity,
    shapes.merge_reshapes,
    shapes.fold_filled_like,
    shapes.pad_as_constant_pad,
    shapes.drop_empty_pad,
    shapes.negative_pad_as_slice,
    convolution.fill_convolution_defaults,
    normalization.fold_batch_norm,
    recurrent.expand_cell,
    recurrent.unroll_layers,
]

PORTABLE: list[Rewrite] = [
    *COMMON,
    shapes.pad_with_own_values_as_cat,
    pooling.pool_1d_as_2d,
    pooling.adaptive_pool_as_pool,
]

INT8: list[Rewrite] = [
    *PORTABLE,
    shapes.split_as_slices,
    shapes.select_as_slice,
    shapes.narrow_as_slice,
    shapes.stack_as_cat,
    shapes.transpose_as_permute,
    shapes.merge_permutes,
    shapes.upsample_as_cat,
    shapes.clamp_before_moves,
    shapes.stay_two_dimensional,
    ranks.permute_in_four_dimensions,
    ranks.slice_in_three_dimensions,
    ranks.cat_in_three_dimensions,
    ranks.pointwise_in_four_dimensions,
    convolution.convolution_1d_as_2d,
    convolution.add_batch_dimension,
    convolution.named_padding_as_numbers,
    convolution.fold_pad_into_convolution,
    frames.normalize_in_first_layer,
    pooling.simplify_pool,
    pooling.clamp_before_max_pool,
    normalization.batch_norm_as_depthwise,
    normalization.prelu_as_two_halves,
    arithmetic.max_as_values_and_indices,
    arithmetic.relu6_as_hardtanh,
    arithmetic.product_with_weights_as_linear,
    arithmetic.linear_without_weights_as_product,
    arithmetic.alpha_as_product,
    products.einsum_as_products,
    products.split_product_and_sum,
]

CORTEX_M: list[Rewrite] = [
    normalization.fold_banded_batch_norm,
    *INT8,
    strides.transposed_as_ordinary,
    ranks.shuffle_as_permute,
    products.product_as_batches,
    arithmetic.broadcast_over_channels,
    pooling.reduction_as_pool,
    pooling.pad_before_average_pool,
    pooling.repeat_edge_for_ceil_mode,
    arithmetic.subtraction_as_addition,
    attention.expand_attention,
    attention.softmax_over_rows,
]

ETHOS_U: list[Rewrite] = [
    *INT8,
    pooling.long_stride_as_rows,
    products.flip_as_product,
    strides.transposed_beyond_the_npu,
    strides.long_window_as_channels,
]
