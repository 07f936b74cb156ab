"""Estimates what each rounding adds to the error, for all of them in one backward pass.

To first order, a change to a tensor moves the outputs along a random direction by its product with the
gradient. The mean square of that, over directions, is the square of the error that it causes.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch.fx import Interpreter, Node
from torch.utils._pytree import tree_leaves

from ..fidelity.evidence import effort_of, replay, spread
from ..fidelity.yardstick import PartError, Yardstick
from ..moves import operator_name
from ..simulate import TABLES, Quantization, interpolated, rounded, table_of
from .skeleton import Rounding, Skeleton

# How many calls of a stream the gradient flows back through.
PIECE = 8
DIRECTIONS = 2
FEWEST_PIECES, MOST_PIECES = 2, 64
DECIDING = {"argmax", "argmin", "topk", "max", "min", "gt", "ge", "lt", "le"}


class Cause(NamedTuple):
    """The rounding of a tensor or of a layer's weights, or else the gaps in the table that gives a tensor."""

    tensor: Node
    is_table: bool = False


# The square of the error.
Harm = dict[Cause, float]


class Recording(Interpreter):
    def __init__(self, skeleton: Skeleton) -> None:
        super().__init__(skeleton.module)
        self.extra_traceback = False
        self.values: list[tuple[Node, torch.Tensor, Any]] = []

    def run_node(self, node: Node) -> Any:
        args, kwargs = self.fetch_args_kwargs_from_env(node)
        value = getattr(self, node.op)(node.target, args, kwargs)
        if isinstance(value, torch.Tensor) and value.is_floating_point():
            value = value.view_as(value) if value.requires_grad else value.detach().requires_grad_()
            self.values.append((node, value, args))
        return value


def coarsest_of(skeleton: Skeleton, rounding: Rounding) -> dict[Node, Quantization]:
    """The rounding of each tensor, but for those that hold values that were rounded so before."""
    found: dict[Node, Quantization] = {}
    for (source, _), quantization in rounding.items():
        unit = skeleton.unit_of.get(source)
        if unit and unit.only_moves and rounding.get((source, None)) == quantization:
            continue
        if source not in found or quantization[0] > found[source][0]:
            found[source] = quantization
    return found


class Changes:
    """What a rounding does to the values of the float graph."""

    def __init__(self, skeleton: Skeleton, rounding: Rounding) -> None:
        self.rounding, self.coarsest = rounding, coarsest_of(skeleton, rounding)
        self.of_constants: dict[Any, tuple[Cause, torch.Tensor]] = {}
        for node, weights in skeleton.weights.items():
            args: Any = node.args
            if (args[0], node) in rounding:
                self.of_constants[args[1]] = Cause(args[1]), weights.error(skeleton.constant(args[1]))
                if weights.drift is not None:
                    self.of_constants[args[2]] = Cause(args[1]), -weights.drift

    def to(self, node: Node, value: torch.Tensor, args: Any) -> Iterator[tuple[Cause, torch.Tensor]]:
        if node in self.of_constants:
            yield self.of_constants[node]
        if node in self.coarsest:
            yield Cause(node), (rounded(value, *self.coarsest[node][:4]) - value).nan_to_num_(0, 0, 0)
        given = self.rounding.get((node, None))
        if operator_name(node) in TABLES and given and given[-1] == torch.int16:
            if len(node.all_input_nodes) == 1 and (
                taken := self.rounding.get((node.all_input_nodes[0], node))
            ):
                result = interpolated(args[0], table_of(node, taken, given), taken[0])
                yield Cause(node, is_table=True), (result - value).nan_to_num_(0, 0, 0)


def pieces_of(yardstick: Yardstick, errors: Sequence[PartError], most: int) -> Iterator[range]:
    calls = yardstick.calls
    for first in spread(sorted({index for error in errors for index in error.calls.tolist()}), most):
        last = first + 1
        while last < min(first + PIECE, len(calls)) and calls[last].continues:
            last += 1
        yield range(first, last)


def run_piece(
    skeleton: Skeleton, yardstick: Yardstick, errors: Sequence[PartError], piece: range
) -> tuple[Recording, list[tuple[torch.Tensor, torch.Tensor]]]:
    """All the values, and the outputs that have gradients, each with the weight of its errors."""
    recording = Recording(skeleton)

    def run(arguments: Any) -> list[torch.Tensor]:
        return [each for each in tree_leaves(recording.run(*arguments)) if isinstance(each, torch.Tensor)]

    with torch.enable_grad():
        steps = list(replay(run, yardstick.calls[piece.start : piece.stop]))
    probes = [
        (output, weight)
        for call, outputs in zip(piece, steps, strict=True)
        for output, weight in zip(outputs, yardstick.weights(call, errors), strict=True)
        if output.requires_grad
    ]
    # A class has no gradient, but the scores that choose it have.
    for node, value, _ in recording.values if any(error.part.sizes is None for error in errors) else []:
        if any(operator_name(user) in DECIDING for user in node.users):
            probes.append((value, 1 / value.detach().norm().expand(value.shape)))
    return recording, probes


def estimate_harm(
    skeleton: Skeleton,
    roundings: Sequence[Rounding],
    yardstick: Yardstick,
    errors: Sequence[PartError],
    effort: float,
) -> list[Harm]:
    """The harm of each of `roundings` to the parts in `errors`."""
    generator = torch.Generator().manual_seed(0)
    changes = [Changes(skeleton, rounding) for rounding in roundings]
    harms: list[Harm] = [defaultdict(float) for _ in roundings]
    length = PIECE if any(call.continues for call in yardstick.calls) else 1
    most = int(min(max(effort / effort_of(skeleton.module) / length, FEWEST_PIECES), MOST_PIECES))
    pieces = list(pieces_of(yardstick, errors, most))
    calls = sum(map(len, pieces))
    for piece in pieces:
        recording, probes = run_piece(skeleton, yardstick, errors, piece)
        with torch.no_grad():
            found = [
                ((index, cause), value, change)
                for node, value, args in recording.values
                for index, each in enumerate(changes)
                for cause, change in each.to(node, value, args)
            ]
            for (index, cause), value, change in found if not probes else []:
                own = float(change.norm() / value.nan_to_num(0, 0, 0).norm().clamp(min=1e-20))
                harms[index][cause] += min(own, 1) ** 2 / calls
        for _ in range(DIRECTIONS if probes and found else 0):
            gradients = torch.autograd.grad(
                [output for output, _ in probes],
                [value for _, value, _ in found],
                [
                    weight * (torch.randint(2, weight.shape, generator=generator) * 2 - 1)
                    for _, weight in probes
                ],
                retain_graph=True,
                allow_unused=True,
            )
            moved: dict[tuple[int, Cause], float] = defaultdict(float)
            for (key, _, change), gradient in zip(found, gradients, strict=True):
                if gradient is not None:
                    moved[key] += float((gradient * change).nan_to_num_(0, 0, 0).sum())
            for (index, cause), distance in moved.items():
                harms[index][cause] += distance**2 / (DIRECTIONS * calls)
    return [dict(harm) for harm in harms]
