"""Other spellings of the arithmetic that the int8 backends have kernels for."""

from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload

from .recorder import aten, is_constant, rewrite
from .shapes import reshape

add, multiply, linear = aten.add.Tensor, aten.mul.Tensor, aten.linear.default
permute = aten.permute.default
# The int8 kernel is called for each row, and with fewer values than this that costs more than float does.
SHORTEST_ROW = 4


@rewrite(aten.relu6.default)
def relu6_as_hardtanh(_: OpOverload, x: Tensor) -> Any:
    return aten.hardtanh.default(x, 0.0, 6.0)


@rewrite(aten.max.dim)
def max_as_values_and_indices(_: OpOverload, x: Tensor, dim: int, keep: bool) -> Any:
    """The backends take each alone, and the one that the model does not read is dropped."""
    return [aten.amax.default(x, [dim], keep), aten.argmax.default(x, dim, keep)]


@rewrite(aten.matmul.default, aten.mm.default)
def product_with_weights_as_linear(_: OpOverload, x: Tensor, weight: Tensor) -> Any:
    return (
        linear(x, weight.T) if is_constant(weight) and weight.dim() == 2 and x.is_floating_point() else None
    )


@rewrite(linear)
def linear_without_weights_as_product(_: OpOverload, x: Tensor, weight: Tensor, bias: Tensor | None) -> Any:
    """The linear kernels need a weight and a bias that are known at export."""
    if not is_constant(weight):
        product = aten.matmul.default(x, aten.t.default(weight))
        return product if bias is None else add(product, bias)
    return None if is_constant(bias) else add(linear(x, weight), bias)


@rewrite(add, aten.sub.Tensor)
def alpha_as_product(op: OpOverload, x: Tensor, y: Tensor | float, alpha: float = 1) -> Any:
    if alpha == 1:
        return None
    return op(x, multiply(y, alpha) if isinstance(y, Tensor) else y * alpha)


@rewrite(aten.sub.Tensor)
def subtraction_as_addition(_: OpOverload, x: Tensor, y: Tensor | float, alpha: float = 1) -> Any:
    """CMSIS-NN can only add."""
    if not isinstance(y, Tensor) or not x.dtype == y.dtype == torch.float32:
        return None
    return add(x, aten.neg.default(y)) if x.shape == y.shape or repeated_along(x, y) else None


def repeated_along(x: Tensor, y: Tensor) -> list[int]:
    """The dimensions along which one of two computed tensors repeats, if the other has the result's shape."""
    if is_constant(x) or is_constant(y) or not x.dtype == y.dtype == torch.float32:
        return []
    large, small = (x, y) if (x.numel(), x.dim()) >= (y.numel(), y.dim()) else (y, x)
    if torch.broadcast_shapes(x.shape, y.shape) != large.shape or small.numel() < SHORTEST_ROW:
        return []
    sizes = [1] * (large.dim() - small.dim()) + list(small.shape)
    return [dim for dim, size in enumerate(sizes) if size != large.shape[dim]]


@rewrite(add, multiply, late=True)
def broadcast_over_channels(op: OpOverload, x: Tensor, y: Tensor | float, alpha: float = 1) -> Any:
    """The kernels repeat only one value for each channel. Any other repetition is that, reshaped."""
    if not isinstance(y, Tensor) or not (repeated := repeated_along(x, y)):
        return None
    large, small = (x, y) if x.numel() > y.numel() else (y, x)
    if large.dim() == 4 and small.shape == (1, large.shape[1], 1, 1):
        return None
    in_memory = [0, 2, 3, 1] if large.dim() == 4 else list(range(large.dim()))
    order = sorted(in_memory, key=lambda dim: dim not in repeated)

    def as_image(tensor: Tensor) -> Any:
        ordered = permute(reshape(tensor, [1] * (large.dim() - tensor.dim()) + list(tensor.shape)), order)
        return permute(reshape(ordered, [1, -1, 1, small.numel()]), [0, 3, 1, 2])

    rows = permute(op(as_image(large), as_image(small)), [0, 2, 3, 1])
    return permute(
        reshape(rows, [large.shape[dim] for dim in order]), [order.index(dim) for dim in sorted(order)]
    )
