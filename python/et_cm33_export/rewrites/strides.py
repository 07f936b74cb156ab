"""Convolutions whose strides or kernels a backend lacks, as ordinary ones on rearranged tensors."""

from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload

from .pooling import LONGEST_NPU_STRIDE
from .recorder import aten, is_constant, plain, rewrite
from .shapes import reshape

convolve, transposed = aten.conv2d.default, aten.conv_transpose2d.input
pad, permute, cut = aten.constant_pad_nd.default, aten.permute.default, aten.slice.Tensor
LONGEST_NPU_KERNEL = 64


def dilated(weight: Tensor, dilation: list[int]) -> Tensor:
    sides = [(size - 1) * step + 1 for size, step in zip(weight.shape[2:], dilation, strict=True)]
    spread = weight.new_zeros(*weight.shape[:2], *sides)
    spread[:, :, :: dilation[0], :: dilation[1]] = weight
    return spread


def with_length(x: Tensor, dim: int, length: int) -> Any:
    """Cut or filled with zeros at its end."""
    return pad(x, [0, 0] * (3 - dim) + [0, length - x.shape[dim]])


@rewrite(transposed, late=True)
def transposed_as_ordinary(
    op: OpOverload,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: list[int],
    padding: list[int],
    output_padding: list[int],
    groups: int,
    dilation: list[int],
) -> Any:
    """Each pixel of a stride's square gets filters of its own, and the results are interleaved.

    CMSIS-NN's own kernel writes past its scratch and its output when a stride exceeds the kernel.
    """
    if not is_constant(weight, bias):
        return None
    result = op(plain(x), weight, bias, stride, padding, output_padding, groups, dilation)
    (batch, channels, *sides), (down, across) = result.shape, stride
    weight = dilated(weight, dilation)
    taps = [-(-size // step) for size, step in zip(weight.shape[2:], stride, strict=True)]
    counts = [-(-(p % step + side) // step) for p, side, step in zip(padding, sides, stride, strict=True)]
    for dim in (2, 3):
        before = taps[dim - 2] - 1 - padding[dim - 2] // stride[dim - 2]
        weight = with_length(weight, dim, taps[dim - 2] * stride[dim - 2])
        x = pad(x, [0, 0] * (3 - dim) + [before, counts[dim - 2] + taps[dim - 2] - 1 - x.shape[dim] - before])

    each = channels // groups
    weight = weight.reshape(groups, -1, each, taps[0], down, taps[1], across).flip(3, 5)
    weight = weight.permute(0, 4, 6, 2, 1, 3, 5).flatten(0, 3)
    bias = None if bias is None else bias.reshape(groups, 1, each).expand(-1, down * across, -1).flatten()
    y = permute(convolve(x, weight, bias, groups=groups), [0, 2, 3, 1])
    y = permute(reshape(y, [-1, groups, down * across, each]), [0, 2, 1, 3])
    y = permute(reshape(y, [-1, counts[1], down, across * channels]), [0, 2, 1, 3])
    y = permute(reshape(y, [batch, counts[0] * down, counts[1] * across, channels]), [0, 3, 1, 2])
    for dim, crop, step, side in zip((2, 3), padding, stride, sides, strict=True):
        y = cut(y, dim, crop % step, crop % step + side)
    return y


@rewrite(transposed, late=True)
def transposed_beyond_the_npu(op: OpOverload, x: Tensor, weight: Tensor, bias: Any, *options: Any) -> Any:
    stride, padding, _, groups, dilation = options
    is_line = x.shape[2] == weight.shape[2] == 1
    has_stride = list(stride) in ([1, 1], [2, 2]) or (is_line and list(stride) == [1, 2])
    sides = zip(padding, weight.shape[2:], strict=True)
    if has_stride and groups == max(dilation) == 1 and all(p < n <= LONGEST_NPU_KERNEL for p, n in sides):
        return None
    return transposed_as_ordinary.replace(op, x, weight, bias, *options)


def phases_as_channels(x: Tensor, dim: int, step: int) -> Any:
    """Every `step`th row or column, from each first one, becomes a channel."""
    batch, channels, height, width = x.shape
    sides = [height // step, width] if dim == 2 else [height, width // step]
    split = [batch * channels, -1, step, width if dim == 2 else 1]
    return reshape(permute(reshape(x, split), [0, 2, 1, 3]), [batch, channels * step, *sides])


def shifts_as_channels(x: Tensor, dim: int, shift: int, count: int) -> Any:
    length = x.shape[dim] - shift * (count - 1)
    parts = [cut(x, dim, shift * index, shift * index + length) for index in range(count)]
    joined = aten.cat.default([reshape(part, [x.shape[0] * x.shape[1], 1, -1]) for part in parts], 1)
    return reshape(joined, [x.shape[0], -1, *parts[0].shape[2:]])


@rewrite(convolve, late=True)
def long_window_as_channels(
    op: OpOverload,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    groups: int,
) -> Any:
    """The NPU's kernels end at 64, and its strides at 3 unless there is neither padding nor dilation."""
    dims = [
        dim
        for dim, step, spread in zip((2, 3), stride, dilation, strict=True)
        if weight.shape[dim] > LONGEST_NPU_KERNEL
        or (step > LONGEST_NPU_STRIDE and (any(padding) or spread > 1))
    ]
    if not dims or not is_constant(weight):
        return None
    shape = op(plain(x), weight, None, stride, padding, dilation, groups).shape
    x, stride, dilation = pad(x, [padding[1]] * 2 + [padding[0]] * 2), list(stride), list(dilation)
    for dim in dims:
        weight = dilated(weight, [dilation[0], 1] if dim == 2 else [1, dilation[1]])
        step, stride[dim - 2], dilation[dim - 2] = stride[dim - 2], 1, 1
        parts = -(-weight.shape[dim] // (step * LONGEST_NPU_KERNEL))
        taps = -(-weight.shape[dim] // (step * parts))
        x = phases_as_channels(with_length(x, dim, (shape[dim] + taps * parts - 1) * step), dim, step)
        weight = phases_as_channels(with_length(weight, dim, taps * parts * step), dim, step)
        if parts > 1:
            x = shifts_as_channels(x, dim, taps, parts)
            weight = torch.stack(weight.split(taps, dim), 2).flatten(1, 2)
    return op(x, weight, bias, stride, [0, 0], dilation, groups)
