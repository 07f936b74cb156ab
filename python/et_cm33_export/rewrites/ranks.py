"""Tensors of more than four dimensions, which neither int8 backend takes, as reshapes of smaller ones."""

from math import prod
from typing import Any

from torch import Tensor
from torch._ops import OpOverload

from .recorder import aten, plain, rewrite
from .shapes import reshape

HIGHEST_RANK = 4
permute = aten.permute.default


def around(x: Tensor, dim: int) -> Any:
    """As three dimensions: those before `dim`, itself, and those after."""
    return reshape(x, [prod(x.shape[:dim]), x.shape[dim], prod(x.shape[dim:][1:])])


@rewrite(permute, late=True)
def permute_in_four_dimensions(op: OpOverload, x: Tensor, order: list[int]) -> Any:
    """Dimensions that stay together are one. If over four are left, they move one at a time."""
    if x.dim() <= HIGHEST_RANK:
        return None
    shape, dims = [x.shape[dim] for dim in order], [dim for dim in range(x.dim()) if x.shape[dim] > 1]
    runs: list[list[int]] = []
    for dim in (dim % x.dim() for dim in order if x.shape[dim] > 1):
        if runs and dims.index(dim) == dims.index(runs[-1][-1]) + 1:
            runs[-1].append(dim)
        else:
            runs.append([dim])
    stored = sorted(runs)
    sizes = [prod(x.shape[dim] for dim in run) for run in stored]
    if len(runs) <= HIGHEST_RANK:
        return reshape(op(reshape(x, sizes), [stored.index(run) for run in runs]), shape)
    for place, run in enumerate(runs):
        at = stored.index(run)
        parts = [prod(sizes[:place]), prod(sizes[place:at]), sizes[at], prod(sizes[at + 1 :])]
        x = op(reshape(x, parts), [0, 2, 1, 3])
        stored.insert(place, stored.pop(at))
        sizes.insert(place, sizes.pop(at))
    return reshape(x, shape)


@rewrite(aten.slice.Tensor, late=True)
def slice_in_three_dimensions(op: OpOverload, x: Tensor, dim: int, *bounds: Any) -> Any:
    if x.dim() <= HIGHEST_RANK:
        return None
    return reshape(op(around(x, dim), 1, *bounds), list(op(plain(x), dim, *bounds).shape))


@rewrite(aten.cat.default, late=True)
def cat_in_three_dimensions(op: OpOverload, parts: list[Tensor], dim: int) -> Any:
    if min(part.dim() for part in parts) <= HIGHEST_RANK:
        return None
    shape = list(op([plain(part) for part in parts], dim).shape)
    return reshape(op([around(part, dim) for part in parts], 1), shape)


@rewrite(aten.hardtanh.default, aten.hardswish.default, aten.leaky_relu.default, pointwise=True, late=True)
def pointwise_in_four_dimensions(op: OpOverload, *args: Any, **options: Any) -> Any:
    shapes = {arg.shape for arg in args if isinstance(arg, Tensor) and arg.dim()}
    if len(shapes) != 1 or len(shape := list(shapes.pop())) <= HIGHEST_RANK:
        return None
    merged = [prod(shape[:-3]), *shape[-3:]]
    result = op(*(reshape(a, merged) if isinstance(a, Tensor) and a.dim() else a for a in args), **options)
    return reshape(result, shape) if isinstance(result, Tensor) else None


@rewrite(aten.pixel_shuffle.default, aten.pixel_unshuffle.default, aten.channel_shuffle.default)
def shuffle_as_permute(op: OpOverload, x: Tensor, factor: int) -> Any:
    height, width = x.shape[-2:]
    if op == aten.channel_shuffle.default:
        parts, order = [x.shape[0], factor, x.shape[1] // factor, -1], [0, 2, 1, 3]
    elif op == aten.pixel_shuffle.default:
        parts, order = [-1, factor, factor, height, width], [0, 3, 1, 4, 2]
    else:
        parts, order = [-1, height // factor, factor, width // factor, factor], [0, 2, 4, 1, 3]
    return reshape(permute(reshape(x, parts), order), list(op(plain(x), factor).shape))
