"""Operators that only move data, reduced to reshape, permute, slice, cat and constant_pad_nd."""

from itertools import accumulate
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload

from .recorder import aten, is_constant, made_by, made_only_for_this_by, mark_several_users, plain, rewrite

reshape = aten.reshape.default
# A wider reflection is one flip, which CMSIS-NN lacks.
MOST_SINGLE_SLICES = 4


def as_image(rows: Tensor) -> Any:
    """[N, C, L] as [N, C, 1, L]. Missing dimensions are added in front, as broadcasting does."""
    batch, channels, length = [1, 1, 1, *rows.shape][-3:]
    return reshape(rows, [batch, channels, 1, length])


def as_rows(image: Tensor, rank: int = 3) -> Any:
    batch, channels, _, length = image.shape
    return reshape(image, [batch, channels, length][-rank:])


@rewrite(
    aten.view.default,
    aten._unsafe_view.default,
    aten.flatten.using_ints,
    aten.unflatten.int,
    aten.view_as.default,
    aten.reshape_as.default,
    aten.unsqueeze.default,
    aten.squeeze.default,
    aten.squeeze.dim,
    aten.squeeze.dims,
)
def view_as_reshape(op: OpOverload, x: Tensor, *args: Any) -> Any:
    """view() also fails on a channels-last tensor, as in the usual `x.view(n, -1)` before a linear layer."""
    return reshape(x, list(op(plain(x), *map(plain, args)).shape))


@rewrite(
    aten.alias.default,
    aten.clone.default,
    aten.contiguous.default,
    aten.detach.default,
    aten.dropout.default,
    aten.feature_dropout.default,
    aten.alpha_dropout.default,
    aten._to_copy.default,
    aten.copy.default,
    aten.expand.default,
    aten.slice.Tensor,
)
def drop_identity(op: OpOverload, x: Tensor, *args: Any, **options: Any) -> Any:
    """Copies, dropout in evaluation mode, and casts, expansions and slices that change nothing."""
    if "dropout" in op.name():
        return None if args[1] else x
    source = args[0] if op == aten.copy.default else x
    result = op(plain(x), *map(plain, args), **options)
    return source if (result.shape, result.dtype) == (source.shape, source.dtype) else None


@rewrite(reshape)
def merge_reshapes(_: OpOverload, x: Tensor, shape: list[int]) -> Any:
    if list(x.shape) == list(shape):
        return x
    source = made_by(x, reshape)
    return reshape(source[0], shape) if source else None


@rewrite(
    aten.zeros_like.default,
    aten.ones_like.default,
    aten.full_like.default,
    aten.new_zeros.default,
    aten.new_ones.default,
    aten.new_full.default,
)
def fold_filled_like(op: OpOverload, x: Tensor, *args: Any, **options: Any) -> Any:
    return op(plain(x), *args, **options)


@rewrite(aten.pad.default)
def pad_as_constant_pad(_: OpOverload, x: Tensor, pads: list[int], mode: str, value: float | None) -> Any:
    return aten.constant_pad_nd.default(x, pads, value or 0) if mode == "constant" or not any(pads) else None


@rewrite(aten.pad.default)
def pad_with_own_values_as_cat(_: OpOverload, x: Tensor, pads: list[int], mode: str, value: None) -> Any:
    """ExecuTorch would compute an index for every element, in each inference."""
    if min(pads) < 0:
        return None

    def edge(dim: int, start: int, end: int) -> list[Any]:
        """What lies from `start` to `end`, which are outside the tensor."""
        size, cut = x.shape[dim], aten.slice.Tensor
        if mode == "circular":
            return [cut(x, dim, start % size, start % size + end - start)] if end > start else []
        mirror = 0 if start < 0 else size - 1
        places = [2 * mirror - at if mode == "reflect" else mirror for at in range(start, end)]
        if mode == "reflect" and len(places) > MOST_SINGLE_SLICES:
            return [aten.flip.default(cut(x, dim, places[-1], places[0] + 1), [dim])]
        slices = {at: cut(x, dim, at, at + 1) for at in dict.fromkeys(places)}
        return [slices[at] for at in places]

    for index, (before, after) in enumerate(zip(pads[::2], pads[1::2], strict=True)):
        dim = x.dim() - 1 - index
        mark_several_users(x)
        if before or after:
            parts = [*edge(dim, -before, 0), x, *edge(dim, x.shape[dim], x.shape[dim] + after)]
            x = aten.cat.default(parts, dim)
    return x


@rewrite(aten.constant_pad_nd.default)
def drop_empty_pad(_: OpOverload, x: Tensor, pads: list[int], value: float) -> Any:
    return None if any(pads) else x


@rewrite(aten.constant_pad_nd.default)
def negative_pad_as_slice(op: OpOverload, x: Tensor, pads: list[int], value: float) -> Any:
    if min(pads, default=0) >= 0:
        return None
    for index, (before, after) in enumerate(zip(pads[::2], pads[1::2], strict=True)):
        dim = x.dim() - 1 - index
        x = aten.slice.Tensor(x, dim, max(-before, 0), x.shape[dim] + min(after, 0))
    return op(x, [max(pad, 0) for pad in pads], value)


