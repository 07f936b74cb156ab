"""Layers with a factor for each channel: batch norm in evaluation mode, and PReLU."""

from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload

from .recorder import aten, is_constant, made_only_for_this_by, rewrite
from .shapes import is_image_as_rows, reshape

batch_norm = aten._native_batch_norm_legit_no_training.default
# The dimension of each layer's weight that counts its output channels.
CHANNELS_OF_WEIGHT = {
    aten.linear.default: 0,
    aten.conv1d.default: 0,
    aten.conv1d.padding: 0,
    aten.conv2d.default: 0,
    aten.conv2d.padding: 0,
    aten.conv_transpose2d.input: 1,
}


def scale_and_shift(
    weight: Tensor | None, bias: Tensor | None, mean: Tensor, variance: Tensor, _: float, epsilon: float
) -> tuple[Tensor, Tensor]:
    scale = torch.rsqrt(variance + epsilon) * (1 if weight is None else weight)
    return scale, (0 if bias is None else bias) - mean * scale


@rewrite(batch_norm)
def fold_batch_norm(_: OpOverload, x: Tensor, *statistics: Any) -> Any:
    source = made_only_for_this_by(x, reshape)[:1] if is_image_as_rows(x) else [x]
    for layer, dim in CHANNELS_OF_WEIGHT.items():
        if not (source and (args := made_only_for_this_by(source[0], layer))):
            continue
        features, weight, bias, *rest = args
        has_channels_second = x.dim() == 2 if layer == aten.linear.default else features.dim() == weight.dim()
        if (
            not has_channels_second
            or weight.shape[dim] != x.shape[1]
            or not is_constant(args[1:], statistics)
        ):
            return None
        scale, shift = scale_and_shift(*statistics)
        weight = (weight.transpose(dim, -1) * scale).transpose(dim, -1)
        folded = layer(features, weight, shift if bias is None else bias * scale + shift, *rest)
        return [reshape(folded, list(x.shape))]
    return None


@rewrite(batch_norm)
def fold_banded_batch_norm(_: OpOverload, x: Tensor, *statistics: Any) -> Any:
    """Sub-spectral normalisation has statistics for each band of rows. Each band gets a convolution."""
    source = made_only_for_this_by(x, reshape)
    if not source or not (args := made_only_for_this_by(source[0], aten.conv2d.default)):
        return None
    (image, weight, bias, stride, padding, dilation, groups), shape = args, source[0].shape
    bands, rest = divmod(x.shape[1], shape[1])
    if rest or bands < 2 or x.shape != (shape[0], shape[1] * bands, shape[2] / bands, shape[3]):
        return None
    if not is_constant(args[1:], statistics) or padding[0] > (reach := (weight.shape[2] - 1) * dilation[0]):
        return None
    scales, shifts = (values.reshape(-1, bands).T for values in scale_and_shift(*statistics))
    parts = []
    for band, (scale, shift) in enumerate(zip(scales, shifts, strict=True)):
        top = band * x.shape[2] * stride[0] - padding[0]
        bottom = top + (x.shape[2] - 1) * stride[0] + reach + 1
        rows = aten.constant_pad_nd.default(image, [0, 0, -top, bottom - image.shape[2]])
        own = (weight * scale.reshape(-1, 1, 1, 1), shift if bias is None else bias * scale + shift)
        parts.append(aten.conv2d.default(rows, *own, stride, [0, padding[1]], dilation, groups))
    return [reshape(aten.cat.default(parts, 2), list(x.shape))]


def by_channel(x: Tensor, scale: Tensor, shift: Tensor | None) -> Any:
    """As a depthwise convolution, which has a scale for each channel on every backend."""
    batch, channels = x.shape[:2]
    image = x if x.dim() == 4 else reshape(x, [batch, channels, 1, x.numel() // (batch * channels)])
    scaled = aten.conv2d.default(image, scale.reshape(-1, 1, 1, 1), shift, groups=channels)
    return reshape(scaled, list(x.shape))


@rewrite(batch_norm)
def batch_norm_as_depthwise(_: OpOverload, x: Tensor, *statistics: Any) -> Any:
    """For one that cannot be folded."""
    if not is_constant(statistics):
        return None
    return [by_channel(x, *scale_and_shift(*statistics))]


@rewrite(aten.prelu.default)
def prelu_as_two_halves(_: OpOverload, x: Tensor, slopes: Tensor) -> Any:
    """The backends would compare and select in float."""
    if not is_constant(slopes):
        return None
    if slopes.numel() == 1:
        return aten.leaky_relu.default(x, float(slopes))
    return aten.add.Tensor(aten.relu.default(x), by_channel(aten.clamp.default(x, None, 0.0), slopes, None))
