"""Rewrites that put a graph into the forms that a backend takes. Each computes the same values."""

from . import arithmetic, attention, convolution, normalization, pooling, recurrent, shapes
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

PORTABLE: list[Rewrite] = [*COMMON, pooling.pool_1d_as_2d, pooling.adaptive_pool_as_pool]

INT8: list[Rewrite] = [
    *PORTABLE,
    shapes.split_as_slices,
    shapes.select_as_slice,
    shapes.stack_as_cat,
    shapes.transpose_as_permute,
    shapes.merge_permutes,
    shapes.upsample_as_cat,
    shapes.stay_two_dimensional,
    convolution.convolution_1d_as_2d,
    convolution.add_batch_dimension,
    convolution.named_padding_as_numbers,
    convolution.fold_pad_into_convolution,
    pooling.simplify_pool,
    pooling.clamp_before_max_pool,
    normalization.batch_norm_as_depthwise,
    arithmetic.max_as_values_and_indices,
    arithmetic.relu6_as_hardtanh,
    arithmetic.product_with_weights_as_linear,
    arithmetic.linear_without_weights_as_product,
    arithmetic.alpha_as_product,
]

CORTEX_M: list[Rewrite] = [
    *INT8,
    convolution.crop_after_transposed_convolution,
    pooling.reduction_as_pool,
    pooling.pad_before_average_pool,
    arithmetic.subtraction_as_addition,
    attention.expand_attention,
    attention.softmax_over_rows,
]

ETHOS_U: list[Rewrite] = [*INT8, pooling.long_stride_as_rows]
