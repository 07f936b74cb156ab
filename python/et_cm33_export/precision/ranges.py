"""What the calibration samples show of each tensor: its range, less the values that make no difference."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch.fx import Interpreter, Node

from ..graph import Inputs, StepFunction
from ..moves import MOVING, operator_name
from .skeleton import Skeleton

Range = tuple[float, float]
EVERYTHING = (-math.inf, math.inf)
# Beyond these, the result changes by less than a thousandth.
SATURATING = {
    "sigmoid": (-8.0, 8.0),
    "tanh": (-4.0, 4.0),
    "hardsigmoid": (-3.0, 3.0),
    "relu": (0.0, math.inf),
}
# A score that is this far below its row's largest gets no weight from a softmax.
NO_WEIGHT = 10.0
# Anything lower is a mask.
MASKED = -1e4


def joined(ranges: Iterable[Range]) -> Range:
    lows, highs = zip(*ranges, strict=True)
    return min(lows), max(highs)


def softmax_axis(node: Node) -> Any:
    """Of a softmax, or of the maximum that the Arm backend subtracts in its place."""
    name = operator_name(node)
    is_subtracted = name == "amax" and all(
        operator_name(user) == "sub" and all(operator_name(last) == "exp" for last in user.users)
        for user in node.users
    )
    return node.args[1] if name in ("softmax", "_softmax") or is_subtracted else None


class Observation(Interpreter):
    def __init__(self, skeleton: Skeleton) -> None:
        super().__init__(skeleton.module)
        self.extra_traceback = False
        # Of the finite values.
        self.ranges: dict[Node, Range] = {}
        self.minus_infinite: set[Node] = set()
        # For each softmax, the least that a row's largest score has been.
        self.lowest_tops: dict[Node, float] = {}
        # For each layer with weights, the sum of its inputs.
        self.totals: dict[Node, Any] = dict.fromkeys(skeleton.weights, 0)
        self.calls = 0

    def run_node(self, node: Node) -> Any:
        args, kwargs = self.fetch_args_kwargs_from_env(node)
        value = getattr(self, node.op)(node.target, args, kwargs)
        if node.op == "get_attr" and node in self.ranges:
            return value
        if isinstance(value, torch.Tensor) and value.is_floating_point() and value.numel():
            low, high = map(float, value.aminmax())
            if not math.isfinite(low + high):
                self.minus_infinite.update([node] if low == -math.inf else [])
                low, high = map(float, value.nan_to_num(0, 0, 0).aminmax())
            self.ranges[node] = joined([(low, high), self.ranges.get(node, (low, high))])
        if node in self.totals:
            self.totals[node] += args[0]
        if (axis := softmax_axis(node)) is not None:
            tops = args[0].amax(axis)
            lowest = float(tops.masked_fill(~(tops > MASKED), math.inf).min())
            self.lowest_tops[node] = min(lowest, self.lowest_tops.get(node, math.inf))
        return value


def needed_by(user: Node, source: Node, needed: dict[Node, Range], seen: Observation) -> Range:
    """The range outside which the values of `source` may be clipped, as far as `user` goes."""
    name, (low, _) = operator_name(user), needed.get(user, EVERYTHING)
    others = [seen.ranges.get(each, EVERYTHING) for each in user.all_input_nodes if each is not source]
    softmax = user.args[1] if name == "sub" and user.args[1] in seen.lowest_tops else user
    if math.isfinite(top := seen.lowest_tops.get(softmax, math.inf)):
        return top - NO_WEIGHT, math.inf
    if name in MOVING or name == "where":
        return needed.get(user, EVERYTHING)
    if name == "exp" and seen.ranges[source][1] == 0:
        return -NO_WEIGHT, math.inf
    is_mask = source in seen.minus_infinite or seen.ranges.get(source, EVERYTHING)[0] < low
    if name == "add" and is_mask and len(others) == 1 and not user.kwargs:
        return low - others[0][1], math.inf
    if name == "mul" and is_mask and source.op == "get_attr" and others == [(0, 1)]:
        return low, math.inf
    return SATURATING.get(name, EVERYTHING)


def observe(skeleton: Skeleton, state: dict[str, torch.Tensor], samples: Iterable[Inputs]) -> Observation:
    seen = Observation(skeleton)
    seen.calls = sum(1 for _ in StepFunction(skeleton.module, state).run(samples, seen.run))
    return seen


def note_drifts(skeleton: Skeleton, seen: Observation) -> None:
    """Inputs are seldom zero on average, so rounded weights shift their layer's outputs."""
    for node, weights in skeleton.weights.items():
        layer: Any = node.target
        _, weight, bias, *options = [*node.args, None][: max(len(node.args), 3)]
        if isinstance(bias, Node) and bias.op == "get_attr":
            usual = (seen.totals[node] / seen.calls).nan_to_num(0, 0, 0)
            shifts = layer(usual, weights.error(skeleton.constant(weight)), None, *options, **node.kwargs)
            channels = -1 if operator_name(node) == "linear" else 1 - skeleton.constant(weight).dim()
            weights.drift = shifts.movedim(channels, 0).reshape(shifts.shape[channels], -1).mean(1)


def find_ranges(skeleton: Skeleton, seen: Observation) -> dict[Node, Range]:
    """Quantising saturates, so a mask's -1e9 needs no more room than any score that gets no weight."""
    needed: dict[Node, Range] = {}
    ranges = {}
    for node in reversed(skeleton.nodes):
        if node in seen.ranges and node.users:
            least, most = needed[node] = joined(needed_by(user, node, needed, seen) for user in node.users)
            low, high = seen.ranges[node]
            low = least if node in seen.minus_infinite and math.isfinite(least) else low
            ranges[node] = min(max(low, least), most), max(min(high, most), least)
    return ranges
