"""Convolutions as the one form that the int8 backends take: 2-D, batched, with padding in numbers."""

from typing import Any

from torch import Tensor
from torch._ops import OpOverload

from .recorder import aten, made_by, rewrite
from .shapes import as_image, as_rows

AS_2D = {
    aten.conv1d.default: aten.conv2d.default,
    aten.conv1d.padding: aten.conv2d.padding,
    aten.conv_transpose1d.default: aten.conv_transpose2d.input,
}


@rewrite(*AS_2D.values())
def fill_convolution_defaults(op: OpOverload, *args: Any) -> Any:
    """One number stands for both dimensions."""
    filled = [arg * 2 if isinstance(arg, list) and len(arg) == 1 else arg for arg in args]
    return op(*filled) if any(old is not new for old, new in zip(args, filled, strict=True)) else None


@rewrite(*AS_2D)
def convolution_1d_as_2d(op: OpOverload, x: Tensor, weight: Tensor, bias: Tensor | None, *rest: Any) -> Any:
    names = [argument.name for argument in op._schema.arguments[3:]]
    widened = [
        [0 if "padding" in name else 1, *value] if isinstance(value, list) else value
        for name, value in zip(names, rest, strict=True)
    ]
    return as_rows(AS_2D[op](as_image(x), as_image(weight), bias, *widened), x.dim())


@rewrite(*AS_2D.values(), aten.max_pool2d.default, aten.avg_pool2d.default)
def add_batch_dimension(op: OpOverload, x: Tensor, *args: Any) -> Any:
    return aten.squeeze.dim(op(aten.unsqueeze.default(x, 0), *args), 0) if x.dim() == 3 else None


@rewrite(aten.conv2d.padding)
def named_padding_as_numbers(
    _: OpOverload,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: list[int],
    padding: str,
    dilation: list[int],
    groups: int,
) -> Any:
    """For "same" with an even kernel, the odd row or column goes at the end."""
    height, width = (
        step * (size - 1) * (padding == "same") for size, step in zip(weight.shape[2:], dilation, strict=True)
    )
    x = aten.constant_pad_nd.default(x, [0, width % 2, 0, height % 2])
    return aten.conv2d.default(x, weight, bias, stride, [height // 2, width // 2], dilation, groups)


@rewrite(aten.conv2d.default)
def fold_pad_into_convolution(
    op: OpOverload,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: list[int],
    padding: list[int],
    *rest: Any,
) -> Any:
    if not (padded := made_by(x, aten.constant_pad_nd.default)):
        return None
    source, pads, value = padded
    left, right, top, bottom, *others = list(pads) + [0, 0]
    total = [padding[0] + top, padding[1] + left]
    fits = all(pad < size for pad, size in zip(total, weight.shape[2:], strict=True))
    if value != 0 or any(others) or (left, top) != (right, bottom) or not fits:
        return None
    return op(source, weight, bias, stride, total, *rest)
