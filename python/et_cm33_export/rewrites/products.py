"""Every spelling of a matrix product as a linear layer or a product of two batches, which have kernels."""

from math import prod
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload

from .recorder import aten, is_constant, plain, rewrite
from .shapes import reshape

matmul, permute = aten.matmul.default, aten.permute.default
# For the dimensions that "..." stands for. An equation has only letters.
UNNAMED = "0123456789"
# Shorter ones may be a frame's colours, which move into the first layer.
FLIPPED_SIZES = range(5, 257)


def spelled_out(equation: str, operands: list[Tensor]) -> tuple[list[str], str]:
    """The labels of each operand's dimensions, and of the result's."""
    left, arrow, result = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    counts = [x.dim() - len(term.replace("...", "")) for term, x in zip(terms, operands, strict=True)]
    if not arrow:
        result = "..." + "".join(sorted(name for name in left if name.isalpha() and left.count(name) == 1))
    labels = [term.replace("...", UNNAMED[:count][::-1]) for term, count in zip(terms, counts, strict=True)]
    return labels, result.replace("...", UNNAMED[: max(counts)][::-1])


def summed(x: Tensor, labels: str, needed: str) -> tuple[Any, str]:
    dims = [dim for dim, name in enumerate(labels) if name not in needed]
    return aten.sum.dim_IntList(x, dims) if dims else x, "".join(name for name in labels if name in needed)


def contracted(x: Tensor, ours: str, y: Tensor, theirs: str, needed: str) -> tuple[Any, str]:
    if is_constant(x):
        x, ours, y, theirs = y, theirs, x, ours
    (x, ours), (y, theirs) = summed(x, ours, theirs + needed), summed(y, theirs, ours + needed)
    sizes = dict(zip(ours + theirs, x.shape + y.shape, strict=True))
    batch = "".join(name for name in ours if name in theirs and name in needed)
    inner = "".join(name for name in ours if name not in needed)
    rows = "".join(name for name in ours if name not in theirs)
    columns = "".join(name for name in theirs if name not in ours)

    def matrices(tensor: Tensor, labels: str, *groups: str) -> Any:
        ordered = permute(tensor, [labels.index(name) for name in batch + "".join(groups)])
        return reshape(ordered, [prod(map(sizes.__getitem__, g)) for g in [batch] * bool(batch) + [*groups]])

    product = matmul(matrices(x, ours, rows, inner), matrices(y, theirs, inner, columns))
    return reshape(product, [sizes[name] for name in batch + rows + columns]), batch + rows + columns


@rewrite(aten.einsum.default)
def einsum_as_products(_: OpOverload, equation: str, operands: list[Tensor], path: Any = None) -> Any:
    terms, wanted = spelled_out(equation, operands)
    sizes: dict[str, int] = {}
    for term, operand in zip(terms, operands, strict=True):
        broadcasts = any(sizes.setdefault(name, n) != n for name, n in zip(term, operand.shape, strict=True))
        if broadcasts or len(set(term)) < len(term) or not operand.is_floating_point():
            return None
    x, labels = operands[0], terms[0]
    for index in range(1, len(operands)):
        x, labels = contracted(x, labels, operands[index], terms[index], "".join(terms[index + 1 :]) + wanted)
    x, labels = summed(x, labels, wanted)
    return permute(x, [labels.index(name) for name in wanted])


@rewrite(aten.flip.default, late=True)
def flip_as_product(_: OpOverload, x: Tensor, dims: list[int]) -> Any:
    """The NPU cannot reverse a dimension, but is quick to multiply by a reversed identity."""
    if not x.is_floating_point() or not all(x.shape[dim] in FLIPPED_SIZES for dim in dims):
        return None
    for dim in dims:
        reversal = torch.eye(x.shape[dim], dtype=x.dtype).flip(0)
        x = aten.movedim.int(aten.linear.default(aten.movedim.int(x, dim, -1), reversal), -1, dim)
    return x


@rewrite(aten.addmm.default, aten.baddbmm.default)
def split_product_and_sum(
    _: OpOverload, term: Tensor, x: Tensor, y: Tensor, beta: float = 1, alpha: float = 1
) -> Any:
    if (beta, alpha) != (1, 1) or not x.is_floating_point():
        return None
    if is_constant(term, y) and y.dim() == 2 and term.shape == y.shape[1:]:
        return aten.linear.default(x, y.T, term)
    return aten.add.Tensor(matmul(x, y), term)


@rewrite(matmul, aten.mm.default, aten.mv.default)
def product_as_batches(op: OpOverload, x: Tensor, y: Tensor) -> Any:
    """For vectors, lone matrices, and a batch times one matrix. The kernel takes two equal batches."""
    if not x.is_floating_point() or (x.dim() > 2 and x.shape[:-2] == y.shape[:-2]):
        return None
    shape = list(op(plain(x), plain(y)).shape)
    y = reshape(y, [-1, 1]) if y.dim() == 1 else y
    if prod(y.shape[:-2]) == 1:
        rows, matrix = [1, x.numel() // x.shape[-1], x.shape[-1]], list(y.shape[-2:])
        return reshape(
            matmul(reshape(x, rows), reshape(y, matrix if is_constant(y) else [1, *matrix])), shape
        )
    if prod(x.shape[:-2]) == 1:
        turned = matmul(aten.transpose.int(y, -1, -2), aten.t.default(reshape(x, [-1, x.shape[-1]])))
        return reshape(aten.transpose.int(turned, -1, -2), shape)
    return None
