"""A camera's bytes as the first layer's input, with their normalisation in its weights.

What is left is a cast to float, which the backends take for a quantised tensor: see backends/frames.py.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload

from .recorder import Traced, aten, is_constant, rewrite

cast, convolve, linear = aten._to_copy.default, aten.conv2d.default, aten.linear.default
MOVES = (aten.permute.default, aten.reshape.default, aten.slice.Tensor)
# As from blue, green and red to red, green and blue.
REORDERS = (aten.flip.default, aten.index.Tensor, aten.index_select.default)
SCALES = (aten.mul.Tensor, aten.div.Tensor, aten.add.Tensor, aten.sub.Tensor, aten.rsub.Scalar)
MOST_COLOURS = 16


@dataclass
class Frame:
    """Channel i of a tensor is channel order[i] of `pixels`, times scale[i], plus shift[i]."""

    pixels: Any
    order: Tensor
    scale: Tensor
    shift: Tensor

    def folded(self, weight: Tensor, bias: Tensor | None) -> tuple[Tensor, Tensor]:
        inputs_last = weight.double().transpose(1, -1)
        scaled = torch.zeros_like(inputs_last).index_add(-1, self.order, inputs_last * self.scale)
        offset = (inputs_last * self.shift).flatten(1).sum(1).float()
        return scaled.transpose(1, -1).float(), offset if bias is None else bias + offset


def steps_from_bytes(x: Any) -> list[Traced]:
    """The tensors from a uint8 one to `x`, if each is only the one before, moved, scaled or shifted."""
    steps = [x]
    while True:
        op, args = x.node.target, x.arguments
        sources = [arg for arg in args if not is_constant(arg)]
        source = sources[0] if len(sources) == 1 else None
        keeps_values = op in MOVES
        if isinstance(source, Traced) and source.shape == x.shape:
            is_divisor = op == aten.div.Tensor and source is not args[0]
            in_float = op in (cast, *SCALES) and x.dtype == torch.float32 and not is_divisor
            keeps_values = keeps_values or in_float or (op in REORDERS and source is args[0])
        if not keeps_values:
            return steps if x.dtype == torch.uint8 else []
        steps.insert(0, x := source)


def replayed(steps: list[Traced], x: Tensor, operators: tuple[OpOverload, ...]) -> Any:
    for before, step in zip(steps, steps[1:], strict=False):
        if (op := step.node.target) in operators:
            x = op(*(x if arg is before else arg for arg in step.arguments), **step.node.kwargs)
    return x


def frame_of(x: Tensor, channels: int) -> Frame | None:
    """None too when `x` is already in the form that this gives."""
    steps = steps_from_bytes(x) if isinstance(x, Traced) and x.dtype == torch.float32 else []
    done = [step.node.target for step in steps[1:]]
    if not done or (done[0] == cast and set(done[1:]) <= set(MOVES)):
        return None

    def by_channel(start: Tensor, *operators: OpOverload) -> Any:
        result = replayed(steps, start.reshape(steps[0].shape), (*MOVES, *operators))
        return result.movedim(channels, -1).reshape(-1, x.shape[channels])

    places = torch.arange(steps[0].numel(), dtype=torch.float64)
    shift = by_channel(places * 0, *REORDERS, *SCALES)
    scale = by_channel(places * 0 + 1, *REORDERS, *SCALES) - shift
    stored, wanted = by_channel(places), by_channel(places, *REORDERS)
    values, ranks = stored[0].sort()
    order = ranks[torch.searchsorted(values, wanted[0].contiguous()).clamp(max=len(ranks) - 1)]
    if not (stored[:, order].equal(wanted) and (shift == shift[0]).all() and (scale == scale[0]).all()):
        return None
    return Frame(replayed(steps, cast(steps[0], dtype=torch.float32), MOVES), order, scale[0], shift[0])


@rewrite(
    convolve,
    linear,
    aten.avg_pool2d.default,
    aten.max_pool2d.default,
    aten.constant_pad_nd.default,
    late=True,
)
def normalize_in_first_layer(op: OpOverload, x: Tensor, *args: Any) -> Any:
    is_layer = op in (convolve, linear) and is_constant(args)
    if not (op == linear or x.dim() == 4) or not (frame := frame_of(x, -1 if op == linear else 1)):
        return None
    # Padding is zero after the shift, which no one byte stands for.
    if is_layer and (op == linear or (args[5] == 1 and not (any(args[3]) and frame.shift.any()))):
        return op(frame.pixels, *frame.folded(*args[:2]), *args[2:])
    if op == linear or x.shape[1] > MOST_COLOURS:
        return None
    return op(convolve(frame.pixels, *frame.folded(torch.eye(x.shape[1])[..., None, None], None)), *args)
