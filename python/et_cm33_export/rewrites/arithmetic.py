"""Other spellings of the arithmetic that the int8 backends have kernels for."""

from typing import Any

from torch import Tensor
from torch._ops import OpOverload

from .recorder import aten, is_constant, rewrite

add, multiply, linear = aten.add.Tensor, aten.mul.Tensor, aten.linear.default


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
    """CMSIS-NN can only add, and only tensors of one shape."""
    is_like_x = isinstance(y, Tensor) and (y.shape, y.dtype) == (x.shape, x.dtype)
    return add(x, aten.neg.default(y)) if is_like_x and x.is_floating_point() else None
