"""Attention as the matrix products and the softmax that CMSIS-NN has."""

from typing import Any

from torch import Tensor
from torch._ops import OpOverload

from .recorder import aten, rewrite
from .shapes import reshape


@rewrite(aten.scaled_dot_product_attention.default)
def expand_attention(
    _: OpOverload,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    dropout: float,
    is_causal: bool,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    """With a mask it stays in float, since int8 has no minus infinity."""
    if mask is not None or dropout or is_causal or enable_gqa:
        return None
    scores = aten.matmul.default(query, aten.transpose.int(key, -2, -1))
    scaled = aten.mul.Tensor(scores, query.shape[-1] ** -0.5 if scale is None else scale)
    return aten.matmul.default(aten.softmax.int(scaled, -1), value)


@rewrite(aten.softmax.int)
def softmax_over_rows(op: OpOverload, x: Tensor, dim: int, dtype: Any) -> Any:
    """The kernel takes only the last dimension, and the quantiser takes a 4-D tensor for an image."""
    if x.dim() == 0 or (dim % x.dim() == x.dim() - 1 and x.dim() != 4):
        return None
    last = aten.movedim.int(x, dim, -1)
    rows = op(reshape(last, [x.numel() // x.shape[dim], x.shape[dim]]), -1, dtype)
    return aten.movedim.int(reshape(rows, list(last.shape)), -1, dim)