@rewrite(aten.split.Tensor, aten.split_with_sizes.default, aten.chunk.default, aten.unbind.int)
def split_as_slices(op: OpOverload, x: Tensor, *args: Any) -> Any:
    dim = args[-1] % x.dim()
    mark_several_users(x)
    if op == aten.unbind.int:
        return [aten.select.int(x, dim, index) for index in range(x.shape[dim])]
    ends = list(accumulate(part.shape[dim] for part in op(plain(x), *args)))
    return [aten.slice.Tensor(x, dim, start, end) for start, end in zip([0, *ends], ends, strict=False)]


@rewrite(aten.select.int)
def select_as_slice(op: OpOverload, x: Tensor, dim: int, index: int) -> Any:
    start = index % x.shape[dim]
    return reshape(aten.slice.Tensor(x, dim, start, start + 1), list(op(plain(x), dim, index).shape))


@rewrite(aten.stack.default, aten.concat.default, aten.concatenate.default)
def stack_as_cat(op: OpOverload, parts: list[Tensor], dim: int) -> Any:
    if op == aten.stack.default:
        parts = [aten.unsqueeze.default(part, dim) for part in parts]
    return parts[0] if len(parts) == 1 else aten.cat.default(parts, dim)


@rewrite(aten.narrow.default)
def narrow_as_slice(_: OpOverload, x: Tensor, dim: int, start: int, length: int) -> Any:
    return aten.slice.Tensor(x, dim, start % x.shape[dim], start % x.shape[dim] + length)


@rewrite(
    aten.transpose.int,
    aten.t.default,
    aten.mT.default,
    aten.numpy_T.default,
    aten.swapaxes.default,
    aten.swapdims.default,
    aten.movedim.int,
    aten.movedim.intlist,
)
def transpose_as_permute(op: OpOverload, x: Tensor, *dims: Any) -> Any:
    """In a tensor whose sizes are 0, 1, 2 and so on, the result's shape is the order."""
    return aten.permute.default(x, list(op(torch.empty(list(range(x.dim()))), *dims).shape))


@rewrite(aten.permute.default)
def merge_permutes(op: OpOverload, x: Tensor, order: list[int]) -> Any:
    """Two are one, and one that moves only dimensions of size 1 is a reshape."""
    if source := made_by(x, op):
        return op(source[0], [source[1][dim] for dim in order])
    moved = [dim % x.dim() for dim in order if x.shape[dim] > 1]
    return reshape(x, [x.shape[dim] for dim in order]) if moved == sorted(moved) else None


@rewrite(aten.upsample_nearest2d.vec, aten.upsample_nearest1d.vec)
def upsample_as_cat(op: OpOverload, x: Tensor, size: list[int] | None, scales: list[float] | None) -> Any:
    """By a whole factor, each column and then each row is repeated. Neither backend has the operator."""
    shape = list(op(plain(x), size, scales).shape)
    factors = scales or [new / old for new, old in zip(shape[2:], x.shape[2:], strict=True)]
    if any(factor % 1 for factor in factors):
        return None
    for factor, inner in zip(reversed(factors), (1, shape[-1]), strict=False):
        if factor > 1:
            x = aten.cat.default([reshape(x, [x.numel() // inner, inner])] * int(factor), 1)
    return reshape(x, shape)


@rewrite(aten.relu.default, aten.hardtanh.default, aten.clamp.default)
def clamp_before_moves(op: OpOverload, x: Any, *bounds: Any) -> Any:
    """The order makes no difference, and there it fuses with its layer."""
    moves = []
    while args := made_only_for_this_by(x, reshape, aten.permute.default, aten.slice.Tensor):
        moves.append((x.node.target, args[1:]))
        x = args[0]
    if not moves or not made_only_for_this_by(x, aten.conv2d.default, aten.linear.default, aten.add.Tensor):
        return None
    x = op(x, *bounds)
    for move, args in reversed(moves):
        x = move(x, *args)
    return x


def is_image_as_rows(x: object) -> bool:
    source = made_by(x, reshape)
    return isinstance(x, Tensor) and bool(source) and source[0].shape == (*x.shape[:2], 1, *x.shape[2:])


@rewrite(
    aten.cat.default,
    aten.slice.Tensor,
    aten.constant_pad_nd.default,
    aten.hardtanh.default,
    aten.hardswish.default,
    aten.hardsigmoid.default,
    aten.leaky_relu.default,
    pointwise=True,
)
def stay_two_dimensional(op: OpOverload, *args: Any, **options: Any) -> Any:
    """What lies between two 1-D layers works on their 2-D form, so that it fuses with them."""
    tensors = args[0] if op == aten.cat.default else [arg for arg in args if isinstance(arg, torch.Tensor)]
    if max(tensor.dim() for tensor in tensors) != 3 or not any(map(is_image_as_rows, tensors)):
        return None
    if any(tensor.dim() < 3 and not is_constant(tensor) for tensor in tensors):
        return None
    lifted = [as_image(arg) if isinstance(arg, Tensor) and arg.dim() else arg for arg in args]
    if op == aten.cat.default:
        lifted[0] = [as_image(tensor) for tensor in tensors]
    if op in (aten.cat.default, aten.slice.Tensor):
        lifted[1] = (0, 1, 3)[args[1]]
    if op == aten.constant_pad_nd.default:
        lifted[1] = [*args[1][:2], 0, 0, *args[1][2:]]
    result = op(*lifted, **options)
    return as_rows(result) if isinstance(result, Tensor) else [as_rows(part) for part in result]
